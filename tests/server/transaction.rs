use fastrand::Rng;
use zset_proto::v1::{guard::Condition, *};
use zset_test_support::stock::*;

use crate::{start, start_with_clock};

const KEYS: [&str; 4] = ["a", "b", "c", "d"];

fn any_write(rng: &mut Rng) -> Command {
    let [key, other] = [(); 2].map(|()| KEYS[rng.usize(..4)].to_owned());
    let (count, start) = (rng.i64(1..200), rng.i64(0..100));
    let members: Vec<_> = (0..count).map(|_| rng.u32(..400).to_string()).collect();
    match rng.u8(..16) {
        0..=3 => zadd(&key, members.iter().map(|m| entry(m, rng.u8(..9).into()))).into(),
        4 => ZRemRequest { key, members }.into(),
        5 => ZPopMaxRequest { key, count: Some(count) }.into(),
        6 => {
            let range = Some(RankRange { start: Some(start), stop: Some(start + count) });
            ZRemRangeByRankRequest { key, range }.into()
        }
        7 => ZUnionStoreRequest {
            keys: vec![other, "set".into()],
            destination: key,
            ..Default::default()
        }
        .into(),
        8 => DelRequest { keys: vec![key] }.into(),
        9 => RenameRequest { source: key, destination: other, nx: false }.into(),
        10 => CopyRequest { source: key, destination: other, replace: true }.into(),
        11 | 12 => expire(&key, (count - 20) * 1000).into(),
        13 => PersistRequest { key }.into(),
        14 => sadd("set", members).into(),
        _ => SRemRequest { key: "set".into(), members }.into(),
    }
}

async fn encodings(stub: &Stub) -> Vec<Reply> {
    let encodings = KEYS.map(|key| ObjectEncodingRequest { key: key.into() }.into());
    pipeline(stub, encodings.into_iter().chain([DbSizeRequest {}.into()])).await
}

/// One server gets each list as a transaction. The other gets it plainly, if it committed.
#[tokio::test]
async fn a_transaction_is_its_commands_or_nothing() {
    let (_server, atomic, clock) = start_with_clock().await;
    let (_plain_server, plain, plain_clock) = start_with_clock().await;
    let (mut rng, mut committed) = (Rng::with_seed(1), 0);
    for round in 0..200 {
        let mut commands: Vec<_> = (0..rng.usize(1..8)).map(|_| any_write(&mut rng)).collect();
        if rng.bool() {
            let (source, destination) = ("missing".into(), "a".into());
            commands.push(RenameRequest { source, destination, nx: false }.into());
        }
        match pipeline(&atomic, [transaction(commands.clone()).into()]).await.remove(0).kind {
            Some(reply::Kind::Transaction(done)) => {
                committed += 1;
                assert_eq!(done.replies, pipeline(&plain, commands).await, "round {round}");
            }
            Some(reply::Kind::Error(error)) => assert!(matches!(
                commands[error.command_index.unwrap() as usize].kind,
                Some(command::Kind::Rename(_) | command::Kind::Copy(_))
            )),
            other => panic!("{other:?}"),
        }
        for clock in [&clock, &plain_clock] {
            clock.advance(10_000);
        }
        assert_eq!(dump(&atomic).await, dump(&plain).await, "round {round}");
        assert_eq!(encodings(&atomic).await, encodings(&plain).await, "round {round}");
    }
    assert!((50..150).contains(&committed));
}

#[tokio::test]
async fn its_own_rpc_says_which_command_failed() {
    let (_server, mut stub) = start().await;
    let commands = [sadd("s", ["m"]).into(), zadd("s", [entry("m", 1.0)]).into()];
    let error = Error::from(&stub.transaction(transaction(commands)).await.unwrap_err());
    assert_eq!((error.reason(), error.command_index), ("WRONG_TYPE", Some(1)));
    assert_eq!(keys(&stub).await, [""; 0]);
}

#[tokio::test]
async fn long_work_is_bounded_and_undone() {
    let (_server, stub) = start().await;
    fill(&stub, "z", 1000).await;
    let keys = vec!["z".to_owned(); zset_server::limits::MAX_WORK_A_TRANSACTION / 1000];
    let count = |keys| ZInterCardRequest { keys, limit: Some(1) }.into();
    assert!(call(&stub, transaction([count(keys.clone())])).await.committed());
    let commands = [sadd("s", ["m"]).into(), count(keys), count(strings(&["z"]))];
    let error = refused(&stub, transaction(commands)).await;
    assert_eq!((error.reason(), error.command_index), ("LIMIT_EXCEEDED", Some(2)));
    assert_eq!(entries(&stub, "s").await, []);
}

#[tokio::test]
async fn a_streamed_reply_comes_whole() {
    let (_server, stub) = start().await;
    fill(&stub, "z", 20_000).await;
    let union = ZUnionRequest { keys: strings(&["z"]), ..Default::default() };
    let replies = call(&stub, transaction([zrange("z").into(), union.into()])).await.replies;
    let entries: Vec<_> = (0..20_000).map(numbered).collect();
    let range = ZRangeResponse { entries: entries.clone(), more: false };
    assert!(replies == [range.into(), ZUnionResponse { entries, more: false }.into()]);
}

#[tokio::test]
async fn guards_decide_before_anything_runs() {
    let (_server, stub) = start().await;
    call(&stub, zadd("z", [entry("m", 5.0)])).await;
    let score = |member: &str, comparison: Comparison, value| {
        let (member, comparison) = (Some(member.into()), comparison.into());
        Condition::Score(ScoreGuard { member, comparison, value: Some(value) })
    };
    let size = |comparison: Comparison, value| {
        Condition::Cardinality(CardinalityGuard {
            comparison: comparison.into(),
            value: Some(value),
        })
    };
    let cases = [
        ("z", Condition::Exists(true), true),
        ("z", Condition::Exists(false), false),
        ("none", Condition::MemberAbsent("m".into()), true),
        ("z", Condition::MemberAbsent("m".into()), false),
        ("z", Condition::MemberPresent("m".into()), true),
        ("z", Condition::MemberPresent("".into()), false),
        ("z", score("m", Comparison::Eq, 5.0), true),
        ("z", score("m", Comparison::Ne, 5.0), false),
        ("z", score("m", Comparison::Lt, 6.0), true),
        ("z", score("m", Comparison::Gt, 5.0), false),
        ("z", score("m", Comparison::Ge, 5.0), true),
        ("z", score("absent", Comparison::Ne, 5.0), false),
        ("none", size(Comparison::Eq, 0), true),
        ("z", size(Comparison::Le, 0), false),
    ];
    for (id, (key, condition, holds)) in cases.into_iter().enumerate() {
        let always = Guard { key: "z".into(), condition: Some(Condition::Exists(true)) };
        let guards = vec![always, Guard { key: key.into(), condition: Some(condition) }];
        let commands = vec![zadd(&id.to_string(), [entry("ran", 0.0)]).into()];
        let reply = call(&stub, TransactionRequest { guards, commands }).await;
        assert_eq!((reply.committed, reply.failed_guard), (Some(holds), (!holds).then_some(1)));
        assert_eq!(zcard(&stub, &id.to_string()).await, i64::from(holds), "case {id}");
    }

    for condition in [None, Some(size(Comparison::Unspecified, 1))] {
        let guards = vec![Guard { key: "z".into(), condition }];
        let error = refused(&stub, TransactionRequest { guards, commands: vec![] }).await;
        assert!(error.reason() == "MISSING_FIELD" && error.message().starts_with("guards[0]"));
    }
}
