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

use std::{
    io,
    path::Path,
    sync::{Arc, atomic::Ordering::Relaxed},
    thread::JoinHandle,
    time::{Duration, Instant},
};

use anyhow::bail;

pub(crate) use self::segment::{AppendError, Syncer};
pub use self::{
    device::{Device, RealDevice, Space},
    repair::repair,
};
use self::{directory::Directory, recovery::Recovered, segment::Segment, snapshots::Pace};
use super::format::{
    header::{FileKind, LogState, random_id},
    snapshot::{self, SnapshotWriter},
};
use crate::{
    config::{DiskConfig, Fsync},
    store::Store,
};

const MAX_DEFAULT_FREE_BYTES: u64 = 128 << 20;
const SPACE_CHECK_INTERVAL: Duration = Duration::from_millis(100);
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
    next_space_check: Instant,
    is_short_of_space: bool,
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
                snapshots::found(&directory, &store, 1, syncs_each)?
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
            config,
            store,
            lineage,
            segment,
            snapshot_bytes,
            debt_bytes: log_bytes,
            running: None,
            next_snapshot: Instant::now(),
            next_space_check: Instant::now(),
            is_short_of_space: false,
        })
    }

    /// Takes a frame's buffer with the next entry. `work` is what its long commands add to replay.
    pub fn append(&mut self, mut buffer: Vec<u8>, work_bytes: u64) -> Result<(), AppendError> {
        self.segment.append(&mut buffer)?;
        self.debt_bytes += buffer.len() as u64 + work_bytes;
        Ok(())
    }

    /// For syncing from another thread, if there is anything to sync.
    pub fn unsynced(&self) -> Option<Arc<Syncer>> {
        self.segment.syncer.is_behind().then(|| Arc::clone(&self.segment.syncer))
    }

    /// Whether the data must not grow, so that deletions and the next snapshot still fit.
    pub fn is_short_of_space(&self) -> bool {
        self.is_short_of_space
    }

    /// Whether [`Self::maintain`] has anything to do. It does not touch the disk.
    pub fn needs_maintenance(&self) -> bool {
        let now = Instant::now();
        now >= self.next_space_check
            || match &self.running {
                Some(running) => running.thread.is_finished(),
                None => now >= self.next_snapshot && self.wants_snapshot(),
            }
    }

    /// Watches the free space, and starts and ends snapshots. Call between entries. An error means
    /// that the log has failed.
    pub fn maintain(&mut self) -> io::Result<()> {
        if let Some(finished) = self.running.take_if(|running| running.thread.is_finished()) {
            self.end_snapshot(finished);
        }
        self.check_space();
        match &self.running {
            Some(running) => {
                let is_falling_behind = self.debt_bytes - running.debt_bytes > self.debt_limit();
                running.pace.hurry.store(is_falling_behind || self.is_short_of_space, Relaxed);
            }
            None if Instant::now() >= self.next_snapshot && self.wants_snapshot() => {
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
        let is_worth_it_when_short = reclaimable > data / 4 + (1 << 20);
        self.debt_bytes > 0
            && (self.debt_bytes > self.debt_limit()
                || reclaimable > self.debt_limit() * 2
                || self.is_short_of_space && is_worth_it_when_short)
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

    fn check_space(&mut self) {
        self.next_space_check = Instant::now() + SPACE_CHECK_INTERVAL;
        let Space { available, total } = match self.directory.space() {
            Ok(space) => space,
            Err(error) => return tracing::warn!(%error, "cannot tell how full the disk is"),
        };
        let margin = self.config.min_free_bytes.unwrap_or((total / 8).min(MAX_DEFAULT_FREE_BYTES));
        // A snapshot under way is filling the room that was kept for it.
        let written = self.running.as_ref().map_or(0, |running| running.pace.written.load(Relaxed));
        let needed = margin.saturating_add(self.store.stored_bytes().saturating_sub(written));
        match (
            std::mem::replace(&mut self.is_short_of_space, available < needed),
            available < needed,
        ) {
            (false, true) => {
                tracing::error!(available, needed, "the disk is nearly full: refusing growth")
            }
            (true, false) => tracing::info!(available, needed, "the disk has room again"),
            _ => {}
        }
    }
}

impl Drop for DiskLog {
    /// The directory's lock must not outlive the server in a snapshot's thread.
    fn drop(&mut self) {
        self.abandon_snapshot();
    }
}
