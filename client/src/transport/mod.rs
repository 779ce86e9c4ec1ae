//! Carries the schema's messages over gRPC.

mod brief;
mod connection;
mod latest;
mod outbox;
mod responses;
mod rpc;
mod shared;

pub(crate) use connection::{Connection, MAX_TIMEOUT};
pub(crate) use outbox::Outbox;
pub(crate) use rpc::Rpc;
