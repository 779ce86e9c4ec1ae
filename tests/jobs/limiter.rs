use futures_util::future::join_all;
use zset_proto::v1::*;
use zset_test_support::{Millis, stock::*};

use crate::{YEAR, requests::rate_limit, start};

fn answer(allowed: bool, remaining: i64, retry_after: Option<Millis>) -> RateLimitResponse {
    let (allowed, remaining) = (Some(allowed), Some(remaining));
    RateLimitResponse { allowed, remaining, retry_after: retry_after.map(duration) }
}

/// Against 10 a second.
async fn spend(stub: &Stub, cost: i64) -> RateLimitResponse {
    call(stub, RateLimitRequest { cost: Some(cost), ..rate_limit("user", 10, 1000) }).await
}

#[tokio::test(flavor = "multi_thread")]
async fn of_64_concurrent_callers_exactly_100_calls_are_allowed() {
    let (server, _stub, clock) = start().await;
    let callers = (0..64).map(|_| {
        let (address, clock) = (server.address(), clock.clone());
        tokio::spawn(async move {
            let (mut stub, mut replies) = (connect(&address).await, Vec::new());
            for turn in 0..10 {
                clock.advance(turn % 2);
                let reply = stub.rate_limit(rate_limit("user", 100, 60_000)).await;
                replies.push(reply.unwrap().into_inner());
            }
            replies
        })
    });
    let replies = join_all(callers).await.into_iter().flat_map(Result::unwrap);
    let mut left: Vec<_> = replies.filter(|it| it.allowed()).map(|it| it.remaining()).collect();
    left.sort();
    assert_eq!(left, Vec::from_iter(0..100));
}

#[tokio::test]
async fn the_window_slides_to_the_millisecond_and_refusals_use_nothing() {
    let (_server, stub, clock) = start().await;
    assert_eq!(spend(&stub, 3).await, answer(true, 7, Some(0)));
    clock.advance(400);
    assert_eq!(spend(&stub, 6).await, answer(true, 1, Some(0)));
    assert_eq!(spend(&stub, 4).await, answer(false, 1, Some(600)));
    assert_eq!(spend(&stub, 5).await, answer(false, 1, Some(1000)));
    assert_eq!(spend(&stub, 11).await, answer(false, 1, None));
    clock.advance(599);
    assert_eq!(spend(&stub, 4).await, answer(false, 1, Some(1)));
    clock.advance(1);
    assert_eq!(spend(&stub, 4).await, answer(true, 0, Some(0)));

    clock.advance(999);
    assert_eq!(spend(&stub, 0).await, answer(true, 6, Some(0)));
    clock.advance(1);
    assert!(keys(&stub).await.is_empty());
}

#[tokio::test]
async fn a_wrong_clock_keeps_no_limiter_shut_and_a_small_step_opens_none() {
    let (_server, stub, clock) = start().await;
    assert!(spend(&stub, 10).await.allowed());
    clock.advance(YEAR);
    assert!(spend(&stub, 10).await.allowed());
    clock.advance(-YEAR);
    assert!(spend(&stub, 10).await.allowed());

    clock.advance(-5);
    assert_eq!(spend(&stub, 1).await, answer(false, 0, Some(1000)));
    clock.advance(1000);
    assert!(keys(&stub).await.is_empty());
}

#[tokio::test]
async fn a_shorter_window_erases_nothing_that_a_longer_one_counts() {
    let (_server, stub, clock) = start().await;
    assert!(spend(&stub, 8).await.allowed());
    for cost in [0, 9, 1] {
        clock.advance(100);
        let brief = RateLimitRequest { cost: Some(cost), ..rate_limit("user", 5, 10) };
        assert_eq!(call(&stub, brief).await.allowed(), cost <= 5);
    }
    clock.advance(100);
    assert_eq!(spend(&stub, 2).await, answer(false, 1, Some(600)));
    // A look tells of a limit that was lowered below what is used.
    let look = RateLimitRequest { cost: Some(0), ..rate_limit("user", 5, 1000) };
    assert_eq!(call(&stub, look).await, answer(false, 0, Some(600)));
}

#[tokio::test]
async fn the_largest_costs_add_up_without_overflow() {
    let (_server, stub, clock) = start().await;
    let half = i64::MAX / 2;
    let request = RateLimitRequest { cost: Some(half), ..rate_limit("bytes", i64::MAX, 2) };
    assert!(call(&stub, request.clone()).await.allowed());
    for _ in 0..10 {
        clock.advance(1);
        assert_eq!(call(&stub, request.clone()).await, answer(true, 1, Some(0)));
        assert_eq!(call(&stub, request.clone()).await, answer(false, 1, Some(1)));
    }
}

#[tokio::test]
async fn other_data_is_never_taken_for_a_limiter() {
    let (_server, stub, _clock) = start().await;
    pipeline(&stub, [zadd("board", [numbered(1)]).into(), sadd("tags", ["m"]).into()]).await;
    let before = dump(&stub).await;
    for key in ["board", "tags"] {
        assert_eq!(refused(&stub, rate_limit(key, 10, 1000)).await.reason(), "WRONG_TYPE");
    }
    assert_eq!(dump(&stub).await, before);
}
