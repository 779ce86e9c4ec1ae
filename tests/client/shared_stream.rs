//! `auto_pipelined`: many tasks' calls on one stream.

use std::time::Duration;

use futures_util::{
    FutureExt,
    future::{join_all, try_join_all},
};
use tokio::{
    io::{copy, copy_bidirectional},
    net::{TcpListener, TcpStream},
};
use zset_client::{Client, Error, Guard, Reason};

use crate::{Outcome, refusal, start};

async fn until_streams(client: &Client, open: u64) {
    while client.info().await.unwrap().streams != open {}
}

#[tokio::test(flavor = "multi_thread")]
async fn each_task_gets_its_own_results_over_one_stream() -> Outcome {
    let (_server, plain) = start().await;
    plain.sadd("set", ["a"]).await?;
    let wrong_type = plain.zcard("set").await;
    let client = plain.auto_pipelined();
    // More than the queue takes.
    let tasks = (1..=5000).map(|task| {
        let (client, wrong_type) = (client.clone(), wrong_type.clone());
        tokio::spawn(async move {
            for round in 1..=3 {
                let score = client.zincrby("z", task.to_string(), f64::from(task)).await;
                assert_eq!(score, Ok(f64::from(task * round)));
                assert_eq!(client.zcard("set").await, wrong_type);
            }
        })
    });
    try_join_all(tasks).await.unwrap();

    assert_eq!(plain.info().await?.streams, 1);
    drop(client);
    until_streams(&plain, 0).await;
    Ok(())
}

#[tokio::test]
async fn a_transaction_fails_as_by_its_own_call() {
    let (_server, plain) = start().await;
    let failures = async |client: &Client| {
        let steps = || (client.sadd("s", ["a"]), client.zcard("s"));
        let guarded = client.transaction(steps()).guard(Guard::exists("s"));
        (guarded.await.unwrap_err(), client.transaction(steps()).await.unwrap_err())
    };
    let client = plain.auto_pipelined();
    assert_eq!(failures(&client).await, failures(&plain).await);
    assert_eq!(plain.info().await.unwrap().streams, 1);
}

#[tokio::test]
async fn what_could_hold_up_the_others_stays_off_the_stream() -> Outcome {
    let (_server, plain) = start().await;
    let (client, hour) = (plain.auto_pipelined(), Duration::from_hours(1));
    assert_eq!(client.sadd("s", ["x".repeat(10_000)]).await?, 1);
    assert_eq!(refusal(client.sadd("s", ["x".repeat(17 << 20)]).await), Reason::LimitExceeded);
    assert_eq!(client.smembers("s").await?.len(), 1);
    assert_eq!(client.sunionstore("t", ["s"]).await?, 1);
    assert_eq!(client.transaction(client.sunionstore("u", ["s"])).await?, 1);
    assert_eq!(plain.info().await?.streams, 0);

    let feed = async {
        while client.info().await?.waiters < 2 {}
        client.zadd("z", [("a", 1)]).await?;
        client.zschedule("q", ["job"], Duration::ZERO).await
    };
    let (pop, claim) = (client.bzpopmin(["z"]), client.zclaim("q", hour).wait(hour));
    let (popped, claims, _) = tokio::try_join!(pop, claim, feed)?;
    assert_eq!((&*popped.unwrap().1.member, &*claims[0].member), ("a", "job"));
    Ok(())
}

#[tokio::test]
async fn a_dropped_call_is_not_sent_or_else_its_reply_is_skipped() -> Outcome {
    let (_server, plain) = start().await;
    let client = plain.auto_pipelined();
    assert_eq!(client.sadd("s", ["unsent"]).into_future().now_or_never(), None);
    assert_eq!(client.scard("s").await?, 0);

    let mut sent = client.sadd("s", ["a", "b"]).into_future();
    assert_eq!((&mut sent).now_or_never(), None);
    for _ in 0..3 {
        tokio::task::yield_now().await;
    }
    drop(sent);
    assert_eq!(client.ping().message("mine").await?, "mine");
    assert_eq!(client.scard("s").await?, 2);
    Ok(())
}

#[tokio::test]
async fn a_deadline_ends_one_call_and_a_break_all_in_flight() -> Outcome {
    const CALLS: u64 = 20;
    let (server, observer) = start().await;
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client::connect(&proxy.local_addr().unwrap().to_string()).await?.auto_pipelined();
    let sockets = async || {
        (proxy.accept().await.unwrap().0, TcpStream::connect(server.address()).await.unwrap())
    };
    let (mut near, mut far) = sockets().await;
    tokio::select! {
        _ = copy_bidirectional(&mut near, &mut far) => panic!("the connection ended"),
        pong = client.ping() => pong?,
    };

    // From here on only requests pass, and the connection breaks once they are applied.
    let hasty = client.with_timeout(Duration::from_millis(20));
    assert!(hasty.ping().await.unwrap_err().is_timeout());
    let adds = join_all((0..CALLS).map(|n| client.zincrby("z", n.to_string(), 1.0).into_future()));
    let cut = async {
        tokio::select! {
            _ = copy(&mut near, &mut far) => {}
            () = async { while observer.zcard("z").await.unwrap() < CALLS {} } => {}
        }
        drop((near, far));
    };
    for result in tokio::join!(adds, cut).0 {
        let error = result.unwrap_err();
        assert!(matches!(error, Error::OutcomeUnknown(_)) && !error.is_timeout(), "{error:?}");
    }

    let relay = async {
        let (mut near, mut far) = sockets().await;
        copy_bidirectional(&mut near, &mut far).await
    };
    tokio::select! {
        _ = relay => panic!("the connection ended"),
        once = client.zcount("z", 1.0..=1.0) => assert_eq!(once?, CALLS),
    }
    Ok(())
}
