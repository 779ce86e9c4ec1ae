//! The log on disk, and the snapshots that keep it short.
//!
//! Invariants:
//! - A snapshot at entry n is begun only once a log file for the entries from n + 1 is durable.
//! - Files are deleted only once the snapshot that replaces them is durable.
//! - After a failed write or sync of the log, nothing more is written to it.

mod device;
mod directory;
mod recovery;
mod repair;
mod segment;
mod snapshots;
mod space;

use std::{
    io,
    path::Path,
    sync::{Arc, atomic::Ordering::Relaxed},
    thread::JoinHandle,
    time::{Duration, Instant},
};

use anyhow::bail;
use zset_proto::v1::DiskInfo;

pub(crate) use self::segment::{AppendError, Syncer};
pub use self::{
    device::{Device, RealDevice, Space},
    repair::repair,
};
use self::{
    directory::Directory, recovery::Recovered, segment::Segment, snapshots::Pace, space::Room,
};
use super::format::{
    header::{FileKind, LogState, random_id},
    snapshot::{self, SnapshotWriter},
};
use crate::{
    config::{DiskConfig, Fsync},
    store::Store,
};

const SNAPSHOT_RETRY_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct DiskLog {
    directory: Arc<Directory>,
    config: DiskConfig,
    store: Store,
    lineage: u64,
    segment: Segment,
    /// The size of the newest snapshot.
    snapshot_bytes: u64,
    /// What replaying the log would take: its size, and more for long commands.
    debt_bytes: u64,
    running: Option<RunningSnapshot>,
    next_snapshot: Instant,
    room: Room,
}

struct RunningSnapshot {
    thread: JoinHandle<io::Result<u64>>,
    pace: Arc<Pace>,
    /// The debt that it will pay off.
    debt_bytes: u64,
}

/// Fills `store` from a backup.
pub(crate) fn load_backup(path: &Path, store: &Store) -> anyhow::Result<()> {
    snapshot::load(recovery::reader(path)?, store).map(drop).map_err(|fault| {
        recovery::explain(path, fault, "Nothing was restored. Use another backup.")
    })
}

impl DiskLog {
    /// Fills `store` from the directory, or a new directory from `backup`.
    pub fn open(config: DiskConfig, backup: Option<&Path>, store: Store) -> anyhow::Result<Self> {
        directory::create_private(&config.directory, &*config.device)?;
        let directory = Directory::lock(&config.directory, Arc::clone(&config.device))?;
        let syncs_each = config.fsync == Fsync::Always;
        let is_new = directory.list(FileKind::Log)?.is_empty()
            && directory.list(FileKind::Snapshot)?.is_empty();

        let Recovered { lineage, segment, snapshot_bytes, log_bytes } = match backup {
            Some(_) if !is_new => bail!(
                "{} already holds data, which --restore never replaces. Start without --restore \
                 to use that data, or choose an empty --data-dir.",
                directory.path.display()
            ),
            Some(backup) => {
                load_backup(backup, &store)?;
                // Half a restore would be taken for data, and bar the next try.
                snapshots::found(&directory, &store, 1, syncs_each)
                    .inspect_err(|_| _ = directory.remove_before(2))?
            }
            None if is_new => {
                let lineage = random_id();
                let draft = Segment::draft(&directory, lineage, 1, syncs_each)?;
                let segment = Segment::publish(&directory, draft)?;
                Recovered { lineage, segment, snapshot_bytes: 0, log_bytes: 0 }
            }
            None => recovery::recover(&directory, &store, syncs_each)?,
        };
        Ok(Self {
            directory: Arc::new(directory),
            room: Room::new(config.min_free_bytes),
            config,
            store,
            lineage,
            segment,
            snapshot_bytes,
            debt_bytes: log_bytes,
            running: None,
            next_snapshot: Instant::now(),
        })
    }

    /// Takes a frame's buffer with the next entry. `work` is what its long commands add to replay.
    pub fn append(&mut self, mut buffer: Vec<u8>, work_bytes: u64) -> Result<(), AppendError> {
        self.segment.append(&mut buffer, self.room.step_bytes())?;
        self.room.note_logged(buffer.len() as u64);
        self.debt_bytes += buffer.len() as u64 + work_bytes;
        Ok(())
    }

    /// For syncing from another thread, if there is anything to sync.
    pub fn unsynced(&self) -> Option<Arc<Syncer>> {
        self.segment.syncer.is_behind().then(|| Arc::clone(&self.segment.syncer))
    }

    pub fn info(&self) -> DiskInfo {
        DiskInfo {
            fsync: Some(format!("{:?}", self.config.fsync).to_lowercase()),
            last_entry: Some(self.segment.last_index() as i64),
            log_bytes: Some(self.debt_bytes as i64),
            snapshot_bytes: Some(self.snapshot_bytes as i64),
            snapshot_running: Some(self.running.is_some()),
            snapshot_failing: Some(self.next_snapshot > Instant::now()),
            short_of_space: Some(self.room.is_short()),
        }
    }

    /// Whether [`Self::maintain`] has anything to do. It does not touch the disk.
    pub fn needs_maintenance(&self) -> bool {
        self.room.needs_check()
            || match &self.running {
                Some(running) => running.thread.is_finished(),
                None => self.wants_snapshot(),
            }
    }

    /// Watches the free space, and starts and ends snapshots. Call between entries. An error means
    /// that the log has failed.
    pub fn maintain(&mut self) -> io::Result<()> {
        if let Some(finished) = self.running.take_if(|running| running.thread.is_finished()) {
            self.end_snapshot(finished);
        }
        // A snapshot under way is filling the room that was kept for it.
        let written = self.running.as_ref().map_or(0, |running| running.pace.written.load(Relaxed));
        self.room.check(&self.directory, self.store.stored_bytes().saturating_sub(written));
        match &self.running {
            Some(running) => {
                let is_falling_behind = self.debt_bytes - running.debt_bytes > self.debt_limit();
                running.pace.hurry.store(is_falling_behind || self.room.is_tight(), Relaxed);
            }
            None if self.wants_snapshot() => {
                if let Some(snapshot) = self.begin_snapshot()? {
                    let (directory, pace) = (Arc::clone(&self.directory), Arc::<Pace>::default());
                    let steered = Arc::clone(&pace);
                    let thread =
                        std::thread::spawn(move || snapshots::save(&directory, snapshot, &steered));
                    self.running =
                        Some(RunningSnapshot { thread, pace, debt_bytes: self.debt_bytes });
                }
            }
            None => {}
        }
        Ok(())
    }

    /// Seals the log, and leaves a snapshot if there is room for one.
    pub fn close(mut self) -> io::Result<()> {
        self.abandon_snapshot();
        let has_entries = !self.segment.is_empty() || self.directory.list(FileKind::Log)?.len() > 1;
        let snapshot = if has_entries { self.begin_snapshot()? } else { None };
        self.segment.seal(LogState::Closed)?;
        if let Some(Err(error)) =
            snapshot.map(|it| snapshots::save(&self.directory, it, &Pace::hurried()))
        {
            tracing::warn!(%error, "left no snapshot; the log holds everything");
        }
        Ok(())
    }

    fn debt_limit(&self) -> u64 {
        self.store.stored_bytes().max(self.config.snapshot_after_bytes)
    }

    fn wants_snapshot(&self) -> bool {
        let data = self.store.stored_bytes();
        let reclaimable = (self.snapshot_bytes + self.debt_bytes).saturating_sub(data);
        let is_due = self.debt_bytes > self.debt_limit()
            || reclaimable > self.debt_limit().saturating_mul(2)
            || self.room.calls_for_snapshot(reclaimable);
        is_due
            && self.debt_bytes > 0
            && self.room.fits(data)
            && Instant::now() >= self.next_snapshot
    }

    /// Moves on to a new log file and captures the state between the two. Gives `None` if the file
    /// cannot be prepared, which leaves the log as it was.
    fn begin_snapshot(&mut self) -> io::Result<Option<SnapshotWriter>> {
        let last = self.segment.last_index();
        if !self.segment.is_empty() {
            let syncs_each = self.config.fsync == Fsync::Always;
            let draft = match Segment::draft(&self.directory, self.lineage, last + 1, syncs_each) {
                Ok(draft) => draft,
                Err(error) => {
                    self.postpone_snapshot(&error);
                    return Ok(None);
                }
            };
            self.segment.sync_if_behind()?;
            let next = Segment::publish(&self.directory, draft)?;
            std::mem::replace(&mut self.segment, next).seal(LogState::Continued)?;
        }
        Ok(Some(SnapshotWriter::new(self.store.capture(), self.lineage, last)))
    }

    fn end_snapshot(&mut self, snapshot: RunningSnapshot) {
        match snapshot.thread.join().unwrap_or_else(|_| Err(io::Error::other("it panicked"))) {
            Ok(bytes) => {
                self.snapshot_bytes = bytes;
                self.debt_bytes -= snapshot.debt_bytes;
            }
            Err(_) if snapshot.pace.abandon.load(Relaxed) => {}
            Err(error) => self.postpone_snapshot(&error),
        }
    }

    fn abandon_snapshot(&mut self) {
        if let Some(running) = self.running.take() {
            running.pace.abandon.store(true, Relaxed);
            self.end_snapshot(running);
        }
    }

    fn postpone_snapshot(&mut self, error: &io::Error) {
        tracing::error!(%error, "a snapshot failed; the log keeps everything meanwhile");
        self.next_snapshot = Instant::now() + SNAPSHOT_RETRY_INTERVAL;
    }
}

impl Drop for DiskLog {
    /// The directory's lock must not outlive the server in a snapshot's thread.
    fn drop(&mut self) {
        self.abandon_snapshot();
    }
}
