//! The schema's three kinds of range, checked.

use std::ops::Bound;

use zset_engine::Score;
use zset_proto::{
    Reason,
    v1::{LexRange, RankRange, ScoreRange},
};

use super::args;
use crate::error::{Error, Result};

pub(super) type LexBounds = (Bound<Vec<u8>>, Bound<Vec<u8>>);

pub(super) enum Bounds {
    Rank { start: i64, stop: i64 },
    Score(Bound<Score>, Bound<Score>),
    Lex(LexBounds),
}

/// One of the schema's three kinds of range.
pub(super) trait WireRange {
    fn bounds(&self) -> Result<Bounds>;

    /// A bound that a removal needs and this range leaves out.
    fn missing_bound(&self) -> Option<&'static str>;
}

fn bound<T>(value: Option<T>, exclusive: bool) -> Bound<T> {
    value.map_or(Bound::Unbounded, if exclusive { Bound::Excluded } else { Bound::Included })
}

impl WireRange for RankRange {
    fn bounds(&self) -> Result<Bounds> {
        Ok(Bounds::Rank { start: self.start.unwrap_or(0), stop: self.stop.unwrap_or(-1) })
    }

    fn missing_bound(&self) -> Option<&'static str> {
        match self {
            Self { start: None, .. } => Some("`start`"),
            Self { stop: None, .. } => Some("`stop`"),
            _ => None,
        }
    }
}

impl WireRange for ScoreRange {
    fn bounds(&self) -> Result<Bounds> {
        let score =
            |field, value: Option<f64>| value.map(|_| args::score(field, value)).transpose();
        let (min, max) = (score("min", self.min)?, score("max", self.max)?);
        Ok(Bounds::Score(bound(min, self.min_exclusive), bound(max, self.max_exclusive)))
    }

    fn missing_bound(&self) -> Option<&'static str> {
        match self {
            Self { min: None, .. } => Some("`min` (-Infinity for no bound)"),
            Self { max: None, .. } => Some("`max` (Infinity for no bound)"),
            _ => None,
        }
    }
}

impl WireRange for LexRange {
    fn bounds(&self) -> Result<Bounds> {
        if self.min_unbounded && self.min.is_some() {
            return Err(Error::conflict("min", "min_unbounded"));
        }
        if self.max_unbounded && self.max.is_some() {
            return Err(Error::conflict("max", "max_unbounded"));
        }
        let bytes = |text: &Option<String>| text.clone().map(String::into_bytes);
        let mut min = bound(bytes(&self.min), self.min_exclusive);
        let mut max = bound(bytes(&self.max), self.max_exclusive);
        if let Some(prefix) = bytes(&self.prefix) {
            // No UTF-8 text holds the byte 0xFF.
            let end = [&prefix[..], &[0xFF]].concat();
            if self.max.as_ref().is_none_or(|max| *max.as_bytes() > *end) {
                max = Bound::Excluded(end);
            }
            if self.min.as_ref().is_none_or(|min| *min.as_bytes() < *prefix) {
                min = Bound::Included(prefix);
            }
        }
        Ok(Bounds::Lex((min, max)))
    }

    fn missing_bound(&self) -> Option<&'static str> {
        match self {
            _ if !self.prefix().is_empty() => None,
            Self { min: None, min_unbounded: false, .. } => {
                Some("`min`, `min_unbounded` or a `prefix` that is not empty")
            }
            Self { max: None, max_unbounded: false, .. } => {
                Some("`max`, `max_unbounded` or a `prefix` that is not empty")
            }
            _ => None,
        }
    }
}

impl Bounds {
    pub const ALL: Self = Self::Rank { start: 0, stop: -1 };

    /// An unset range is the whole set.
    pub fn of(range: &Option<impl WireRange>) -> Result<Self> {
        range.as_ref().map_or(Ok(Self::ALL), WireRange::bounds)
    }

    /// A bound left out by mistake must not empty a set.
    pub fn of_removal(field: &str, range: Option<&impl WireRange>) -> Result<Self> {
        let range = range.ok_or_else(|| Error::missing(field))?;
        match range.missing_bound() {
            Some(bound) => Err(Error::new(
                Reason::MissingField,
                format_args!("a removal needs both bounds: in `{field}`, set {bound}"),
            )),
            None => range.bounds(),
        }
    }
}
