use tonic::Code;
use tonic_types::StatusExt;
use zset_proto::{Reason, Reason::*, v1::*};
use zset_server::limits::*;
use zset_test_support::stock::*;

use crate::start;

fn cases() -> Vec<(Command, Reason, &'static str)> {
    let key = || "z".to_owned();
    let good = || zadd("z", [entry("new", 1.0)]);
    let after_good = |bad| zadd("z", [entry("new", 1.0), bad]).into();
    let union = || ZUnionStoreRequest {
        destination: key(),
        keys: strings(&["z", "s"]),
        ..Default::default()
    };
    let by_score = |min, max| {
        let range = Some(ScoreRange { min, max, ..Default::default() });
        ZRemRangeByScoreRequest { key: key(), range }.into()
    };
    let by_lex = |range| ZRemRangeByLexRequest { key: key(), range: Some(range) }.into();
    let by_rank = |range| ZRemRangeByRankRequest { key: key(), range }.into();
    let pop = |side, count| ZmPopRequest { keys: vec![key()], side, count }.into();
    let ttl = |seconds, nanos| {
        let when = Some(expire_request::When::Ttl(prost_types::Duration { seconds, nanos }));
        ExpireRequest { when, ..expire("z", 0) }.into()
    };
    let lex = LexRange::default;
    let empty = || Some(String::new());
    vec![
        (Command::default(), MissingField, "empty"),
        (zadd("", [entry("m", 1.0)]).into(), MissingField, "`key`"),
        (zadd("z", []).into(), MissingField, "`entries`"),
        (after_good(entry("m", f64::NAN)), InvalidValue, "entries[1]: `score` is NaN"),
        (
            after_good(Entry { member: None, score: Some(1.0), ..Default::default() }),
            MissingField,
            "`member`",
        ),
        (
            after_good(Entry { member: empty(), score: None, ..Default::default() }),
            MissingField,
            "`score`",
        ),
        (ZAddRequest { nx: true, xx: true, ..good() }.into(), ConflictingFields, "`xx`"),
        (ZAddRequest { nx: true, gt: true, ..good() }.into(), ConflictingFields, "`gt`"),
        (ZAddRequest { gt: true, lt: true, ..good() }.into(), ConflictingFields, "`lt`"),
        (
            ZAddRequest { incr: true, ..zadd("z", [entry("a", 1.0), entry("b", 1.0)]) }.into(),
            ConflictingFields,
            "`incr`",
        ),
        (
            ZAddRequest { incr: true, ..zadd("z", [entry("top", f64::NEG_INFINITY)]) }.into(),
            NanResult,
            "\"top\"",
        ),
        (
            ZIncrByRequest { key: key(), member: empty(), increment: None, ..Default::default() }
                .into(),
            MissingField,
            "`increment`",
        ),
        (ZScoreRequest { key: key(), member: None }.into(), MissingField, "`member`"),
        (ZRemRequest { key: key(), members: vec![] }.into(), MissingField, "`members`"),
        (ZRangeRequest { limit: Some(-1), ..zrange("z") }.into(), InvalidValue, "`limit`"),
        (ZRangeRequest { offset: -1, ..zrange("z") }.into(), InvalidValue, "`offset`"),
        (by_rank(None), MissingField, "`range`"),
        (by_rank(Some(RankRange { start: Some(0), stop: None })), MissingField, "`stop`"),
        (by_score(Some(0.0), None), MissingField, "`max`"),
        (by_score(None, Some(9.0)), MissingField, "`min`"),
        (by_score(Some(0.0), Some(f64::NAN)), InvalidValue, "`max` is NaN"),
        (by_lex(LexRange { min: empty(), ..lex() }), MissingField, "`max`"),
        (by_lex(LexRange { prefix: empty(), ..lex() }), MissingField, "not empty"),
        (
            by_lex(LexRange { min: empty(), min_unbounded: true, max_unbounded: true, ..lex() }),
            ConflictingFields,
            "`min_unbounded`",
        ),
        (ZPopMinRequest { key: key(), count: Some(-1) }.into(), InvalidValue, "`count`"),
        (pop(0, None), MissingField, "`side`"),
        (pop(9, None), InvalidValue, "`side`"),
        (pop(1, Some(0)), InvalidValue, "`count`"),
        (ZUnionStoreRequest { keys: vec![], ..union() }.into(), MissingField, "`keys`"),
        (
            ZUnionStoreRequest { keys: strings(&["z", ""]), ..union() }.into(),
            MissingField,
            "`keys`",
        ),
        (
            ZUnionStoreRequest { destination: "".into(), ..union() }.into(),
            MissingField,
            "`destination`",
        ),
        (
            ZUnionStoreRequest { weights: vec![1.0], ..union() }.into(),
            ConflictingFields,
            "`weights`",
        ),
        (
            ZUnionStoreRequest { weights: vec![1.0, f64::NAN], ..union() }.into(),
            InvalidValue,
            "`weights[1]`",
        ),
        (ZUnionStoreRequest { aggregate: 9, ..union() }.into(), InvalidValue, "`aggregate`"),
        (
            SUnionStoreRequest {
                destination: key(),
                keys: strings(&["s", "z"]),
                ..Default::default()
            }
            .into(),
            WrongType,
            "\"z\"",
        ),
        (zadd("s", [entry("m", 1.0)]).into(), WrongType, "holds a set"),
        (
            SMoveRequest { source: "s".into(), destination: key(), member: Some("a".into()) }
                .into(),
            WrongType,
            "\"z\"",
        ),
        (
            RenameRequest { source: "none".into(), destination: key(), nx: false }.into(),
            NoSuchKey,
            "\"none\"",
        ),
        (ExpireRequest { when: None, ..expire("z", 0) }.into(), MissingField, "`ttl` or `at`"),
        (ttl(i64::MIN, 0), InvalidValue, "`ttl`"),
        (
            ExpireRequest {
                when: Some(expire_request::When::At(Default::default())),
                ..expire("z", 0)
            }
            .into(),
            InvalidValue,
            "`at` is an empty",
        ),
        (ttl(-1, 5), InvalidValue, "`ttl`"),
        (ScanRequest { pattern: None, r#type: 9 }.into(), InvalidValue, "`type`"),
        (ZRandMemberRequest { key: key(), count: Some(i64::MIN) }.into(), LimitExceeded, "`count`"),
        (
            transaction([good().into(), DbSizeRequest {}.into()]).into(),
            NotAllowedHere,
            "commands[1]",
        ),
        (transaction([transaction([]).into()]).into(), NotAllowedHere, "Transaction"),
    ]
}

#[tokio::test]
async fn bad_commands_name_their_cause_and_change_nothing() {
    let (_server, stub) = start().await;
    call(&stub, zadd("z", [entry("a", 1.0), entry("top", f64::INFINITY)])).await;
    call(&stub, sadd("s", ["a"])).await;
    let before = dump(&stub).await;
    for (command, reason, words) in cases() {
        let error = refused(&stub, command.clone()).await;
        assert_eq!(error.reason(), reason.to_string(), "{command:?}");
        assert_eq!(Code::from(error.code()), reason.code());
        assert!(error.message().contains(words), "{:?} lacks {words}", error.message());
    }
    assert_eq!(dump(&stub).await, before);
}

#[tokio::test]
async fn a_failure_keeps_its_place_in_a_pipeline() {
    let (_server, stub) = start().await;
    let add = || zadd("z", [entry("a", 1.0)]).into();
    let count = || ZCardRequest { key: "z".into() }.into();
    let replies = pipeline(&stub, [count(), Command::default(), add(), count()]).await;
    assert_eq!(replies[0], ZCardResponse { count: Some(0) }.into());
    assert!(matches!(replies[1].kind, Some(reply::Kind::Error(_))));
    assert_eq!(replies[3], ZCardResponse { count: Some(1) }.into());
}

#[tokio::test]
async fn a_status_carries_its_reason_and_escapes_the_key() {
    let (_server, mut stub) = start().await;
    let key = format!("\u{1b}[2J\n{}", "茶".repeat(20_000));
    call(&stub, sadd(&key, ["a"])).await;
    let status = stub.z_range(zrange(&key)).await.unwrap_err();
    assert_eq!(status.code(), Code::FailedPrecondition);
    assert_eq!(status.metadata().get("zset-reason").unwrap(), "WRONG_TYPE");
    assert_eq!(status.get_details_error_info().unwrap().reason, "WRONG_TYPE");
    assert!(status.message().len() < 200 && !status.message().contains(char::is_control));
}

#[tokio::test]
async fn size_limits_hold_just_inside_and_just_outside() {
    let (_server, stub) = start().await;
    let text = |len| "x".repeat(len);
    let sized: [(usize, &dyn Fn(usize) -> Command); 5] = [
        (MAX_KEY_BYTES, &|len| zadd(&text(len), [entry("m", 1.0)]).into()),
        (MAX_MEMBER_BYTES, &|len| zadd("z", [entry(text(len), 1.0)]).into()),
        (MAX_KEYS_A_COMMAND, &|len| ExistsRequest { keys: vec![text(1); len] }.into()),
        (MAX_PATTERN_BYTES, &|len| ScanRequest { pattern: Some(text(len)), r#type: 0 }.into()),
        (MAX_COMMANDS_A_TRANSACTION, &|len| {
            transaction(vec![PingRequest::default().into(); len]).into()
        }),
    ];
    for (limit, command) in sized {
        let replies = pipeline(&stub, [command(limit)]).await;
        assert!(!matches!(replies[0].kind, Some(reply::Kind::Error(_))), "{replies:?}");
        assert_eq!(refused(&stub, command(limit + 1)).await.reason(), "LIMIT_EXCEEDED");
    }
}

#[tokio::test]
async fn a_write_too_large_to_answer_is_refused_whole() {
    let (_server, mut stub) = start().await;
    let members: Vec<_> = (0..5).map(|id| id.to_string().repeat(MAX_MEMBER_BYTES)).collect();
    call(&stub, zadd("z", members.iter().map(|member| entry(member, 1.0)))).await;
    call(&stub, sadd("s", &members)).await;
    let pop = |count| ZPopMinRequest { key: "z".into(), count: Some(count) };
    let too_large: [Command; 5] = [
        pop(4).into(),
        SPopRequest { key: "s".into(), count: Some(4) }.into(),
        transaction([pop(2).into(), pop(2).into()]).into(),
        transaction([pop(1).into(), zrange("z").into()]).into(),
        ZmScoreRequest { key: "z".into(), members }.into(),
    ];
    for command in too_large {
        assert_eq!(refused(&stub, command).await.reason(), "REPLY_TOO_LARGE");
    }
    assert_eq!((entries(&stub, "z").await.len(), entries(&stub, "s").await.len()), (5, 5));
    assert_eq!(stub.z_pop_min(pop(3)).await.unwrap().into_inner().entries.len(), 3);
}
