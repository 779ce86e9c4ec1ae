//! Rust's ranges as the schema's bounds.
//!
//! An open side is always spelled out on the wire, since removals refuse a bound that is left out.

use std::ops::{
    Bound::{self, Excluded, Included, Unbounded},
    RangeBounds,
};

use zset_proto::v1;

/// Which members a command such as `zrange` takes. A plain range of integers converts to ranks.
#[derive(Debug, Clone, PartialEq)]
pub struct By(pub(crate) Selection);

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Selection {
    Rank(v1::RankRange),
    Score(v1::ScoreRange),
    Lex(v1::LexRange),
}

impl By {
    /// By position in the direction of reading. `0..10` is the first ten and `-3..` the last three.
    pub fn rank(range: impl RangeBounds<i64>) -> Self {
        Self(Selection::Rank(ranks(range)))
    }

    /// By score. The lower bound comes first, also when reading in reverse.
    pub fn score(range: impl RangeBounds<f64>) -> Self {
        Self(Selection::Score(scores(range)))
    }

    /// By member. The lower bound comes first, also when reading in reverse.
    pub fn lex(range: impl Into<Lex>) -> Self {
        Self(Selection::Lex(members(range)))
    }
}

impl<R: RangeBounds<i64>> From<R> for By {
    fn from(range: R) -> Self {
        Self::rank(range)
    }
}

/// A range of members, compared by UTF-8 bytes. A range of `&str`, such as `"a".."c"`, converts.
#[derive(Debug, Clone, PartialEq)]
pub struct Lex(v1::LexRange);

impl Lex {
    /// The members that start with `prefix`. A removal refuses an empty one.
    pub fn prefix(prefix: impl Into<String>) -> Self {
        Self(v1::LexRange { prefix: Some(prefix.into()), ..Default::default() })
    }

    /// Keeps the prefix and sets the bounds.
    #[must_use]
    pub fn within<'a>(self, range: impl RangeBounds<&'a str>) -> Self {
        Self(v1::LexRange { prefix: self.0.prefix, ..members(range) })
    }
}

impl<'a, R: RangeBounds<&'a str>> From<R> for Lex {
    fn from(range: R) -> Self {
        let (min, min_exclusive) = split(range.start_bound());
        let (max, max_exclusive) = split(range.end_bound());
        Self(v1::LexRange {
            min: min.map(str::to_owned),
            max: max.map(str::to_owned),
            min_exclusive,
            max_exclusive,
            prefix: None,
            min_unbounded: min.is_none(),
            max_unbounded: max.is_none(),
        })
    }
}

pub(crate) fn ranks(range: impl RangeBounds<i64>) -> v1::RankRange {
    let (start, stop) = match (range.start_bound(), range.end_bound()) {
        // Nothing is after the last or before the first; a step from there would wrap around.
        (Excluded(-1), _) | (_, Excluded(0)) => (1, 0),
        (start, end) => (included(start, 1).unwrap_or(0), included(end, -1).unwrap_or(-1)),
    };
    v1::RankRange { start: Some(start), stop: Some(stop) }
}

pub(crate) fn scores(range: impl RangeBounds<f64>) -> v1::ScoreRange {
    let (min, min_exclusive) = split(range.start_bound());
    let (max, max_exclusive) = split(range.end_bound());
    v1::ScoreRange {
        min: min.or(Some(f64::NEG_INFINITY)),
        max: max.or(Some(f64::INFINITY)),
        min_exclusive,
        max_exclusive,
    }
}

pub(crate) fn members(range: impl Into<Lex>) -> v1::LexRange {
    range.into().0
}

fn included(bound: Bound<&i64>, inwards: i64) -> Option<i64> {
    let (rank, excluded) = split(bound);
    rank.map(|rank| if excluded { rank.saturating_add(inwards) } else { rank })
}

/// The bound's value, and whether it is excluded.
fn split<T: Copy>(bound: Bound<&T>) -> (Option<T>, bool) {
    match bound {
        Included(&value) => (Some(value), false),
        Excluded(&value) => (Some(value), true),
        Unbounded => (None, false),
    }
}
