//! The two protocols, each as the thinnest client that decodes whole replies: a socket and a codec.
//!
//! Requests are encoded before the timed part. Replies are decoded inside it, into owned values as
//! any client would, and are put into one shape and checked after it.

mod grpc;
mod resp;
mod translation;

use std::net::SocketAddr;

use anyhow::{Context, Result};
use bytes::Bytes;
pub use redis_protocol::resp2::types::OwnedFrame as Answer;

#[cfg(test)]
pub use self::translation::translate;
pub use self::{grpc::Grpc, resp::Resp};
use crate::work::Operation;

pub struct Batch {
    pub bytes: Bytes,
    /// How many replies it brings.
    pub replies: usize,
}

/// One caller's link to a server. It keeps the replies until `answers` takes them.
pub trait Wire: Sized {
    type Call;

    async fn connect(address: SocketAddr, callers: usize) -> Result<Vec<Self>>;

    fn encode_call(operation: &Operation) -> Result<Self::Call>;

    /// Sends one command and waits for its whole reply.
    async fn call(&mut self, call: &Self::Call) -> Result<()>;

    fn encode_batch(operations: &[Operation]) -> Result<Batch>;

    /// Comes before the first `queue`.
    async fn open_pipeline(&mut self) -> Result<()>;

    fn queue(&mut self, batch: &Batch) -> Result<()>;

    /// Sends what is queued, waits for input and returns how many replies it completed.
    async fn exchange(&mut self) -> Result<usize>;

    /// The replies so far, one for each of `operations`, as Redis would give them.
    fn answers(&mut self, operations: &[Operation]) -> Result<Vec<Answer>>;

    async fn connect_one(address: SocketAddr) -> Result<Self> {
        Self::connect(address, 1).await?.pop().context("no connection")
    }
}
