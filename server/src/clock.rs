//! The wall clock, in Unix milliseconds.

use std::{
    fmt::Debug,
    time::{SystemTime, UNIX_EPOCH},
};

/// Milliseconds: since the Unix epoch, or as a length of time.
pub type Millis = i64;

/// Where the server reads the time. It may jump in either direction.
pub trait Clock: Debug + Send + Sync {
    fn now(&self) -> Millis;
}

#[derive(Debug)]
pub(crate) struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Millis {
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as Millis
    }
}
