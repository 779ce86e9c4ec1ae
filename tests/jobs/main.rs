//! Leaderboards, delay queues, rate limiters, feeds and member expiry.

mod bad_input;
mod boards;
mod limiter;
mod member_expiry;
mod property;
mod queue;
mod requests;
mod waiting;
mod watch;

use std::sync::Arc;

use zset_test_support::{Config, Millis, TestClock, TestServer, stock};

const YEAR: Millis = 365 * 24 * 3600 * 1000;

/// A server whose clock stands at `TestClock::START` until the test moves it.
async fn start() -> (TestServer, stock::Stub, Arc<TestClock>) {
    let clock = Arc::new(TestClock::default());
    let (server, stub) = start_with(Config { clock: clock.clone(), ..Config::default() }).await;
    (server, stub, clock)
}

async fn start_with(config: Config) -> (TestServer, stock::Stub) {
    let server = TestServer::start_with(config);
    let stub = stock::connect(&server.address()).await;
    (server, stub)
}
