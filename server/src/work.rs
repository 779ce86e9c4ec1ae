//! Keeps long work and long waits from holding up the other calls on an async worker.

use std::time::Duration;

/// Touching this many members takes about a millisecond.
pub(crate) const LONG_MEMBERS: usize = 4096;

/// Runs `work`, which touches about `members` members. If that is long, the worker's other tasks
/// first move to another thread.
#[inline]
pub(crate) fn sized<T>(members: usize, work: impl FnOnce() -> T) -> T {
    if members > LONG_MEMBERS { tokio::task::block_in_place(work) } else { work() }
}

/// Takes a lock, leaving the worker if a long write holds it.
#[inline]
pub(crate) fn lock<G>(briefly: impl FnOnce(Duration) -> Option<G>, wait: impl FnOnce() -> G) -> G {
    briefly(Duration::from_micros(500)).unwrap_or_else(|| tokio::task::block_in_place(wait))
}
