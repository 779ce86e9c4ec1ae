//! A thin, typed client for zset: Redis's sorted sets and sets over gRPC.
//!
//! ```
//! # zset_client::doctest!(client, {
//! client.zadd("board", [("ada", 30.0), ("bob", 20.0), ("cy", 10.0)]).await?;
//! let top = client.zrange("board", 0..2).rev().await?;
//! assert_eq!(top, [("ada", 30.0), ("bob", 20.0)]);
//! # });
//! ```
//!
//! Each method of [`Client`] builds one of the [`commands`]. Chain its options, then await it, or
//! hand it to [`Client::pipeline`] or [`Client::transaction`]. An [`Error`] says whether a
//! call is safe to send again.

#![warn(missing_docs)]

mod backup;
mod batch;
mod bounds;
mod builder;
mod client;
mod cluster;
pub mod commands;
mod error;
mod info;
mod jobs;
pub mod raw;
mod streamed;
mod time;
mod transport;
mod values;

pub use backup::Backup;
pub use batch::{AnyCommand, Batch, Comparison, Guard, Pipelined, Transaction};
pub use bounds::{By, Lex};
pub use builder::Builder;
pub use client::Client;
pub use error::{Error, Failure};
pub use info::Info;
pub use jobs::{Claim, Extended, Receipt, Scheduled};
pub use streamed::Streamed;
pub use time::{Ttl, When};
pub use values::{Aggregate, Changes, Entry, KeyType, Ranked, Side, Standing, Verdict};
pub use zset_proto::{self as proto, Reason};

/// Runs one of this crate's doc examples against a server of its own.
#[doc(hidden)]
#[macro_export]
macro_rules! doctest {
    ($client:ident, $example:block) => {{
        let server = zset_test_support::TestServer::start();
        let example = async {
            let $client = $crate::Client::connect(&server.address()).await?;
            $example
            Ok::<(), $crate::Error>(())
        };
        tokio::runtime::Runtime::new().unwrap().block_on(example).unwrap();
    }};
}
