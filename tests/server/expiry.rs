use zset_proto::v1::*;
use zset_test_support::{TestClock, stock::*};

use crate::start_with_clock;

const YEAR: i64 = 365 * 24 * 3600 * 1000;

async fn ttl(stub: &Stub, key: &str) -> TtlResponse {
    call(stub, TtlRequest { key: key.into() }).await
}

#[tokio::test]
async fn a_key_is_gone_for_every_command_from_its_deadline_on() {
    let (_server, stub, clock) = start_with_clock().await;
    let keys = ["read", "written", "source", "mixed", "guarded", "untouched"];
    for key in keys {
        pipeline(&stub, [zadd(key, [entry("old", 1.0)]).into(), expire(key, 1000).into()]).await;
    }
    clock.advance(999);
    assert_eq!(ttl(&stub, "read").await.ttl, Some(duration(1)));
    assert_eq!(call(&stub, DbSizeRequest {}).await.count(), 6);

    clock.advance(1);
    assert_eq!(zcard(&stub, "read").await, 0);
    let store = ZDiffStoreRequest {
        destination: "copy".into(),
        keys: strings(&["source"]),
        ..Default::default()
    };
    assert_eq!(call(&stub, store).await.count(), 0);
    let replies = pipeline(&stub, [sadd("written", ["new"]).into(), zrange("mixed").into()]).await;
    assert_eq!(replies[1], ZRangeResponse::default().into());
    let guard = Guard { key: "guarded".into(), condition: Some(guard::Condition::Exists(false)) };
    assert!(
        call(&stub, TransactionRequest { guards: vec![guard], commands: vec![] }).await.committed()
    );

    let written = KeyDump {
        key: "written".into(),
        r#type: KeyType::Set,
        expires: None,
        entries: vec![entry("new", 1.0)],
    };
    assert_eq!(dump(&stub).await, [written]);
}

#[tokio::test]
async fn a_corrected_clock_brings_nothing_back_and_freezes_nothing() {
    let (_server, stub, clock) = start_with_clock().await;
    pipeline(&stub, [sadd("early", ["m"]).into(), expire("early", 1000).into()]).await;
    clock.advance(YEAR);
    assert!(!ttl(&stub, "early").await.exists());
    clock.advance(-YEAR);
    assert!(!ttl(&stub, "early").await.exists());

    pipeline(&stub, [sadd("late", ["m"]).into(), expire("late", 1000).into()]).await;
    assert_eq!(ttl(&stub, "late").await.at.unwrap().seconds, TestClock::START / 1000 + 1);
    clock.advance(1000);
    assert_eq!(keys(&stub).await, [""; 0]);
}

#[tokio::test]
async fn expiry_follows_renames_and_copies_and_not_stores_or_refills() {
    let (_server, stub, clock) = start_with_clock().await;
    for key in ["from", "stored", "emptied", "persisted"] {
        pipeline(&stub, [sadd(key, ["m"]).into(), expire(key, 1000).into()]).await;
    }
    let commands = [
        CopyRequest { source: "from".into(), destination: "copy".into(), replace: false }.into(),
        RenameRequest { source: "from".into(), destination: "to".into(), nx: false }.into(),
        sadd("from", ["m"]).into(),
        SUnionStoreRequest {
            destination: "stored".into(),
            keys: strings(&["stored"]),
            ..Default::default()
        }
        .into(),
        SPopRequest { key: "emptied".into(), count: None }.into(),
        sadd("emptied", ["m"]).into(),
        PersistRequest { key: "persisted".into() }.into(),
    ];
    pipeline(&stub, commands).await;
    assert_eq!(keys(&stub).await.len(), 6);
    clock.advance(1000);
    assert_eq!(keys(&stub).await, ["emptied", "from", "persisted", "stored"]);
}

#[tokio::test]
async fn less_than_a_millisecond_is_rounded_up() {
    let (_server, stub, _clock) = start_with_clock().await;
    let when = Some(expire_request::When::Ttl(prost_types::Duration { seconds: 0, nanos: 1 }));
    pipeline(&stub, [sadd("s", ["m"]).into(), ExpireRequest { when, ..expire("s", 0) }.into()])
        .await;
    assert_eq!(ttl(&stub, "s").await.ttl, Some(duration(1)));
}
