//! A replica's snapshots: which is the newest, and making the next.

use std::{io, ops::RangeInclusive, sync::Arc};

use openraft::{LogIdOptionExt, RaftSnapshotBuilder};
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use crate::{
    cluster::types::{Snapshot, SnapshotFile, SnapshotMeta, Types, Wired},
    log::{ReplicaFiles, SnapshotWriter},
    store::Capture,
};

pub(crate) struct Snapshots {
    pub files: Arc<ReplicaFiles>,
    /// The newest, and the index of the one before. Its file stays while this is locked.
    kept: Mutex<(SnapshotMeta, u64)>,
    saving: Mutex<()>,
}

impl Snapshots {
    pub(super) fn new(files: Arc<ReplicaFiles>, newest: SnapshotMeta) -> Self {
        Self { files, kept: Mutex::new((newest, 0)), saving: Mutex::new(()) }
    }

    /// The indexes of the last but one and of the last.
    pub fn last_two(&self) -> RangeInclusive<u64> {
        let (newest, previous) = &*self.kept.lock();
        *previous..=newest.last_log_id.next_index()
    }

    pub(super) fn save(
        &self,
        capture: Capture,
        meta: SnapshotMeta,
        is_urgent: bool,
    ) -> io::Result<()> {
        let _alone = self.saving.lock();
        let (index, newest) = (meta.last_log_id.next_index(), *self.last_two().end());
        if index <= newest {
            return Ok(());
        }
        let writer =
            SnapshotWriter::new(capture, self.files.lineage, index).with_meta(meta.to_wire());
        self.files.save_snapshot(writer, is_urgent)?;
        *self.kept.lock() = (meta, newest);
        self.files.remove_snapshots_below(index)
    }

    pub(super) fn open_newest(&self) -> io::Result<Option<Snapshot>> {
        let (meta, _) = &*self.kept.lock();
        let Some(last) = meta.last_log_id else { return Ok(None) };
        let snapshot = Some(self.files.open_snapshot(last.index + 1)?);
        Ok(Some(Snapshot { meta: meta.clone(), snapshot }))
    }
}

pub(crate) struct Builder {
    snapshots: Arc<Snapshots>,
    state: Option<(Capture, SnapshotMeta)>,
}

impl Builder {
    pub(super) fn new(snapshots: &Arc<Snapshots>, capture: Capture, meta: SnapshotMeta) -> Self {
        Self { snapshots: Arc::clone(snapshots), state: Some((capture, meta)) }
    }
}

impl RaftSnapshotBuilder<Types> for Builder {
    type SnapshotData = SnapshotFile;

    /// An error would stop the node. After a failure, which is logged and tried again, openraft
    /// gets the snapshot that it already knows.
    async fn build_snapshot(&mut self) -> io::Result<Snapshot> {
        if let Some((capture, meta)) = self.state.take() {
            let snapshots = Arc::clone(&self.snapshots);
            _ = spawn_blocking(move || snapshots.save(capture, meta, false)).await?;
        }
        Ok(Snapshot { meta: self.snapshots.kept.lock().0.clone(), snapshot: None })
    }
}
