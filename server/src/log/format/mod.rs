//! The bytes of the data directory's files. docs/durability.md describes them; whatever a release has
//! written, every later one must read.

pub(crate) mod entry;
pub(crate) mod frame;
pub(crate) mod header;
pub(crate) mod member;
pub(crate) mod snapshot;

use std::io;

/// Why a file cannot be used.
#[derive(Debug)]
pub(crate) enum Fault {
    Damaged {
        offset: u64,
        what: String,
    },
    /// Written by a later release.
    Newer(String),
    Io(io::Error),
}

impl Fault {
    pub fn damaged(offset: u64, what: impl ToString) -> Self {
        Self::Damaged { offset, what: what.to_string() }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Appends the checksum of `bytes` to them.
fn seal(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// The bytes before the checksum, if it is right.
fn unseal(bytes: &[u8]) -> Option<&[u8]> {
    let (fields, checksum) = bytes.split_last_chunk()?;
    (crc32fast::hash(fields) == u32::from_le_bytes(*checksum)).then_some(fields)
}
