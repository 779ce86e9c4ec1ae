//! Which members a range means: the core of every command that reads, counts, stores or removes
//! one.

use std::ops::{Bound, Range, RangeBounds};

use zset_engine::{Score, SortedSet};
use zset_proto::{
    Reason,
    v1::{LexRange, RankRange, ScoreRange},
};

use super::args;
use crate::{
    error::{Error, Result},
    store::output::{Cursor, Format, Output, Step, Walk, list},
    work,
};

type LexBounds = (Bound<Vec<u8>>, Bound<Vec<u8>>);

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
            Self { start: None, .. } => Some("`range.start`"),
            Self { stop: None, .. } => Some("`range.stop`"),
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
            Self { min: None, .. } => Some("`range.min` (-Infinity for no bound)"),
            Self { max: None, .. } => Some("`range.max` (Infinity for no bound)"),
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
                Some("`range.min`, `range.min_unbounded` or a `range.prefix` that is not empty")
            }
            Self { max: None, max_unbounded: false, .. } => {
                Some("`range.max`, `range.max_unbounded` or a `range.prefix` that is not empty")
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
    pub fn of_removal(range: &Option<impl WireRange>) -> Result<Self> {
        let range = range.as_ref().ok_or_else(|| Error::missing("range"))?;
        match range.missing_bound() {
            Some(bound) => Err(Error::new(
                Reason::MissingField,
                format_args!("a removal needs both bounds: set {bound}"),
            )),
            None => range.bounds(),
        }
    }
}

pub(super) struct Query {
    bounds: Bounds,
    pub rev: bool,
    offset: usize,
    limit: usize,
}

/// Where a query's members are.
pub(super) enum Selection {
    Run(Range<usize>),
    /// A lex range over unequal scores, which has to look at every member.
    Scattered(Sieve),
}

impl From<Bounds> for Query {
    fn from(bounds: Bounds) -> Self {
        Self { bounds, rev: false, offset: 0, limit: usize::MAX }
    }
}

impl Query {
    pub fn new(bounds: Bounds, rev: bool, offset: i64, limit: Option<i64>) -> Result<Self> {
        let (offset, limit) = (args::amount("offset", Some(offset), 0)?, args::limit(limit)?);
        Ok(Self { bounds, rev, offset, limit })
    }

    pub fn select(&self, set: &SortedSet) -> Selection {
        let (len, &Self { rev, offset, limit, .. }) = (set.len(), self);
        let within = match &self.bounds {
            Bounds::Rank { start, stop } => {
                let from_start = |rank: i64| if rank < 0 { rank + len as i64 } else { rank };
                let end = from_start(*stop).saturating_add(1).clamp(0, len as i64) as usize;
                let start = from_start(*start).clamp(0, end as i64) as usize;
                if rev { len - end..len - start } else { start..end }
            }
            Bounds::Score(min, max) => set.ranks_by_score(*min, *max),
            Bounds::Lex(bounds) => {
                let (min, max) = borrowed(bounds);
                let Some(ranks) = set.ranks_by_member(min, max) else {
                    let walk = Walk { view: set.view(0..len), rev };
                    return Selection::Scattered(Sieve {
                        walk,
                        bounds: bounds.clone(),
                        offset,
                        limit,
                    });
                };
                ranks
            }
        };
        let skipped = offset.min(within.len());
        let taken = limit.min(within.len() - skipped);
        let start = if rev { within.end - skipped - taken } else { within.start + skipped };
        Selection::Run(start..start + taken)
    }

    pub fn list(&self, set: &SortedSet, format: Format) -> Output {
        match self.select(set) {
            Selection::Run(ranks) => {
                list(Walk { view: set.view(ranks.clone()), rev: self.rev }, ranks.len(), format)
            }
            Selection::Scattered(sieve) => list(sieve, set.len(), format),
        }
    }
}

fn borrowed((min, max): &LexBounds) -> (Bound<&[u8]>, Bound<&[u8]>) {
    (min.as_ref().map(Vec::as_slice), max.as_ref().map(Vec::as_slice))
}

pub(super) struct Sieve {
    walk: Walk,
    bounds: LexBounds,
    offset: usize,
    limit: usize,
}

impl Sieve {
    pub fn work(&self) -> usize {
        self.walk.view.len()
    }

    pub fn for_each(mut self, mut visit: impl FnMut(zset_engine::Entry)) {
        work::sized(self.work(), || {
            loop {
                match self.next() {
                    Step::Take(entry) => visit(entry),
                    Step::Skip(_) => {}
                    Step::End => break,
                }
            }
        });
    }
}

impl Cursor for Sieve {
    fn next(&mut self) -> Step<'_> {
        let bounds = borrowed(&self.bounds);
        match self.walk.next() {
            _ if self.limit == 0 => Step::End,
            Step::Take(entry) if !RangeBounds::<[u8]>::contains(&bounds, entry.member) => {
                Step::Skip(1)
            }
            Step::Take(_) if self.offset > 0 => {
                self.offset -= 1;
                Step::Skip(1)
            }
            step => {
                self.limit -= 1;
                step
            }
        }
    }
}
