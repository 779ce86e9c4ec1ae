//! When a snapshot is due, how fast it should go, and whether the disk has room.

use std::{
    io,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use zset_proto::v1::DiskInfo;

use super::{directory::Directory, snapshots::Pace, space::Room};
use crate::{
    config::{DiskConfig, Fsync},
    store::Store,
};

const SNAPSHOT_RETRY_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct Upkeep {
    store: Store,
    fsync: Fsync,
    snapshot_after_bytes: u64,
    /// The size of the newest snapshot.
    snapshot_bytes: u64,
    /// What replaying the log would take: its size, and more for long commands.
    debt_bytes: u64,
    /// The snapshot under way, and the debt that it will pay off.
    running: Option<(Arc<Pace>, u64)>,
    next_snapshot: Instant,
    pub room: Room,
}

impl Upkeep {
    pub fn new(config: &DiskConfig, store: Store, snapshot_bytes: u64, debt_bytes: u64) -> Self {
        Self {
            store,
            fsync: config.fsync,
            snapshot_after_bytes: config.snapshot_after_bytes,
            snapshot_bytes,
            debt_bytes,
            running: None,
            next_snapshot: Instant::now(),
            room: Room::new(config.min_free_bytes),
        }
    }

    /// `work_bytes` is what long commands add to a replay.
    pub fn note_logged(&mut self, bytes: u64, work_bytes: u64) {
        self.room.note_logged(bytes);
        self.debt_bytes += bytes + work_bytes;
    }

    pub fn info(&self, last_entry: u64) -> DiskInfo {
        DiskInfo {
            fsync: Some(format!("{:?}", self.fsync).to_lowercase()),
            last_entry: Some(last_entry as i64),
            log_bytes: Some(self.debt_bytes as i64),
            snapshot_bytes: Some(self.snapshot_bytes as i64),
            snapshot_running: Some(self.running.is_some()),
            snapshot_failing: Some(self.next_snapshot > Instant::now()),
            short_of_space: Some(self.room.is_short()),
        }
    }

    /// Looks at the free space, and sets the pace of the snapshot under way.
    pub fn check(&mut self, directory: &Directory) {
        // That snapshot is filling the room that was kept for it.
        let written = self.running.as_ref().map_or(0, |(pace, _)| pace.written.load(Relaxed));
        self.room.check(directory, self.store.stored_bytes().saturating_sub(written));
        if let Some((pace, paid)) = &self.running {
            let is_falling_behind = self.debt_bytes - paid > self.debt_limit();
            if is_falling_behind || self.room.is_tight() {
                pace.hurry.store(true, Relaxed);
            }
        }
    }

    pub fn debt_limit(&self) -> u64 {
        self.store.stored_bytes().max(self.snapshot_after_bytes)
    }

    pub fn wants_snapshot(&self) -> bool {
        let data = self.store.stored_bytes();
        let reclaimable = (self.snapshot_bytes + self.debt_bytes).saturating_sub(data);
        let is_due = self.debt_bytes > self.debt_limit()
            || reclaimable > self.debt_limit().saturating_mul(2)
            || self.room.calls_for_snapshot(reclaimable);
        is_due
            && self.running.is_none()
            && self.debt_bytes > 0
            && self.room.fits(data)
            && Instant::now() >= self.next_snapshot
    }

    pub fn begin_snapshot(&mut self, pace: Pace) -> Arc<Pace> {
        Arc::clone(&self.running.insert((Arc::new(pace), self.debt_bytes)).0)
    }

    pub fn abandon_snapshot(&self) {
        self.running.as_ref().inspect(|(pace, _)| pace.abandon.store(true, Relaxed));
    }

    /// Takes the snapshot's size, or why it failed.
    pub fn end_snapshot(&mut self, result: &io::Result<u64>) {
        let Some((pace, paid)) = self.running.take() else { return };
        match result {
            Ok(bytes) => (self.snapshot_bytes, self.debt_bytes) = (*bytes, self.debt_bytes - paid),
            Err(_) if pace.abandon.load(Relaxed) => {}
            Err(error) => self.postpone_snapshot(error),
        }
    }

    pub fn postpone_snapshot(&mut self, error: &io::Error) {
        tracing::error!(%error, "a snapshot failed; the log keeps everything meanwhile");
        self.next_snapshot = Instant::now() + SNAPSHOT_RETRY_INTERVAL;
    }
}
