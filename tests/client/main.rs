//! The Rust client against a real server.

mod batches;
mod bounds;
mod every_way;
mod failures;
mod keys;
mod large;
mod manual;
mod sets;
mod sorted_sets;
mod waiting;

use zset_client::{Client, Error};
use zset_test_support::TestServer;

type Outcome = Result<(), Error>;

/// The server stops when it is dropped.
async fn start() -> (TestServer, Client) {
    let server = TestServer::start();
    let client = Client::connect(&server.address()).await.unwrap();
    (server, client)
}
