//! openraft's types, and their forms on the wire and on disk, which are our own.
//!
//! openraft counts entries from 0 and our files from 1. So an entry's index in a file is the number
//! of entries up to it.

use std::{fmt, fs::File, io};

use openraft::{EntryPayload, impls::leader_id_std::LeaderId, type_config::alias};
use prost::{Message, bytes::Bytes};
use zset_proto::peer as wire;

use super::storage::Machine;
use crate::log::Record;

openraft::declare_raft_types!(
    pub(crate) Types:
        D = Payload,
        R = (),
        Node = Node,
        LeaderId = LeaderId<u64, NodeId>,
);

pub(super) type NodeId = u64;
pub(super) type Node = wire::Node;
pub(super) type Raft = openraft::Raft<Types, Machine>;
pub(super) type Entry = alias::EntryOf<Types>;
pub(super) type LogId = alias::LogIdOf<Types>;
pub(super) type Vote = alias::VoteOf<Types>;
pub(super) type Membership = alias::MembershipOf<Types>;
pub(super) type StoredMembership = alias::StoredMembershipOf<Types>;
pub(super) type SnapshotMeta = alias::SnapshotMetaOf<Types>;
/// A snapshot that is just built comes without its file, as openraft has no use for it.
pub(super) type SnapshotFile = Option<File>;
pub(super) type Snapshot = alias::SnapshotOf<Types, SnapshotFile>;

#[derive(Clone)]
pub(crate) struct Leader {
    pub id: NodeId,
    pub node: Node,
}

impl PartialEq for Leader {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.node.address == other.node.address
    }
}

/// A group of writes, as a single server logs it.
#[derive(Clone)]
pub(crate) struct Payload(pub Bytes);

impl fmt::Display for Payload {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} bytes", self.0.len())
    }
}

/// Users' data stays out of the server's log.
impl fmt::Debug for Payload {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// The payload that changes the members. Its field is one that a group of writes never has.
#[derive(Message)]
struct MembershipPayload {
    #[prost(message, required, tag = 8)]
    membership: wire::Membership,
}

/// The first byte of a [`MembershipPayload`].
const MEMBERSHIP_KEY: u8 = 8 << 3 | 2;

/// Something that has a form in `peer.proto`.
pub(super) trait Wired: Sized {
    type Wire;
    fn to_wire(&self) -> Self::Wire;
    fn from_wire(wire: Self::Wire) -> io::Result<Self>;
}

impl<T: Wired> Wired for Option<T> {
    type Wire = Option<T::Wire>;

    fn to_wire(&self) -> Self::Wire {
        self.as_ref().map(T::to_wire)
    }

    fn from_wire(wire: Self::Wire) -> io::Result<Self> {
        wire.map(T::from_wire).transpose()
    }
}

pub(super) fn required<T: Wired>(wire: Option<T::Wire>) -> io::Result<T> {
    T::from_wire(wire.ok_or_else(|| io::Error::other("a peer's message lacks a field"))?)
}

impl Wired for LogId {
    type Wire = wire::LogId;

    fn to_wire(&self) -> wire::LogId {
        wire::LogId { term: self.leader_id.term, index: self.index }
    }

    fn from_wire(wire: wire::LogId) -> io::Result<Self> {
        Ok(Self::new_term_index(wire.term, wire.index))
    }
}

impl Wired for Vote {
    type Wire = wire::Vote;

    fn to_wire(&self) -> wire::Vote {
        let LeaderId { term, voted_for } = self.leader_id;
        wire::Vote { term, node_id: voted_for, is_elected: self.committed }
    }

    fn from_wire(wire::Vote { term, node_id, is_elected }: wire::Vote) -> io::Result<Self> {
        Ok(Self { leader_id: LeaderId { term, voted_for: node_id }, committed: is_elected })
    }
}

impl Wired for Membership {
    type Wire = wire::Membership;

    fn to_wire(&self) -> wire::Membership {
        let voters = self.get_joint_config().iter();
        wire::Membership {
            voters: voters.map(|ids| wire::Voters { ids: ids.iter().copied().collect() }).collect(),
            nodes: self.nodes().map(|(id, node)| (*id, node.clone())).collect(),
        }
    }

    fn from_wire(wire: wire::Membership) -> io::Result<Self> {
        let voters = wire.voters.into_iter().map(|voters| voters.ids.into_iter().collect());
        Self::new(voters.collect(), wire.nodes).map_err(io::Error::other)
    }
}

impl Wired for SnapshotMeta {
    type Wire = wire::SnapshotMeta;

    fn to_wire(&self) -> wire::SnapshotMeta {
        wire::SnapshotMeta {
            last: self.last_log_id.to_wire(),
            membership_entry: self.last_membership.log_id().to_wire(),
            membership: Some(self.last_membership.membership().to_wire()),
        }
    }

    fn from_wire(wire: wire::SnapshotMeta) -> io::Result<Self> {
        let membership = Membership::from_wire(wire.membership.unwrap_or_default())?;
        let last_membership =
            StoredMembership::new(Wired::from_wire(wire.membership_entry)?, membership);
        Ok(Self { last_log_id: Wired::from_wire(wire.last)?, last_membership })
    }
}

impl Wired for Entry {
    type Wire = wire::Entry;

    fn to_wire(&self) -> wire::Entry {
        wire::Entry { id: Some(self.log_id.to_wire()), payload: payload_of(self) }
    }

    fn from_wire(wire::Entry { id, payload }: wire::Entry) -> io::Result<Self> {
        let payload = match payload.first() {
            None => EntryPayload::Blank,
            Some(&MEMBERSHIP_KEY) => EntryPayload::Membership(Membership::from_wire(
                MembershipPayload::decode(payload)?.membership,
            )?),
            Some(_) => EntryPayload::Normal(Payload(payload)),
        };
        Ok(Self { log_id: required(id)?, payload })
    }
}

pub(super) fn payload_of(entry: &Entry) -> Bytes {
    match &entry.payload {
        EntryPayload::Blank => Bytes::new(),
        EntryPayload::Normal(Payload(bytes)) => bytes.clone(),
        EntryPayload::Membership(membership) => {
            MembershipPayload { membership: membership.to_wire() }.encode_to_vec().into()
        }
    }
}

pub(super) fn to_record(entry: &Entry) -> Record {
    let wire::LogId { term, index } = entry.log_id.to_wire();
    Record { index: index + 1, term, payload: payload_of(entry) }
}

pub(super) fn from_record(Record { index, term, payload }: Record) -> io::Result<Entry> {
    Entry::from_wire(wire::Entry { id: Some(wire::LogId { term, index: index - 1 }), payload })
}
