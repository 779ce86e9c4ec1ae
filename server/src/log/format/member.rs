//! The file that makes a data directory part of a cluster.

use prost::Message;
use zset_proto::peer::{LogId, Vote};

use super::{Fault, seal, unseal};

const MAGIC: &[u8] = b"zset.mem";
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Member {
    #[prost(uint64, tag = 1)]
    pub node_id: u64,
    #[prost(fixed64, tag = 2)]
    pub cluster_id: u64,
    /// That of the log which it belongs to.
    #[prost(fixed64, tag = 3)]
    pub lineage: u64,
    #[prost(message, optional, tag = 4)]
    pub vote: Option<Vote>,
    /// May lag. It tells how much of the log a start can apply without a leader.
    #[prost(message, optional, tag = 5)]
    pub committed: Option<LogId>,
}

impl Member {
    pub fn to_bytes(&self) -> Vec<u8> {
        seal([MAGIC, &FORMAT_VERSION.to_le_bytes(), &self.encode_to_vec()].concat())
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Fault> {
        let (version, message) = unseal(bytes)
            .and_then(|fields| fields.strip_prefix(MAGIC)?.split_first_chunk())
            .ok_or(Fault::damaged(0, "its checksum is wrong"))?;
        match u32::from_le_bytes(*version) {
            FORMAT_VERSION => Self::decode(message).map_err(|error| Fault::damaged(0, error)),
            other => {
                Err(Fault::Newer(format!("format {other}; this server reads {FORMAT_VERSION}")))
            }
        }
    }
}
