//! The fixed bounds on requests and replies. docs/limits.md lists them for users.

pub use zset_proto::{MAX_KEY_BYTES, MAX_MEMBER_BYTES};

pub const MAX_KEYS_A_COMMAND: usize = 100_000;
pub const MAX_COMMANDS_A_TRANSACTION: usize = 100_000;
/// Members that the unions, stores, sums and scans of one transaction go through: seconds of work,
/// for which all other writes wait. It is judged in applying, so it is part of what a log means.
pub const MAX_WORK_A_TRANSACTION: usize = 30_000_000;
/// How often one union, intersection or difference may name keys again, once its work passes that
/// of a transaction. It too is judged in applying.
pub const MAX_REPEATED_KEYS: usize = 16;
pub const MAX_PATTERN_BYTES: usize = 1024;
/// For a negative count, which no set's size bounds.
pub const MAX_RANDOM_PICKS: usize = 100_000_000;

/// Leaves room for the envelope of a pipeline. Commands judge it as they apply, so changing it
/// changes what a log means.
pub const MAX_UNSTREAMED_REPLY_BYTES: usize = zset_proto::MAX_REPLY_BYTES - 1024;
/// A chunk is sent once it reaches this size.
pub const CHUNK_BYTES: usize = 64 << 10;

/// In one request message, those of its transactions included.
pub const MAX_COMMANDS_A_MESSAGE: usize = 200_000;
/// Entries, members, keys and other fields in one request message. A few bytes on the wire can
/// take a hundred in memory, so the size of a message is no bound.
pub const MAX_ITEMS_A_MESSAGE: usize = 2_000_000;
pub const MAX_CALLS_A_CONNECTION: u32 = 4096;
pub const MAX_HEADER_BYTES: u32 = 16 << 10;
