use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use futures_util::future::join_all;
use zset_proto::v1::*;
use zset_test_support::{Clock, Millis, TestClock, stock::*};

use crate::{requests::*, start};

const JOBS: usize = 100_000;
const LEASE: Millis = 40;

#[tokio::test]
async fn a_late_worker_cannot_touch_a_job_even_within_the_millisecond() {
    let (_server, stub, clock) = start().await;
    let finish = |claims: &[Claim]| {
        guarded("q", claims[0].clone(), [ack("q", claims).into(), sadd("done", ["job"]).into()])
    };
    let is_powerless = async |claims: Vec<Claim>| {
        let (key, lease) = ("q".to_owned(), Some(duration(5)));
        let before = entries(&stub, "q").await;
        assert!(!call(&stub, finish(&claims)).await.committed());
        assert_eq!(call(&stub, ack("q", &claims)).await.count(), 0);
        let extend = ZExtendRequest { key: key.clone(), claims: claims.clone(), lease };
        assert_eq!(call(&stub, extend).await.held, [false]);
        assert_eq!(call(&stub, ZReleaseRequest { key, claims, delay: None }).await.count(), 0);
        assert_eq!(entries(&stub, "q").await, before);
    };
    let take = async || call(&stub, claim("q", 100)).await.claims;

    // Rescheduled to the very end of the lease, so that the score stays the same.
    call(&stub, schedule("q", &["job"], 0)).await;
    let rescheduled = take().await;
    call(&stub, schedule("q", &["job"], 100)).await;
    is_powerless(rescheduled).await;

    // Claimed again with the same end of lease.
    clock.advance(100);
    let claims = take().await;
    call(&stub, ZReleaseRequest { key: "q".into(), claims: claims.clone(), delay: None }).await;
    let second = take().await;
    assert_eq!((second[0].attempts(), second[0].lease_end), (2, claims[0].lease_end));
    is_powerless(claims).await;

    // A lease that has ended holds until someone else comes.
    clock.advance(1000);
    assert!(call(&stub, finish(&second)).await.committed());
    assert_eq!(keys(&stub).await, ["done"]);
    call(&stub, schedule("q", &["job"], 0)).await;
    assert_eq!(take().await[0].attempts(), 1);
    is_powerless(second).await;
}

#[tokio::test]
async fn large_jobs_come_in_as_many_replies_as_they_need() {
    let (_server, stub, _clock) = start().await;
    let jobs = ["a", "b", "c", "d", "e"].map(|letter| letter.repeat(1 << 20));
    call(&stub, schedule("q", &jobs.each_ref().map(String::as_str), 0)).await;
    for expected in [3, 2, 0] {
        let reply = stub.clone().z_claim(ZClaimRequest { count: Some(5), ..claim("q", 100) }).await;
        let claims = reply.unwrap().into_inner().claims;
        assert_eq!(
            (claims.len() as i64, call(&stub, ack("q", &claims)).await.count()),
            (expected, expected)
        );
    }
}

/// What the workers saw of one job.
#[derive(Default)]
struct History {
    claims: Vec<Claim>,
    is_done: bool,
}

type Journal = Arc<Mutex<HashMap<String, History>>>;

fn due_time(job: usize) -> Millis {
    TestClock::START + (job * 7919 % 500) as Millis
}

/// Works until the queue is gone, or until the turn in which it is to die with jobs in hand.
async fn work(address: &str, clock: &TestClock, journal: &Journal, turns: usize) -> bool {
    let mut stub = connect(address).await;
    for turn in 1.. {
        let request = ZClaimRequest { count: Some(200), ..claim("q", LEASE) };
        let claims = stub.z_claim(request).await.unwrap().into_inner().claims;
        clock.advance(1);
        if claims.is_empty() {
            if zcard(&stub, "q").await == 0 {
                break;
            }
            continue;
        }
        for claim in &claims {
            let mut journal = journal.lock().unwrap();
            let history = journal.entry(claim.member().into()).or_default();
            history.claims.push(claim.clone());
            history.is_done |= turn < turns;
        }
        if turn >= turns {
            return false;
        }
        // A slow worker: others take its jobs, and its acknowledgement may come late.
        if turn % 16 == 0 {
            clock.advance(LEASE);
        }
        let removed = stub.z_ack(ack("q", &claims)).await.unwrap().into_inner().count();
        let is_in_time = clock.now() < millis_of(claims[0].lease_end);
        assert!(!is_in_time || removed == claims.len() as i64, "a live lease was lost");
    }
    true
}

#[tokio::test(flavor = "multi_thread")]
async fn workers_that_die_mid_job_lose_nothing_and_share_nothing() {
    let (server, stub, clock) = start().await;
    let jobs: Vec<_> = (0..JOBS).map(|job| entry(job, due_time(job) as f64)).collect();
    pipeline(&stub, jobs.chunks(1000).map(|jobs| zadd("q", jobs.to_vec()).into())).await;

    let journal = Journal::default();
    let workers = (0..8).map(|worker| {
        let (address, clock, journal) = (server.address(), clock.clone(), journal.clone());
        let turns = if worker < 3 { 5 + worker } else { usize::MAX };
        // One that dies drops its connection, and a new one takes its place.
        tokio::spawn(async move { while !work(&address, &clock, &journal, turns).await {} })
    });
    join_all(workers).await.into_iter().for_each(Result::unwrap);

    let mut journal = journal.lock().unwrap();
    assert_eq!(journal.len(), JOBS);
    assert!(journal.values().any(|history| history.claims.len() > 1));
    for (job, History { claims, is_done }) in journal.iter_mut() {
        assert!(*is_done, "job {job}");
        claims.sort_by_key(Claim::attempts);
        let mut free_from = due_time(job.parse().unwrap());
        for (claim, attempt) in claims.iter().zip(1..) {
            assert_eq!(
                (claim.attempts(), millis_of(claim.due)),
                (attempt, free_from),
                "{claims:?}"
            );
            assert!(millis_of(claim.lease_end) - LEASE >= free_from, "early: {claims:?}");
            free_from = millis_of(claim.lease_end);
        }
    }
}
