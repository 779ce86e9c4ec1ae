//! The peer port, from both sides.

mod outgoing;
mod peers;
mod service;
mod tls;

pub(super) use self::outgoing::Network;
pub(crate) use self::{
    peers::{Lane, Peers},
    service::serve_peers,
};

const ENVELOPE_HEADER: &str = "zset-envelope-bin";
/// The largest that HTTP/2 allows, so that one slow stream never holds up the others.
const CONNECTION_WINDOW_BYTES: u32 = i32::MAX as u32;
const MAX_FRAME_BYTES: u32 = 256 << 10;
