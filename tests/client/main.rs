//! The Rust client against a real server.

mod access;
mod batches;
mod bounds;
mod capacity;
mod credentials;
mod disk;
mod every_way;
mod examples;
mod expiry;
mod failures;
mod keys;
mod large;
mod leaderboards;
mod manual;
mod queues;
mod sets;
mod shared_stream;
mod sorted_sets;
mod waiting;
mod watching;

use std::{
    sync::{Arc, LazyLock},
    time::{Duration, SystemTime},
};

use zset_client::{Client, Error, Reason};
use zset_test_support::{Config, TestClock, TestServer};

type Outcome = Result<(), Error>;

/// What a `TestClock` shows at first.
static START: LazyLock<SystemTime> = LazyLock::new(|| {
    SystemTime::UNIX_EPOCH + Duration::from_millis(TestClock::START.unsigned_abs())
});

/// The server stops when it is dropped.
async fn start() -> (TestServer, Client) {
    start_with(Config::default()).await
}

async fn start_with(config: Config) -> (TestServer, Client) {
    let server = TestServer::start_with(config);
    let client = Client::connect(&server.address()).await.unwrap();
    (server, client)
}

async fn start_with_clock() -> (TestServer, Client, Arc<TestClock>) {
    let clock = Arc::new(TestClock::default());
    let (server, client) = start_with(Config { clock: clock.clone(), ..Config::default() }).await;
    (server, client, clock)
}

/// The reason of a call that must have been refused.
#[track_caller]
fn refusal<T: std::fmt::Debug>(result: Result<T, Error>) -> Reason {
    match result {
        Err(Error::Refused(failure)) => failure.reason.unwrap(),
        other => panic!("{other:?}"),
    }
}
