//! What a server can be told.

use std::{sync::Arc, time::Duration};

use zset_engine::ZiplistLimits;

use crate::clock::{Clock, SystemClock};

#[derive(Debug, Clone)]
pub struct Config {
    pub ziplist: ZiplistLimits,
    /// How long a stream waits for its reader before it is cut off and its view released.
    pub stall_timeout: Duration,
    pub clock: Arc<dyn Clock>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            ziplist: ZiplistLimits::DEFAULT,
            stall_timeout: Duration::from_secs(60),
            clock: Arc::new(SystemClock),
        }
    }
}
