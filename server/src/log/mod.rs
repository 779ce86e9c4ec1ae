//! Puts all writes into one order: gather a group, log it, apply it, reply.

mod disk;
mod format;
mod group;
mod queue;
mod sequencer;
mod waiters;
mod watchers;
mod writer;

pub use self::disk::{Device, RealDevice, Space, repair};
pub(crate) use self::{
    disk::{DiskLog, load_backup},
    format::snapshot::SnapshotWriter,
    group::Batch,
    sequencer::Sequencer,
    watchers::Changes,
    writer::Writer,
};
