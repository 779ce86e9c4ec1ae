//! A single server's log. Every entry in it is applied, and a snapshot at entry n is begun only once
//! a log file for the entries from n + 1 is durable.

use std::{io, path::Path, sync::Arc, thread::JoinHandle};

use anyhow::ensure;
use zset_proto::v1::DiskInfo;

use super::{
    directory::Directory,
    opening,
    recovery::replaying,
    segment::{AppendError, Segment, Syncer},
    snapshots::{self, Pace},
    upkeep::Upkeep,
};
use crate::{
    config::{DiskConfig, Fsync},
    log::format::{
        header::{FileKind, LogState},
        snapshot::SnapshotWriter,
    },
    store::Store,
};

pub(crate) struct DiskLog {
    directory: Arc<Directory>,
    store: Store,
    lineage: u64,
    segment: Segment,
    upkeep: Upkeep,
    snapshot_thread: Option<JoinHandle<io::Result<u64>>>,
}

impl DiskLog {
    /// Fills `store` from the directory, or a new directory from `backup`.
    pub fn open(config: DiskConfig, backup: Option<&Path>, store: Store) -> anyhow::Result<Self> {
        let directory = opening::lock(&config)?;
        ensure!(
            !directory.is_member(),
            "{0} belongs to a node of a cluster: start it with --node-id and --cluster. If the \
             cluster is gone for good, `zset-server repair --leave-cluster --data-dir {0}` makes it \
             a single server's.",
            directory.path.display()
        );
        let syncs_each = config.fsync == Fsync::Always;
        let found = opening::open(&directory, backup, &store, syncs_each, &mut replaying(&store))?;
        Ok(Self {
            directory: Arc::new(directory),
            upkeep: Upkeep::new(&config, store.clone(), found.snapshot_bytes(), found.log_bytes),
            store,
            lineage: found.lineage,
            segment: found.segment,
            snapshot_thread: None,
        })
    }

    /// Takes a frame's buffer with the next entry. `work` is what its long commands add to replay.
    pub fn append(&mut self, mut buffer: Vec<u8>, work_bytes: u64) -> Result<(), AppendError> {
        self.segment.append(&mut buffer, 0, self.upkeep.room.step_bytes())?;
        self.upkeep.note_logged(buffer.len() as u64, work_bytes);
        Ok(())
    }

    /// For syncing from another thread, if there is anything to sync.
    pub fn unsynced(&self) -> Option<Arc<Syncer>> {
        self.segment.syncer.is_behind().then(|| Arc::clone(&self.segment.syncer))
    }

    pub fn info(&self) -> DiskInfo {
        self.upkeep.info(self.segment.last_index())
    }

    /// Whether [`Self::maintain`] has anything to do. It does not touch the disk.
    pub fn needs_maintenance(&self) -> bool {
        self.upkeep.room.needs_check()
            || self.snapshot_thread.as_ref().is_some_and(JoinHandle::is_finished)
            || self.upkeep.wants_snapshot()
    }

    /// Watches the free space, and starts and ends snapshots. Call between entries. An error means
    /// that the log has failed.
    pub fn maintain(&mut self) -> io::Result<()> {
        if self.snapshot_thread.as_ref().is_some_and(JoinHandle::is_finished) {
            self.join_snapshot();
        }
        self.upkeep.check(&self.directory);
        if self.upkeep.wants_snapshot()
            && let Some(snapshot) = self.begin_snapshot()?
        {
            let (directory, pace) =
                (Arc::clone(&self.directory), self.upkeep.begin_snapshot(Pace::default()));
            self.snapshot_thread =
                Some(std::thread::spawn(move || save(&directory, snapshot, &pace)));
        }
        Ok(())
    }

    /// Seals the log, and leaves a snapshot if there is room for one.
    pub fn close(mut self) -> io::Result<()> {
        self.upkeep.abandon_snapshot();
        self.join_snapshot();
        let has_entries = !self.segment.is_empty() || self.directory.list(FileKind::Log)?.len() > 1;
        let snapshot = if has_entries { self.begin_snapshot()? } else { None };
        self.segment.seal(LogState::Closed)?;
        if let Some(Err(error)) = snapshot.map(|it| save(&self.directory, it, &Pace::hurried())) {
            tracing::warn!(%error, "left no snapshot; the log holds everything");
        }
        Ok(())
    }

    /// Moves on to a new log file and captures the state between the two. Gives `None` if the file
    /// cannot be prepared, which leaves the log as it was.
    fn begin_snapshot(&mut self) -> io::Result<Option<SnapshotWriter>> {
        if !self.segment.is_empty() {
            match self.segment.draft_next(&self.directory) {
                Ok(draft) => self.segment.continue_in(&self.directory, draft)?,
                Err(error) => {
                    self.upkeep.postpone_snapshot(&error);
                    return Ok(None);
                }
            }
        }
        Ok(Some(SnapshotWriter::new(self.store.capture(), self.lineage, self.segment.last_index())))
    }

    fn join_snapshot(&mut self) {
        if let Some(thread) = self.snapshot_thread.take() {
            let result = thread.join().unwrap_or_else(|_| Err(io::Error::other("it panicked")));
            self.upkeep.end_snapshot(&result);
        }
    }
}

/// Writes a snapshot, deletes the files that it replaces, and returns its size.
fn save(directory: &Directory, snapshot: SnapshotWriter, pace: &Pace) -> io::Result<u64> {
    let index = snapshot.index();
    let bytes = snapshots::save(directory, snapshot, pace)?;
    directory.remove_before(index)?;
    Ok(bytes)
}

impl Drop for DiskLog {
    /// The directory's lock must not outlive the server in a snapshot's thread.
    fn drop(&mut self) {
        self.upkeep.abandon_snapshot();
        self.join_snapshot();
    }
}
