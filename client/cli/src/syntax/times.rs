//! Whole seconds and milliseconds, as the schema's times.

use prost_types::{Duration, Timestamp};

use super::{Arguments, Result};
use crate::Unit;

pub fn duration(milliseconds: i64) -> Duration {
    Duration { seconds: milliseconds / 1000, nanos: (milliseconds % 1000) as i32 * 1_000_000 }
}

/// The server refuses an empty Timestamp, so all moments up to 1970 become its first millisecond.
pub fn moment(unix_milliseconds: i64) -> Timestamp {
    let Duration { seconds, nanos } = duration(unix_milliseconds.max(1));
    Timestamp { seconds, nanos }
}

impl Arguments<'_> {
    /// Reads a time in `unit`, and returns it in milliseconds.
    pub fn time(&mut self, unit: Unit) -> Result<i64> {
        let scale = unit.milliseconds();
        Ok(self.integer_in(i64::MIN / scale..=i64::MAX / scale, "a valid time")? * scale)
    }

    pub fn milliseconds(&mut self) -> Result<Duration> {
        self.time(Unit::Milliseconds).map(duration)
    }

    /// Takes a time to live into `ttl` if one of its keywords is next, and tells whether it was.
    pub fn ttl(&mut self, keywords: TtlKeywords, ttl: &mut Option<Duration>) -> Result<bool> {
        let Some(unit) = self.any_of(&keywords) else { return Ok(false) };
        *ttl = Some(duration(self.time(unit)?));
        Ok(true)
    }
}

type TtlKeywords = [(&'static str, Unit); 2];

pub const KEY_TTL: TtlKeywords = [("EX", Unit::Seconds), ("PX", Unit::Milliseconds)];
pub const MEMBER_TTL: TtlKeywords = [("MEX", Unit::Seconds), ("MPX", Unit::Milliseconds)];
