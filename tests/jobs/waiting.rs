//! ZClaim with `wait`, and BZMove.

use std::time::Duration;

use tokio::task::JoinHandle;
use tonic::{Request, Status};
use zset_proto::v1::*;
use zset_test_support::{Config, Millis, TestClock, stock::*};

use crate::{requests::*, start, start_with};

const LEASE: Millis = 1000;
/// Far longer than any test.
const PATIENCE: Millis = 600_000;

type Waiter<T> = JoinHandle<Result<T, Status>>;

fn waiting_claim(key: &str, wait: Millis) -> ZClaimRequest {
    ZClaimRequest { wait: Some(duration(wait)), ..claim(key, LEASE) }
}

/// Lets what was sent on this connection reach the server's line of waiters.
async fn settle(stub: &Stub) {
    for _ in 0..3 {
        stub.clone().z_claim(waiting_claim("unused", 5)).await.unwrap();
    }
}

async fn in_line<T: Send + 'static>(
    stub: &Stub,
    call: impl Future<Output = Result<T, Status>> + Send + 'static,
) -> Waiter<T> {
    let waiter = tokio::spawn(call);
    settle(stub).await;
    waiter
}

async fn worker(stub: &Stub) -> Waiter<Vec<Claim>> {
    let (mut own, request) = (stub.clone(), waiting_claim("q", PATIENCE));
    in_line(stub, async move { Ok(own.z_claim(request).await?.into_inner().claims) }).await
}

async fn job_of(worker: Waiter<Vec<Claim>>) -> Claim {
    let [claim] = worker.await.unwrap().unwrap().try_into().unwrap();
    claim
}

fn bzmove(source: &str, destination: &str) -> BzMoveRequest {
    let (source, destination) = (source.into(), destination.into());
    BzMoveRequest { source, destination, side: Side::Min.into(), ..Default::default() }
}

async fn mover(stub: &Stub, request: BzMoveRequest) -> Waiter<Vec<Entry>> {
    let mut own = stub.clone();
    in_line(stub, async move { Ok(own.bz_move(request).await?.into_inner().entries) }).await
}

#[tokio::test]
async fn a_worker_wakes_for_an_earlier_job_added_meanwhile() {
    let (_server, stub) = start_with(Config::default()).await;
    call(&stub, schedule("q", &["late"], PATIENCE / 2)).await;
    let waiting = worker(&stub).await;
    let due = call(&stub, schedule("q", &["early"], 30)).await.due;
    let job = job_of(waiting).await;
    assert_eq!((job.member(), job.due), ("early", due));
    assert!(millis_of(job.lease_end) - LEASE >= millis_of(due));
}

#[tokio::test]
async fn workers_wake_oldest_first_for_new_lapsed_and_released_jobs() {
    let (_server, stub, clock) = start().await;
    let (first, second, third) = (worker(&stub).await, worker(&stub).await, worker(&stub).await);
    call(&stub, schedule("q", &["job"], 50)).await;
    clock.advance(49);
    settle(&stub).await;
    assert!(!first.is_finished());
    clock.advance(1);
    assert_eq!(job_of(first).await.lease_end, Some(timestamp(TestClock::START + 50 + LEASE)));

    clock.advance(LEASE);
    // Not even one who comes at the very moment goes first.
    assert_eq!(call(&stub, claim("q", LEASE)).await.claims, []);
    let lapsed = job_of(second).await;
    assert_eq!(lapsed.attempts(), 2);

    call(&stub, ZReleaseRequest { key: "q".into(), claims: vec![lapsed], delay: None }).await;
    assert_eq!(job_of(third).await.attempts(), 3);
}

#[tokio::test]
async fn a_worker_waits_on_when_its_job_is_removed_postponed_or_expires() {
    let (_server, stub, clock) = start().await;
    call(&stub, schedule("q", &["removed", "postponed"], 10)).await;
    let expiring = zadd("q", [entry("expiring", (TestClock::START + 10) as f64)]);
    call(&stub, ZAddRequest { member_ttl: Some(duration(10)), ..expiring }).await;
    let waiting = worker(&stub).await;
    call(&stub, ZRemRequest { key: "q".into(), members: strings(&["removed"]) }).await;
    call(&stub, schedule("q", &["postponed"], 20)).await;
    clock.advance(10);
    settle(&stub).await;
    assert!(!waiting.is_finished());
    clock.advance(10);
    assert_eq!(job_of(waiting).await.member(), "postponed");
}

#[tokio::test]
async fn a_worker_with_nothing_due_holds_up_no_pop_and_one_that_left_takes_nothing() {
    let (_server, stub, clock) = start().await;
    let (leaving, staying) = (worker(&stub).await, worker(&stub).await);
    let moving = mover(&stub, bzmove("q", "elsewhere")).await;
    leaving.abort();
    settle(&stub).await;
    call(&stub, schedule("q", &["a", "b"], 10)).await;
    assert_eq!(moving.await.unwrap().unwrap()[0].member(), "a");
    clock.advance(10);
    let job = job_of(staying).await;
    assert_eq!((job.member(), job.attempts()), ("b", 1));
}

#[tokio::test]
async fn a_wait_ends_empty_at_its_time_or_before_the_deadline_and_fails_at_shutdown() {
    let (server, mut stub, _clock) = start().await;
    call(&stub, schedule("q", &["job"], 1)).await;
    assert_eq!(stub.z_claim(waiting_claim("q", 20)).await.unwrap().into_inner().claims, []);
    let mut with_deadline = Request::new(waiting_claim("q", PATIENCE));
    with_deadline.set_timeout(Duration::from_secs(3));
    assert_eq!(stub.z_claim(with_deadline).await.unwrap().into_inner().claims, []);

    let (waiting, moving) = (worker(&stub).await, mover(&stub, bzmove("a", "b")).await);
    server.shut_down().await;
    for status in [waiting.await.unwrap().unwrap_err(), moving.await.unwrap().unwrap_err()] {
        assert_eq!(Error::from(&status).reason(), "SHUTTING_DOWN");
    }
}

#[tokio::test]
async fn wait_is_refused_in_a_pipeline_and_a_transaction_even_with_a_job_due() {
    let (_server, stub, _clock) = start().await;
    call(&stub, schedule("q", &["job"], 0)).await;
    let before = dump(&stub).await;
    assert_eq!(refused(&stub, waiting_claim("q", 1)).await.reason(), "NOT_ALLOWED_HERE");
    let both = transaction([sadd("s", ["m"]).into(), waiting_claim("q", 1).into()]);
    let error = refused(&stub, both).await;
    assert_eq!((error.reason(), error.command_index), ("NOT_ALLOWED_HERE", Some(1)));
    assert_eq!(dump(&stub).await, before);
    assert_eq!(call(&stub, waiting_claim("q", 0)).await.claims.len(), 1);
}

#[tokio::test]
async fn movers_are_served_oldest_first_each_from_its_end() {
    let (_server, stub, _clock) = start().await;
    let two_highest = BzMoveRequest { side: Side::Max.into(), count: Some(2), ..bzmove("a", "b") };
    let (first, second) = (mover(&stub, two_highest).await, mover(&stub, bzmove("a", "c")).await);
    let third = mover(&stub, BzMoveRequest { count: Some(9), ..bzmove("a", "b") }).await;
    fill(&stub, "a", 4).await;
    assert_eq!(first.await.unwrap().unwrap(), [3, 2].map(numbered));
    assert_eq!(second.await.unwrap().unwrap(), [numbered(0)]);
    assert_eq!(third.await.unwrap().unwrap(), [numbered(1)]);
    assert_eq!(entries(&stub, "b").await, [1, 2, 3].map(numbered));
    assert_eq!(keys(&stub).await, ["b", "c"]);
}

#[tokio::test]
async fn a_member_runs_down_a_chain_of_movers_to_a_worker_with_its_expiry() {
    let (_server, stub, _clock) = start().await;
    let waiting = worker(&stub).await;
    let mut movers = Vec::new();
    for (source, destination) in [("c", "a"), ("a", "b"), ("b", "c"), ("a", "q")] {
        movers.push(mover(&stub, bzmove(source, destination)).await);
    }
    call(&stub, ZAddRequest { member_ttl: Some(duration(70)), ..zadd("a", [entry("job", 1.0)]) })
        .await;
    for mover in movers {
        assert_eq!(mover.await.unwrap().unwrap(), [entry("job", 1.0)]);
    }
    assert_eq!(job_of(waiting).await.member(), "job");
    let expiry =
        call(&stub, MemberTtlRequest { key: "q".into(), members: strings(&["job"]) }).await;
    assert_eq!(expiry.expiries[0].ttl, Some(duration(70)));
    assert_eq!(keys(&stub).await, ["q"]);
}

#[tokio::test]
async fn a_mover_whose_destination_became_a_set_fails_and_leaves_the_member_to_the_next() {
    let (_server, stub, _clock) = start().await;
    let (failing, next) =
        (mover(&stub, bzmove("a", "s")).await, mover(&stub, bzmove("a", "b")).await);
    pipeline(&stub, [sadd("s", ["m"]).into(), zadd("a", [numbered(0)]).into()]).await;
    assert_eq!(Error::from(&failing.await.unwrap().unwrap_err()).reason(), "WRONG_TYPE");
    assert_eq!(next.await.unwrap().unwrap(), [numbered(0)]);

    let timed = BzMoveRequest { timeout: Some(duration(10)), ..bzmove("a", "b") };
    for hopeless in [timed, bzmove("b", "b")] {
        assert_eq!(mover(&stub, hopeless).await.await.unwrap().unwrap(), []);
    }
    assert_eq!(entries(&stub, "b").await, [numbered(0)]);
}
