//! openraft's log and state machine, on our files and our store.

mod disk_thread;
mod log_store;
mod machine;
mod snapshots;
#[cfg(test)]
mod tests;

use std::{path::Path, sync::Arc};

pub(crate) use self::machine::Machine;
pub(super) use self::{log_store::LogStore, machine::Parked, snapshots::Snapshots};
use super::types::{SnapshotMeta, Wired};
use crate::{
    config::DiskConfig,
    log::{ReplicaLog, Sequencer},
};

pub(super) fn open(
    disk: &DiskConfig,
    backup: Option<&Path>,
    sequencer: Sequencer,
) -> anyhow::Result<(LogStore, Machine)> {
    let (log, meta) = ReplicaLog::open(disk, backup, &sequencer.store)?;
    let meta = SnapshotMeta::from_wire(meta)?;
    let snapshots = Arc::new(Snapshots::new(Arc::clone(&log.files), meta.clone()));
    Ok((LogStore::new(log, meta.last_log_id)?, Machine::new(sequencer, snapshots, meta)))
}
