//! More members expiring together than one purge takes.

use futures_util::future::join_all;
use zset_proto::v1::*;
use zset_test_support::{Config, DiskConfig, TestClock, stock::*};

use crate::{YEAR, requests::*, start, start_with};

/// All but the first, the middle and the last expire in a second.
async fn fill_expiring(stub: &Stub, key: &str, len: usize) -> [Entry; 3] {
    let chunk = |start| {
        let add = zadd(key, (start..start + 1000).map(numbered));
        ZAddRequest { member_ttl: Some(duration(1000)), ..add }.into()
    };
    pipeline(stub, (0..len).step_by(1000).map(chunk)).await;
    let lasting = [0, len / 2, len - 1].map(numbered);
    let members = lasting.iter().map(|entry| entry.member().into()).collect();
    assert_eq!(call(stub, PersistMembersRequest { key: key.into(), members }).await.count(), 3);
    lasting
}

#[tokio::test]
async fn they_are_gone_at_once_from_every_answer() {
    let (server, stub, clock) = start().await;
    let lasting = fill_expiring(&stub, "z", 300_000).await;
    call(&stub, zadd("control", lasting.clone())).await;
    let questions = |key: &str| -> [Command; 10] {
        let (key, last) = (|| key.to_owned(), || lasting[2].member.clone());
        let members = || vec![numbered(299_998).member().into(), last().unwrap()];
        let destination = format!("{} stored", key());
        [
            ZCardRequest { key: key() }.into(),
            ZRankRequest { key: key(), member: last(), tie_aware: true }.into(),
            ZmScoreRequest { key: key(), members: members() }.into(),
            MemberTtlRequest { key: key(), members: members() }.into(),
            ZAroundRequest { key: key(), member: last(), ..Default::default() }.into(),
            ZSumRequest { key: key(), ..Default::default() }.into(),
            ZUnionRequest { keys: vec![key()], ..Default::default() }.into(),
            ZDiffStoreRequest { destination, keys: vec![key()], key_ttl: None }.into(),
            ZRemRequest { key: key(), members: members()[..1].into() }.into(),
            transaction([zrange(&key()).into()]).into(),
        ]
    };
    let expected = pipeline(&stub, questions("control")).await;
    let connections =
        join_all(expected.iter().map(async |_| connect(&server.address()).await)).await;

    clock.advance(999);
    assert_eq!(zcard(&stub, "z").await, 300_000);
    clock.advance(1);
    // All at once, so that each meets the purge under way.
    let asked = connections.iter().zip(questions("z")).map(|(stub, it)| own_rpc(stub, it));
    assert_eq!(join_all(asked).await, expected);
}

#[tokio::test]
async fn no_waiter_takes_one_of_them() {
    let (_server, mut stub, clock) = start().await;
    let lasting = fill_expiring(&stub, "q", 20_000).await;
    clock.advance(1000);
    let claims = stub.z_claim(ZClaimRequest { count: Some(9), ..claim("q", 10) }).await.unwrap();
    let jobs = claims.into_inner().claims.into_iter().map(|claim| claim.member);
    assert_eq!(Vec::from_iter(jobs), lasting.map(|entry| entry.member));
}

#[tokio::test]
async fn a_crash_and_a_clock_set_back_bring_none_of_them_back() {
    let (directory, clock) =
        (tempfile::tempdir().unwrap(), std::sync::Arc::new(TestClock::default()));
    let disk = Some(DiskConfig::new(directory.path()));
    let config = Config { disk, clock: clock.clone(), ..Config::default() };
    let (server, stub) = start_with(config.clone()).await;
    let lasting = fill_expiring(&stub, "z", 20_000).await;
    clock.advance(YEAR);
    assert_eq!(zcard(&stub, "z").await, 3);
    drop(server);

    clock.advance(-YEAR);
    let (_server, stub) = start_with(config).await;
    assert_eq!(entries(&stub, "z").await, lasting);
}
