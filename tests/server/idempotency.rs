//! Idempotency keys on a single server.

use std::sync::Arc;

use tonic::Request;
use zset_proto::{IDEMPOTENCY_WINDOW, v1::*};
use zset_test_support::{
    CapacityConfig, Config, DiskConfig, TestClock, TestServer, eventually, stock::*,
};

const WINDOW: i64 = IDEMPOTENCY_WINDOW.as_millis() as i64;

fn keyed(key: &str, command: impl Into<Command>) -> Command {
    Command { idempotency_key: key.into(), ..command.into() }
}

fn with_header<T>(name: &'static str, value: &str, message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert(name, value.parse().unwrap());
    request
}

fn incr(key: &str, by: f64) -> ZIncrByRequest {
    ZIncrByRequest {
        key: key.into(),
        member: Some("m".into()),
        increment: Some(by),
        ..Default::default()
    }
}

async fn score(stub: &Stub, command: Command) -> f64 {
    take::<ZIncrByResponse>(pipeline(stub, [command]).await.remove(0)).score()
}

async fn info(server: &TestServer) -> InfoResponse {
    let admin =
        admin_service_client::AdminServiceClient::connect(format!("http://{}", server.address()));
    admin.await.unwrap().info(InfoRequest {}).await.unwrap().into_inner()
}

#[tokio::test]
async fn a_keyed_write_is_applied_once_and_answered_alike() {
    let server = TestServer::start();
    let mut stub = connect(&server.address()).await;
    for _ in 0..2 {
        let reply = stub.z_incr_by(with_header("idempotency-key", "a", incr("z", 1.0))).await;
        assert_eq!(reply.unwrap().into_inner().score(), 1.0);
    }
    let commands = [
        keyed("a", incr("z", 1.0)),
        keyed("b", incr("z", 1.0)),
        keyed("b", incr("z", 1.0)),
        keyed("a", incr("y", 5.0)),
        incr("z", 1.0).into(),
    ];
    let scores =
        pipeline(&stub, commands).await.into_iter().map(|it| take::<ZIncrByResponse>(it).score());
    assert_eq!(scores.collect::<Vec<_>>(), [1.0, 2.0, 2.0, 5.0, 3.0]);
    assert_eq!(refused(&stub, keyed("a", incr("z", 2.0))).await.reason(), "IDEMPOTENCY_KEY_REUSED");

    // A failure is its reply too. Reads are never remembered.
    assert_eq!(refused(&stub, keyed("c", sadd("z", ["m"]))).await.reason(), "WRONG_TYPE");
    let count = || keyed("d", ZCardRequest { key: "z".into() });
    let replies =
        pipeline(&stub, [count(), DelRequest { keys: strings(&["z"]) }.into(), count()]).await;
    assert_ne!(replies[0], replies[2]);
    assert_eq!(refused(&stub, keyed("c", sadd("z", ["m"]))).await.reason(), "WRONG_TYPE");
}

#[tokio::test]
async fn misplaced_and_malformed_keys_are_refused() {
    let server = TestServer::start();
    let mut stub = connect(&server.address()).await;
    assert_eq!(score(&stub, keyed(&"k".repeat(256), incr("z", 1.0))).await, 1.0);
    assert_eq!(
        refused(&stub, keyed(&"k".repeat(257), incr("z", 1.0))).await.reason(),
        "LIMIT_EXCEEDED"
    );
    assert_eq!(
        refused(&stub, transaction([keyed("a", incr("z", 1.0))])).await.reason(),
        "NOT_ALLOWED_HERE"
    );
    for (name, value) in [("idempotency-key", ""), ("zset-consistency", "eventual")] {
        let status = stub.z_incr_by(with_header(name, value, incr("z", 1.0))).await.unwrap_err();
        assert!(status.message().contains(name), "{status}");
    }
    let requests = with_header("idempotency-key", "a", tokio_stream::empty());
    assert!(stub.pipeline(requests).await.unwrap_err().message().contains("each Command"));
    assert_eq!(score(&stub, incr("z", 0.0).into()).await, 1.0);
}

#[tokio::test]
async fn replies_outlast_crashes_and_snapshots() {
    let directory = tempfile::tempdir().unwrap();
    let start = || {
        TestServer::start_with(Config {
            disk: Some(DiskConfig::new(directory.path())),
            ..Config::default()
        })
    };
    let union = ZUnionStoreRequest {
        destination: "z".into(),
        keys: strings(&["z", "z"]),
        ..Default::default()
    };
    let commands = [
        keyed("long", union),
        keyed("large", ZPopMinRequest { key: "z".into(), count: Some(100_000) }),
        keyed("random", SPopRequest { key: "s".into(), count: Some(5) }),
        keyed("whole", transaction([incr("y", 1.0).into(), incr("y", 1.0).into()])),
    ];
    let mut server = start();
    let stub = connect(&server.address()).await;
    fill(&stub, "z", 100_010).await;
    call(&stub, sadd("s", 0..100)).await;
    let first = (pipeline(&stub, commands.clone()).await, dump(&stub).await);
    for is_clean in [false, true, false] {
        if is_clean {
            server.shut_down().await
        } else {
            drop(server)
        }
        server = start();
        let stub = connect(&server.address()).await;
        assert!((pipeline(&stub, commands.clone()).await, dump(&stub).await) == first);
    }
}

#[tokio::test]
async fn a_key_is_kept_for_the_window_and_then_its_memory_returns() {
    let clock = Arc::new(TestClock::default());
    let server = TestServer::start_with(Config { clock: clock.clone(), ..Config::default() });
    let stub = connect(&server.address()).await;
    pipeline(&stub, (0..20_000).map(|n| keyed(&n.to_string(), incr("z", 1.0)))).await;
    clock.advance(WINDOW);
    assert_eq!(score(&stub, keyed("0", incr("z", 1.0))).await, 1.0);
    clock.advance(1);
    eventually("all are forgotten", async || info(&server).await.receipt_bytes() == 0).await;

    // One from a clock that was a year ahead does not stay for a year.
    clock.advance(100_000 * WINDOW);
    assert_eq!(score(&stub, keyed("0", incr("z", 1.0))).await, 20_001.0);
    clock.advance(-100_000 * WINDOW);
    assert_eq!(score(&stub, keyed("0", incr("z", 1.0))).await, 20_001.0);
    clock.advance(WINDOW + 1);
    eventually("it is forgotten", async || info(&server).await.receipt_bytes() == 0).await;
}

#[tokio::test]
async fn new_keys_are_refused_at_their_share_of_memory_and_retries_are_not() {
    let capacity = CapacityConfig { max_memory_bytes: Some(4 << 20), ..CapacityConfig::DEFAULT };
    let server = TestServer::start_with(Config { capacity, ..Config::default() });
    let stub = connect(&server.address()).await;
    pipeline(&stub, (0..20_000).map(|n| keyed(&n.to_string(), incr("z", 1.0)))).await;
    assert!((1 << 20..5 << 18).contains(&info(&server).await.receipt_bytes()));
    assert!(
        refused(&stub, keyed("new", incr("z", 1.0))).await.message().contains("idempotency keys")
    );
    assert_eq!(score(&stub, keyed("0", incr("z", 1.0))).await, 1.0);
    assert_eq!(score(&stub, incr("y", 1.0).into()).await, 1.0);
}

#[tokio::test]
async fn a_retried_wait_takes_the_place_of_the_first_and_gets_its_member_again() {
    let server = TestServer::start();
    let stub = connect(&server.address()).await;
    let wait = async |timeout| {
        let request = BzPopMinRequest { keys: strings(&["y", "z"]), timeout };
        stub.clone()
            .bz_pop_min(with_header("idempotency-key", "a", request))
            .await
            .map(|it| it.into_inner().entry)
    };
    assert_eq!(wait(Some(duration(1))).await.unwrap(), None);
    let first = async {
        assert!(wait(None).await.unwrap_err().message().contains("taken this one's place"));
        call(&stub, zadd("z", [entry("m", 1.0)])).await;
    };
    let retry = async {
        eventually("the first waits", async || info(&server).await.waiters() == 1).await;
        let other = BzPopMaxRequest { keys: strings(&["y", "z"]), timeout: None };
        let refusal = stub.clone().bz_pop_max(with_header("idempotency-key", "a", other)).await;
        assert!(refusal.unwrap_err().message().contains("another command"));
        wait(None).await
    };
    assert_eq!(tokio::join!(first, retry).1.unwrap(), Some(entry("m", 1.0)));
    assert_eq!(wait(None).await.unwrap(), Some(entry("m", 1.0)));
}
