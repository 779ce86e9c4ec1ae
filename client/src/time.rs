//! Lengths of time and moments, and their form in the schema.

use std::time::{Duration, SystemTime};

use prost_types::Timestamp;

use crate::{transport::MAX_TIMEOUT, values::signed};

/// A time by the server's clock. A `Duration` or a `SystemTime` converts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum When {
    /// This long after the server runs the command.
    After(Duration),
    /// At this moment. `UNIX_EPOCH` itself is refused.
    At(SystemTime),
}

impl From<Duration> for When {
    fn from(delay: Duration) -> Self {
        Self::After(delay)
    }
}

impl From<SystemTime> for When {
    fn from(moment: SystemTime) -> Self {
        Self::At(moment)
    }
}

/// When a key or a member expires.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ttl {
    /// There is no such key or member.
    Missing,
    /// It has no expiry.
    Never,
    /// It has an expiry.
    Expires {
        /// The time left.
        after: Duration,
        /// The moment, by the server's clock.
        at: SystemTime,
    },
}

impl Ttl {
    pub(crate) fn new(
        exists: bool,
        ttl: Option<prost_types::Duration>,
        at: Option<Timestamp>,
    ) -> Self {
        match ttl.and_then(|ttl| ttl.try_into().ok()) {
            Some(after) => Self::Expires { after, at: moment(at) },
            None if exists => Self::Never,
            None => Self::Missing,
        }
    }
}

/// What is too long for the schema stays too long, so that the server refuses it.
pub(crate) fn length(time: Duration) -> prost_types::Duration {
    let (seconds, nanos) = (signed(time.as_secs()), time.subsec_nanos().cast_signed());
    prost_types::Duration { seconds, nanos }
}

/// A time to wait, where `Duration::MAX` is a fair way to say "without end".
pub(crate) fn patience(time: Duration) -> prost_types::Duration {
    length(time.min(MAX_TIMEOUT))
}

/// A moment that every response sets.
pub(crate) fn moment(at: Option<Timestamp>) -> SystemTime {
    at.and_then(|at| at.try_into().ok()).unwrap_or(SystemTime::UNIX_EPOCH)
}
