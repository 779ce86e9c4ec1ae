//! The keys that have something to expire, soonest first.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use parking_lot::Mutex;
use zset_engine::{Entry, SortedSet, ZiplistLimits};

use super::whole_score;
use crate::{clock::Millis, store::text};

pub(super) struct Agenda {
    /// Taken last, and never held while waiting for a shard.
    keys: Mutex<SortedSet>,
    /// Lets commands skip the check for expiry. It changes under the lock of the key's shard.
    earliest: AtomicI64,
}

impl Agenda {
    pub fn new() -> Self {
        Self { keys: Mutex::default(), earliest: AtomicI64::new(Millis::MAX) }
    }

    #[inline]
    pub fn has_due(&self, now: Millis) -> bool {
        self.earliest.load(Relaxed) <= now
    }

    pub fn due_keys(&self, now: Millis, most: usize) -> Vec<String> {
        let keys = self.keys.lock();
        let due = keys.iter().take(most).take_while(|entry| entry.score.get() <= now as f64);
        due.map(|entry| text(entry.member)).collect()
    }

    #[inline]
    pub fn reschedule(&self, key: &str, from: Option<Millis>, to: Option<Millis>) {
        if from == to {
            return;
        }
        let (mut keys, member) = (self.keys.lock(), key.as_bytes());
        match to.map(whole_score) {
            Some(score) => keys.insert(Entry { score, member }, ZiplistLimits::DEFAULT),
            None => keys.remove(member),
        };
        let earliest = keys.iter().next().map_or(Millis::MAX, |entry| entry.score.get() as Millis);
        self.earliest.store(earliest, Relaxed);
    }
}
