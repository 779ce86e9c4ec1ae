//! Watching the free space, so that deletions and the next snapshot always fit.

use std::time::{Duration, Instant};

use super::{device::Space, directory::Directory};

const MAX_DEFAULT_MARGIN_BYTES: u64 = 128 << 20;
const CHECK_INTERVAL: Duration = Duration::from_millis(100);
/// The log takes at most this fraction of the free space between two looks at it.
const STEPS: u64 = 16;
const MIN_RECLAIM_BYTES: u64 = 16 << 10;

pub(super) struct Room {
    min_free_bytes: Option<u64>,
    /// What is to stay free beside a snapshot.
    margin: u64,
    /// The margin, and what is left to write of a snapshot.
    needed: u64,
    available: u64,
    next_check: Instant,
    logged_since_check: u64,
}

impl Room {
    pub fn new(min_free_bytes: Option<u64>) -> Self {
        let (available, next_check) = (u64::MAX, Instant::now());
        Self { min_free_bytes, margin: 0, needed: 0, available, next_check, logged_since_check: 0 }
    }

    /// Whether the data must not grow.
    pub fn is_short(&self) -> bool {
        self.available < self.needed
    }

    /// Whether it will soon be short, unless a snapshot frees the log.
    pub fn is_tight(&self) -> bool {
        self.available < self.needed.saturating_add(self.margin)
    }

    /// Whether a snapshot is due early: before the log has eaten into the room kept for it.
    pub fn calls_for_snapshot(&self, reclaimable: u64) -> bool {
        self.is_tight() && reclaimable > (self.margin / 2).max(MIN_RECLAIM_BYTES)
    }

    /// One that does not would only take the last bytes from deletions.
    pub fn fits(&self, snapshot_bytes: u64) -> bool {
        self.available > snapshot_bytes
    }

    /// How much the log may take at once.
    pub fn step_bytes(&self) -> u64 {
        self.available / STEPS
    }

    pub fn note_logged(&mut self, bytes: u64) {
        self.logged_since_check += bytes;
    }

    pub fn needs_check(&self) -> bool {
        self.logged_since_check > self.step_bytes() || Instant::now() >= self.next_check
    }

    /// `snapshot_bytes` is what the next snapshot, or the one under way, has yet to write.
    pub fn check(&mut self, directory: &Directory, snapshot_bytes: u64) {
        (self.next_check, self.logged_since_check) = (Instant::now() + CHECK_INTERVAL, 0);
        let Space { available, total } = match directory.space() {
            Ok(space) => space,
            Err(error) => return tracing::warn!(%error, "cannot tell how full the disk is"),
        };
        let was_short = self.is_short();
        self.margin = self.min_free_bytes.unwrap_or((total / 8).min(MAX_DEFAULT_MARGIN_BYTES));
        let needed = self.margin.saturating_add(snapshot_bytes);
        (self.available, self.needed) = (available, needed);
        match (was_short, self.is_short()) {
            (false, true) => {
                tracing::error!(available, needed, "the disk is nearly full: refusing growth")
            }
            (true, false) => tracing::info!(available, needed, "the disk has room again"),
            _ => {}
        }
    }
}
