//! Delay queues, moves and the rate limiter.

use std::time::{Duration, SystemTime};

use zset_client::{Claim, Error, Guard, Reason, Scheduled, Side, Verdict};

use crate::{
    Outcome, START,
    every_way::{check, names},
    start, start_with_clock,
};

const MINUTE: Duration = Duration::from_mins(1);

fn jobs(claims: Vec<Claim>) -> Vec<String> {
    claims.into_iter().map(|claim| claim.member).collect()
}

#[tokio::test]
async fn scheduling() -> Outcome {
    let (_server, client, _clock) = start_with_clock().await;
    let counts = |made: Scheduled| (made.added, made.updated);
    check!(client.zschedule("z", ["a", "x", "y"], MINUTE); counts => (2, 1));
    check!(client.zschedule("z", ["a", "x"], MINUTE).nx(); counts => (1, 0));
    check!(client.zschedule("z", ["a", "x"], MINUTE).xx(); counts => (0, 1));
    check!(client.zschedule("z", ["a"], MINUTE).lt(); counts => (0, 0));
    let early = SystemTime::UNIX_EPOCH + Duration::from_millis(2);
    check!(client.zschedule("z", ["a", "c", "d"], early).gt(); counts => (0, 1));
    check!(client.zschedule("z", ["a"], early); |made| made.due => early);
    assert_eq!(client.zscore("z", "a").await?, Some(2.0));
    check!(client.zschedule("z", ["a"], MINUTE); |made| made.due => *START + MINUTE);
    Ok(())
}

#[tokio::test]
async fn claiming() {
    let (_server, client, _clock) = start_with_clock().await;
    check!(client.zclaim("z", MINUTE); jobs => ["a"]);
    check!(client.zclaim("z", MINUTE).count(3).wait(Duration::ZERO); jobs => ["a", "b", "c"]);
    check!(client.zclaim("missing", MINUTE) => []);
    let facts = |claims: Vec<Claim>| (claims[0].due, claims[0].lease_end, claims[0].attempts);
    let due = SystemTime::UNIX_EPOCH + Duration::from_millis(1);
    check!(client.zclaim("z", MINUTE); facts => (due, *START + MINUTE, 1));
}

#[tokio::test]
async fn only_the_newest_claim_holds_a_job() -> Outcome {
    let (_server, client, clock) = start_with_clock().await;
    client.zschedule("q", ["a"], Duration::ZERO).await?;
    let late = client.zclaim("q", MINUTE).await?.remove(0);
    clock.advance(60_000);
    let live = client.zclaim("q", MINUTE).await?.remove(0);
    assert_eq!((live.attempts, live.due), (2, late.lease_end));

    let extended = client.zextend("q", [&late, &live], MINUTE * 5).await?;
    assert_eq!((extended.held, extended.lease_end), (vec![false, true], *START + MINUTE * 6));
    assert_eq!(client.zack("q", [&late]).await?, 0);
    assert_eq!(client.zrelease("q", [late]).await?, 0);

    assert_eq!(client.zrelease("q", [live]).delay(MINUTE).await?, 1);
    assert_eq!(client.zclaim("q", MINUTE).await?, []);
    clock.advance(60_000);
    let Claim { member, token, .. } = client.zclaim("q", MINUTE).await?.remove(0);
    assert_eq!(client.zack("q", [(member, token)]).await?, 1);
    assert_eq!(client.zcard("q").await?, 0);
    Ok(())
}

#[tokio::test]
async fn claims_are_settled_in_batches() -> Outcome {
    let (_server, client) = start().await;
    client.zadd("q", [("a", 1), ("b", 2), ("c", 3), ("d", 4)]).await?;
    let claims = client.zclaim("q", MINUTE).count(4).await?;
    let settle = |pair: &[Claim]| {
        let extend = client.zextend("q", pair, MINUTE);
        (extend, client.zack("q", &pair[..1]), client.zrelease("q", &pair[1..]))
    };
    let (extended, acked, released) = client.pipeline(settle(&claims[..2])).await;
    assert_eq!((extended?.held, acked?, released?), (vec![true; 2], 1, 1));
    let (extended, acked, released) = client.transaction(settle(&claims[2..])).await?;
    assert_eq!((extended.held, acked, released), (vec![true; 2], 1, 1));
    assert_eq!(jobs(client.zclaim("q", MINUTE).count(4).await?), ["b", "d"]);
    Ok(())
}

#[tokio::test]
async fn a_batch_refuses_a_claim_that_waits() {
    let (_server, client) = start().await;
    let claim = client.zclaim("q", MINUTE).wait(MINUTE);
    for refused in [client.pipeline(claim.clone()).await, client.transaction(claim).await] {
        let error = refused.unwrap_err();
        assert!(matches!(error, Error::Invalid(_)), "{error:?}");
        assert_eq!(error.reason(), Some(Reason::NotAllowedHere));
    }
}

#[tokio::test]
async fn moving() -> Outcome {
    let (_server, client) = start().await;
    check!(client.zmove("z", "y", Side::Min) => [("a", 1.0)]);
    check!(client.zmove("z", "y", Side::Max).count(2); names => "d c");
    assert_eq!(client.zrange("y", ..).await?, [("c", 3.0), ("d", 4.0), ("e", 20.0)]);
    check!(client.zmovebyscore("z", "y", 2.0..); names => "b c d");
    check!(client.zmovebyscore("z", "y", ..).count(2); names => "a b");
    check!(client.zmove("missing", "y", Side::Min); names => "");
    Ok(())
}

#[tokio::test]
async fn rate_limiting() -> Outcome {
    let (_server, client, clock) = start_with_clock().await;
    let facts = |verdict: Verdict| (verdict.allowed, verdict.remaining, verdict.retry_after);
    check!(client.rate_limit("l", 3, MINUTE).cost(4); facts => (false, 3, None));
    check!(client.rate_limit("l", 3, MINUTE).cost(0); facts => (true, 3, Some(Duration::ZERO)));
    check!(client.rate_limit("l", 3, MINUTE); facts => (true, 2, Some(Duration::ZERO)));

    let all = client.rate_limit("l", 3, MINUTE).cost(3);
    clock.advance(15_000);
    assert_eq!(facts(all.clone().await?), (false, 2, Some(Duration::from_secs(45))));
    clock.advance(45_000);
    assert_eq!(facts(all.await?), (true, 0, Some(Duration::ZERO)));
    Ok(())
}

#[tokio::test]
async fn only_the_holder_of_a_claim_commits_a_result() -> Outcome {
    let (_server, client, clock) = start_with_clock().await;
    client.zschedule("q", ["job"], Duration::ZERO).await?;
    let late = client.zclaim("q", MINUTE).await?.remove(0);
    clock.advance(60_001);
    let holder = client.zclaim("q", MINUTE).await?.remove(0);
    let finish = |claim: &Claim| {
        let steps = (client.zincrby("done", "job", 1.0), client.zack("q", [claim]));
        client.transaction(steps).guard(Guard::claim("q", claim))
    };
    assert_eq!(finish(&late).await, Err(Error::GuardFailed { guard: 0 }));
    assert_eq!(finish(&holder).await?, (1.0, 1));
    Ok(())
}

#[tokio::test]
async fn no_claims_do_nothing() -> Outcome {
    let (_server, client) = start().await;
    let none = client.zclaim("q", MINUTE).await?;
    assert_eq!((client.zack("q", &none).await?, client.zrelease("q", &none).await?), (0, 0));
    assert!(client.zextend("q", &none, MINUTE).await?.held.is_empty());
    Ok(())
}
