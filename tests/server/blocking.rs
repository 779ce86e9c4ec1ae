use std::{collections::BTreeSet, time::Duration};

use tokio::task::JoinHandle;
use tonic::Request;
use zset_proto::v1::*;
use zset_test_support::stock::*;

use crate::start;

fn request(keys: &[&str], millis: Option<i64>) -> BzPopMinRequest {
    BzPopMinRequest { keys: strings(keys), timeout: millis.map(duration) }
}

fn spawn_waiter(stub: &Stub, request: BzPopMinRequest) -> JoinHandle<BzPopMinResponse> {
    let mut stub = stub.clone();
    tokio::spawn(async move { stub.bz_pop_min(request).await.unwrap().into_inner() })
}

/// Lets what was sent on this connection reach the server's line of waiters.
async fn settle(stub: &Stub) {
    for _ in 0..3 {
        stub.clone().bz_pop_min(request(&["unused"], Some(10))).await.unwrap();
    }
}

#[tokio::test]
async fn members_that_are_there_go_by_the_order_of_the_keys() {
    let (_server, mut stub) = start().await;
    pipeline(&stub, ["b", "c"].map(|key| zadd(key, (0..3).map(numbered)).into())).await;
    let popped = spawn_waiter(&stub, request(&["a", "c", "b"], Some(0))).await.unwrap();
    assert_eq!((popped.key(), popped.entry.clone()), ("c", Some(numbered(0))));

    let highest = BzPopMaxRequest { keys: strings(&["b"]), timeout: None };
    assert_eq!(stub.bz_pop_max(highest).await.unwrap().into_inner().entry, Some(numbered(2)));
    let (keys, side) = (strings(&["c"]), Side::Max.into());
    let many = BzmPopRequest { keys, side, count: Some(5), timeout: None };
    assert_eq!(stub.bzm_pop(many).await.unwrap().into_inner().entries, [numbered(2), numbered(1)]);
}

#[tokio::test]
async fn waiters_are_served_oldest_first() {
    let (_server, stub) = start().await;
    let mut waiters = Vec::new();
    for _ in 0..5 {
        waiters.push(spawn_waiter(&stub, request(&["other", "z"], None)));
        settle(&stub).await;
    }
    call(&stub, zadd("z", (0..2).map(numbered))).await;
    let newcomer = spawn_waiter(&stub, request(&["z"], Some(0)));
    assert_eq!(newcomer.await.unwrap().entry, None);
    call(&stub, zadd("z", (2..6).map(numbered))).await;
    for (rank, waiter) in waiters.into_iter().enumerate() {
        assert_eq!(waiter.await.unwrap().entry, Some(numbered(rank)));
    }
    assert_eq!(entries(&stub, "z").await, [numbered(5)]);
}

#[tokio::test]
async fn whichever_command_fills_the_key_wakes_the_waiter() {
    let (_server, stub) = start().await;
    fill(&stub, "large", 5000).await;
    fill(&stub, "small", 1).await;
    let (source, destination) = (|| "small".to_owned(), || "z".to_owned());
    let fillers: [Command; 6] = [
        ZIncrByRequest {
            key: destination(),
            member: numbered(0).member,
            increment: Some(0.0),
            ..Default::default()
        }
        .into(),
        ZDiffStoreRequest {
            destination: destination(),
            keys: strings(&["large"]),
            ..Default::default()
        }
        .into(),
        ZRangeStoreRequest { source: source(), destination: destination(), ..Default::default() }
            .into(),
        transaction([zadd("z", [numbered(1)]).into(), zadd("z", [numbered(0)]).into()]).into(),
        CopyRequest { source: source(), destination: destination(), replace: false }.into(),
        RenameRequest { source: source(), destination: destination(), nx: false }.into(),
    ];
    for filler in fillers {
        let waiter = spawn_waiter(&stub, request(&["z"], None));
        settle(&stub).await;
        pipeline(&stub, [filler]).await;
        assert_eq!(waiter.await.unwrap().entry, Some(numbered(0)));
        call(&stub, DelRequest { keys: strings(&["z"]) }).await;
    }
}

#[tokio::test]
async fn a_set_is_an_error_at_first_and_is_waited_out_later() {
    let (_server, mut stub) = start().await;
    let waiter = spawn_waiter(&stub, request(&["s", "z"], None));
    settle(&stub).await;
    call(&stub, sadd("s", ["m"])).await;
    let status = stub.bz_pop_min(request(&["s"], None)).await.unwrap_err();
    assert_eq!(Error::from(&status).reason(), "WRONG_TYPE");
    fill(&stub, "z", 1).await;
    assert_eq!(waiter.await.unwrap().key(), "z");

    let status = stub.bz_pop_min(request(&["z"], Some(-1))).await.unwrap_err();
    assert_eq!(status.message(), "`timeout` is negative");
}

#[tokio::test]
async fn waiting_ends_empty_at_the_timeout_or_before_the_deadline() {
    let (_server, mut stub) = start().await;
    let timed_out = spawn_waiter(&stub, request(&["z"], Some(20))).await.unwrap();
    assert_eq!(timed_out, BzPopMinResponse::default());

    let mut call = Request::new(request(&["z"], None));
    call.set_timeout(Duration::from_secs(3));
    assert_eq!(stub.bz_pop_min(call).await.unwrap().into_inner(), BzPopMinResponse::default());
    fill(&stub, "z", 1).await;
    settle(&stub).await;
    assert_eq!(zcard(&stub, "z").await, 1);
}

#[tokio::test]
async fn cancelled_and_disconnected_waiters_take_nothing() {
    let (server, stub) = start().await;
    let (mut staying, mut leaving) = (Vec::new(), Vec::new());
    let mut connections = Vec::new();
    for _ in 0..50 {
        let connection = connect(&server.address()).await;
        for _ in 0..10 {
            leaving.push(spawn_waiter(&connection, request(&["z"], None)));
            staying.push(spawn_waiter(&stub, request(&["z"], None)));
        }
        connections.push(connection);
    }
    futures_util::future::join_all(connections.iter().map(settle)).await;
    for waiter in leaving {
        waiter.abort();
        assert!(waiter.await.unwrap_err().is_cancelled());
    }
    // Half of the connections close; on the others only the calls are cancelled.
    connections.truncate(25);
    futures_util::future::join_all(connections.iter().map(settle)).await;
    settle(&stub).await;

    pipeline(&stub, (0..1000).map(|rank| zadd("z", [numbered(rank)]).into())).await;
    let mut seen = BTreeSet::new();
    for waiter in staying {
        assert!(seen.insert(waiter.await.unwrap().entry.unwrap().member));
    }
    settle(&stub).await;
    for entry in entries(&stub, "z").await {
        assert!(seen.insert(entry.member));
    }
    assert_eq!(seen.len(), 1000);
}
