//! Puts all writes into one order: gather a group, log it, apply it, reply.

mod applying;
mod batch;
mod disk;
mod format;
mod group;
mod journal;
mod queue;
mod sequencer;
mod waiters;
mod watchers;
mod writer;

pub(crate) use self::{
    batch::Batch,
    disk::{DiskLog, Record, ReplicaFiles, ReplicaLog, load_backup},
    format::{entry::TOKEN_RULES, header::random_id, member::Member, snapshot::SnapshotWriter},
    group::Group,
    journal::{InMemory, Journal, OnDisk},
    sequencer::Sequencer,
    watchers::Changes,
    writer::write,
};
pub use self::{
    disk::{Device, RealDevice, RepairOptions, Space, repair},
    format::entry::RULES_VERSION,
};
