//! Carries the schema's messages over gRPC. Nothing here knows what a command means.

mod connection;
mod latest;
mod outbox;
mod responses;
mod rpc;

pub(crate) use connection::{Connection, MAX_TIMEOUT};
pub(crate) use outbox::Outbox;
pub(crate) use rpc::Rpc;
