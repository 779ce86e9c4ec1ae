//! The cluster's time. It runs on each node's steady clock and is only corrected when it is shown
//! to be wrong: a follower's by the leader's, and the leader's by the median of the voters' wall
//! clocks. A node that starts takes it from one that runs. So a new leader carries on where the old
//! one was, and one wrong clock moves nothing.

use std::{
    ops::RangeInclusive,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI64, Ordering::Relaxed},
    },
    time::Instant,
};

use crate::clock::{Clock, Millis};

/// What another clock may have shown when the steady clock was at zero.
pub(super) type Offsets = RangeInclusive<Millis>;

#[derive(Debug)]
pub(crate) struct ClusterClock {
    pub(super) wall: Arc<dyn Clock>,
    zero: Instant,
    offset: AtomicI64,
    is_set: AtomicBool,
}

impl Clock for ClusterClock {
    fn now(&self) -> Millis {
        self.steady() + self.offset.load(Relaxed)
    }
}

impl ClusterClock {
    pub(super) fn new(wall: Arc<dyn Clock>) -> Self {
        Self { offset: wall.now().into(), wall, zero: Instant::now(), is_set: false.into() }
    }

    pub(super) fn steady(&self) -> Millis {
        self.zero.elapsed().as_millis() as Millis
    }

    /// For a clock that showed `reading` at some point since the steady time `asked`.
    pub(super) fn offsets(&self, reading: Millis, asked: Millis) -> Offsets {
        reading.saturating_sub(self.steady() + 1)..=reading.saturating_sub(asked - 1)
    }

    /// How far such a clock is ahead at the least, or behind if negative.
    pub(super) fn lead_of(&self, offsets: &Offsets) -> Millis {
        let own = self.offset.load(Relaxed);
        own.clamp(*offsets.start(), *offsets.end()).saturating_sub(own)
    }

    pub(super) fn correct(&self, offsets: &Offsets) {
        self.offset.fetch_add(self.lead_of(offsets), Relaxed);
        self.is_set.store(true, Relaxed);
    }

    /// Until then it is this node's word alone.
    pub(super) fn is_set(&self) -> bool {
        self.is_set.load(Relaxed)
    }
}

/// Where the median of `voters` clocks must lie, whatever the unknown ones show. `None` unless a
/// majority is known.
pub(super) fn median(known: &[Offsets], voters: usize) -> Option<Offsets> {
    let sorted = |end: fn(&Offsets) -> &Millis| {
        let mut ends: Vec<_> = known.iter().map(end).copied().collect();
        ends.sort_unstable();
        ends
    };
    let highest = *sorted(Offsets::end).get(voters / 2)?;
    Some(*sorted(Offsets::start).iter().nth_back(voters / 2)?..=highest)
}
