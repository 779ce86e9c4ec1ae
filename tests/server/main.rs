//! The server as its callers see it, through the generated stubs.

mod bad_input;
mod blocking;
mod concurrency;
mod expiry;
mod forecast;
mod idempotency;
mod process;
mod random;
mod ranges;
mod streams;
mod transaction;

use std::sync::Arc;

use zset_test_support::{Config, TestClock, TestServer, stock};

async fn start() -> (TestServer, stock::Stub) {
    start_with(Config::default()).await
}

async fn start_with(config: Config) -> (TestServer, stock::Stub) {
    let server = TestServer::start_with(config);
    let stub = stock::connect(&server.address()).await;
    (server, stub)
}

async fn start_with_clock() -> (TestServer, stock::Stub, Arc<TestClock>) {
    let clock = Arc::new(TestClock::default());
    let (server, stub) = start_with(Config { clock: clock.clone(), ..Config::default() }).await;
    (server, stub, clock)
}
