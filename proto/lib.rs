//! The zset schema as Rust types and gRPC stubs, for servers and clients alike.
//!
//! `proto/zset/v1/zset.proto` is the reference for every message.

include!(concat!(env!("OUT_DIR"), "/commands.rs"));

mod envelope;
mod error;
mod keys;

pub use envelope::{Call, Numbered, Response};
pub use error::Reason;
pub use keys::{Key, Keyed};

/// The package `zset.v1`.
#[allow(clippy::large_enum_variant, clippy::doc_lazy_continuation)]
pub mod v1 {
    tonic::include_proto!("zset.v1");
}

/// The package `zset.peer.v1`, which only servers speak.
#[doc(hidden)]
pub mod peer {
    tonic::include_proto!("zset.peer.v1");
}

/// The encoded `FileDescriptorSet` of the schema, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// Where a server listens unless told otherwise.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:50051";

/// The largest request message that a server accepts.
pub const MAX_REQUEST_BYTES: usize = 16 << 20;

/// The largest reply message: what stock gRPC clients accept.
pub const MAX_REPLY_BYTES: usize = 4 << 20;

/// The header that makes a write safe to retry.
pub const IDEMPOTENCY_HEADER: &str = "idempotency-key";

/// The longest idempotency key.
pub const MAX_IDEMPOTENCY_KEY_BYTES: usize = 256;

/// For how long, at the least, a server remembers an idempotency key. It is part of what a log means.
pub const IDEMPOTENCY_WINDOW: std::time::Duration = std::time::Duration::from_secs(5 * 60);

/// The header whose value `stale` lets a node read what it has.
pub const CONSISTENCY_HEADER: &str = "zset-consistency";

/// The longest key.
pub const MAX_KEY_BYTES: usize = 64 << 10;

/// The longest member.
pub const MAX_MEMBER_BYTES: usize = 1 << 20;

/// The end of the year 9999, where the schema's times stop, in Unix milliseconds.
pub const LAST_MOMENT: i64 = 253_402_300_799_999;
