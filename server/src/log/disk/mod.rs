//! The data directory: the log, and the snapshots that keep it short.
//!
//! Invariants:
//! - Files are deleted only once the snapshot that replaces them is durable.
//! - After a failed write or sync of the log, nothing more is written to it.

mod catalog;
mod device;
mod directory;
mod opening;
mod recovery;
mod repair;
mod replica;
mod replica_files;
mod segment;
mod single;
mod snapshots;
mod space;
mod upkeep;

pub(crate) use self::{
    catalog::Record, opening::load_backup, replica::ReplicaLog, replica_files::ReplicaFiles,
    single::DiskLog,
};
pub use self::{
    device::{Device, RealDevice, Space},
    repair::{RepairOptions, repair},
};
pub(super) use self::{opening::load_snapshot, recovery::explain, segment::AppendError};
