//! What a server can be told.

use std::{path::PathBuf, sync::Arc, time::Duration};

use zset_engine::ZiplistLimits;

use crate::{
    clock::{Clock, SystemClock},
    log::{Device, RealDevice},
};

#[derive(Debug, Clone)]
pub struct Config {
    /// `None` keeps the data in memory alone.
    pub disk: Option<DiskConfig>,
    /// A backup to start from. The data directory must hold no data.
    pub restore: Option<PathBuf>,
    pub ziplist: ZiplistLimits,
    /// How long a stream waits for its reader before it is cut off and its view released.
    pub stall_timeout: Duration,
    pub clock: Arc<dyn Clock>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            disk: None,
            restore: None,
            ziplist: ZiplistLimits::DEFAULT,
            stall_timeout: Duration::from_secs(60),
            clock: Arc::new(SystemClock),
        }
    }
}

#[derive(Debug, Clone)]
pub struct DiskConfig {
    pub directory: PathBuf,
    pub fsync: Fsync,
    /// A snapshot is taken when the log is larger than both this and the data.
    pub snapshot_after_bytes: u64,
    /// Growth is refused unless this much would stay free beside one more snapshot. `None` is an
    /// eighth of the file system, up to 128 MiB.
    pub min_free_bytes: Option<u64>,
    pub device: Arc<dyn Device>,
}

impl DiskConfig {
    pub const DEFAULT_SNAPSHOT_AFTER_BYTES: u64 = 32 << 20;

    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            fsync: Fsync::Always,
            snapshot_after_bytes: Self::DEFAULT_SNAPSHOT_AFTER_BYTES,
            min_free_bytes: None,
            device: Arc::new(RealDevice),
        }
    }
}

/// When the log is synced to disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Fsync {
    /// Before each reply: no acknowledged write is ever lost
    Always,
    /// Twice a second: a power cut can lose the last second, a crash of the server nothing
    Interval,
}
