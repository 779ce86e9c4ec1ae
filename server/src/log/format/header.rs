//! The start of every file. Later formats keep its size, and the places of the magic, the format
//! version and the checksum, so that a newer file can be told from a damaged one.

use std::io::Read;

use prost::bytes::{Buf, BufMut};

use super::{Fault, seal, unseal};

pub(crate) const HEADER_BYTES: usize = 64;
const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FileKind {
    Log,
    Snapshot,
}

impl FileKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Log => "log",
            Self::Snapshot => "snapshot",
        }
    }

    fn magic(self) -> &'static [u8; 8] {
        match self {
            Self::Log => b"zset.log",
            Self::Snapshot => b"zset.snp",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub(crate) enum LogState {
    /// Its end may be torn.
    #[default]
    Open = 0,
    /// Sealed, and another file follows.
    Continued = 1,
    /// Sealed by a clean shutdown.
    Closed = 2,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Header {
    /// Random, and the same in all files of a directory.
    pub lineage: u64,
    /// Random, and at the start of each of this file's frames, so that no member can pose as one.
    pub marker: u64,
    /// A log's first entry, or the last entry that a snapshot includes.
    pub index: u64,

    // The rest is for logs.
    pub state: LogState,
    /// Whether each entry is synced before the next is written.
    pub syncs_each: bool,
    /// The file is known to be this long on disk. A sealed file's frames end exactly here.
    pub len: u64,
    /// Entries up to this one are known to be on disk.
    pub synced: u64,
}

/// Never 0, which is what unwritten space reads as.
pub(crate) fn random_id() -> u64 {
    use std::hash::{BuildHasher, RandomState};
    RandomState::new().hash_one(0).max(1)
}

impl Header {
    pub fn new(lineage: u64, index: u64) -> Self {
        Self { lineage, index, marker: random_id(), ..Self::default() }
    }

    pub fn encode(&self, kind: FileKind) -> Vec<u8> {
        let mut bytes = kind.magic().to_vec();
        bytes.put_u32_le(FORMAT_VERSION);
        bytes.extend([self.state as u8, self.syncs_each.into(), 0, 0]);
        for field in [self.lineage, self.marker, self.index, self.len, self.synced] {
            bytes.put_u64_le(field);
        }
        bytes.put_u32_le(0);
        seal(bytes)
    }

    pub fn read(file: impl Read, kind: FileKind) -> Result<Self, Fault> {
        let mut bytes = Vec::new();
        file.take(HEADER_BYTES as u64).read_to_end(&mut bytes)?;
        if bytes.len() < HEADER_BYTES {
            return Err(Fault::damaged(bytes.len() as u64, "the file ends inside its header"));
        }
        if !bytes.starts_with(kind.magic()) {
            return Err(Fault::damaged(0, format!("it does not start as a zset {}", kind.name())));
        }
        let fields = unseal(&bytes).ok_or(Fault::damaged(0, "the header's checksum is wrong"))?;
        let mut fields = &fields[kind.magic().len()..];
        let version = fields.get_u32_le();
        if version != FORMAT_VERSION {
            return Err(Fault::Newer(format!(
                "format {version}; this server reads {FORMAT_VERSION}"
            )));
        }
        let [state, syncs_each, ..] = fields.get_u32_le().to_le_bytes();
        let state = [LogState::Open, LogState::Continued, LogState::Closed]
            .into_iter()
            .find(|known| *known as u8 == state)
            .ok_or(Fault::damaged(0, "the header's state is unknown"))?;
        let [lineage, marker, index, len, synced] = [(); 5].map(|()| fields.get_u64_le());
        if i64::try_from(index.max(synced)).is_err() {
            return Err(Fault::damaged(0, "the header's index is out of range"));
        }
        Ok(Self { lineage, marker, index, state, syncs_each: syncs_each != 0, len, synced })
    }
}
