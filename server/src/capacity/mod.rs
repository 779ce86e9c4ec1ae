//! What callers share and could use up: memory, connections, open calls and cores.

mod allocator;
mod memory;

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use rustix::process::{Resource, getrlimit};
use tokio::sync::Semaphore;
use zset_proto::Reason;

pub use self::allocator::Allocator;
pub(crate) use self::memory::{Memory, Pressure, resident_bytes};
use crate::{
    config::CapacityConfig,
    error::{Error, Result},
};

/// Descriptors that connections leave to the log, snapshots and metrics.
const SPARE_FILES: u64 = 64;

pub(crate) struct Capacity {
    pub memory: Memory,
    pub connections: Slots,
    pub streams: Slots,
    pub waiters: Slots,
    pub watchers: Slots,
    /// Long work takes turns, so that it cannot crowd out short calls, and so that work whose
    /// caller goes away while it is in line is never started.
    pub long_work: Semaphore,
}

impl Capacity {
    pub fn new(config: CapacityConfig) -> anyhow::Result<Self> {
        let files =
            getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).saturating_sub(SPARE_FILES);
        Ok(Self {
            memory: Memory::new(config.max_memory_bytes)?,
            connections: Slots::new("connections", config.max_connections.min(files as usize)),
            streams: Slots::new("streams", config.max_streams),
            waiters: Slots::new("waiters", config.max_waiters),
            watchers: Slots::new("watchers", config.max_watchers),
            long_work: Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)),
        })
    }
}

/// A count with a limit.
pub(crate) struct Slots {
    name: &'static str,
    pub limit: usize,
    taken: Arc<AtomicUsize>,
}

/// Given back when dropped.
pub(crate) struct Slot(Arc<AtomicUsize>);

impl Slots {
    pub fn new(name: &'static str, limit: usize) -> Self {
        Self { name, limit, taken: Arc::default() }
    }

    pub fn taken(&self) -> usize {
        self.taken.load(Relaxed)
    }

    pub fn take(&self) -> Result<Slot> {
        let slot = Slot(Arc::clone(&self.taken));
        if self.taken.fetch_add(1, Relaxed) >= self.limit {
            let Self { name, limit, .. } = self;
            let message = format_args!("the server has its limit of {limit} {name} (--max-{name})");
            return Err(Error::new(Reason::TooManyCalls, message));
        }
        Ok(slot)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}
