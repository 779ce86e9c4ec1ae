//! Puts all writes into one order: gather a group, log it, apply it, reply.

mod batch;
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
    batch::Batch,
    disk::{DiskLog, load_backup},
    format::snapshot::SnapshotWriter,
    sequencer::Sequencer,
    watchers::Changes,
    writer::Writer,
};
