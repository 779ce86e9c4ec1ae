//! Snapshots, which are backups too: frames of protobuf chunks, the last of them marked.

mod loader;
mod writer;

use prost::Message;
use zset_proto::peer::SnapshotMeta;

pub(crate) use self::{
    loader::{Loader, Shortfall, load},
    writer::SnapshotWriter,
};

#[derive(Message)]
struct Chunk {
    #[prost(message, repeated, tag = 1)]
    parts: Vec<Part>,
    #[prost(bool, tag = 2)]
    is_last: bool,
    /// For each remembered write: its token's id and fingerprint, then its `Reply`.
    #[prost(bytes, repeated, tag = 3)]
    receipts: Vec<Vec<u8>>,
    #[prost(message, repeated, tag = 4)]
    receipt_deadlines: Vec<ReceiptDeadline>,
    /// In the last chunk that a cluster's node writes for itself.
    #[prost(message, optional, tag = 5)]
    meta: Option<SnapshotMeta>,
}

#[derive(Message)]
struct ReceiptDeadline {
    #[prost(bytes, tag = 1)]
    id: Vec<u8>,
    #[prost(int64, tag = 2)]
    deadline: i64,
}

/// A run of one key's entries, in order. Each part names its key, so that a repair can use it
/// without the one before.
#[derive(Message)]
struct Part {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(bool, tag = 2)]
    is_set: bool,
    #[prost(int64, optional, tag = 3)]
    deadline: Option<i64>,
    /// All members, joined.
    #[prost(bytes, tag = 4)]
    members: Vec<u8>,
    #[prost(uint32, repeated, tag = 5)]
    member_lengths: Vec<u32>,
    /// Empty for the members of a set.
    #[prost(double, repeated, tag = 6)]
    scores: Vec<f64>,
    /// How many entries the column has in all its parts.
    #[prost(uint64, tag = 7)]
    total: u64,
    /// Unset for the members themselves; otherwise the number of a [`Note`], whose values these
    /// scores are.
    #[prost(uint32, optional, tag = 8)]
    note: Option<u32>,
}

impl Part {
    fn has_scores(&self) -> bool {
        !self.is_set || self.note.is_some()
    }
}
