//! Carries the schema's messages over gRPC.

mod brief;
mod connection;
mod keys;
mod latest;
mod nodes;
mod outbox;
mod resending;
mod responses;
mod rpc;
mod shared;
mod tries;

pub(crate) use connection::{Connection, MAX_TIMEOUT};
pub(crate) use keys::Keys;
pub(crate) use nodes::{Nodes, Target};
pub(crate) use outbox::Outbox;
pub(crate) use responses::Responses;
pub(crate) use rpc::Rpc;
