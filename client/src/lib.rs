//! A thin, typed client for zset.

mod client;
mod error;
pub mod raw;
mod streamed;
mod transport;

pub use client::Client;
pub use error::{Error, Failure};
pub use streamed::Streamed;
pub use zset_proto::{self as proto, Reason};
