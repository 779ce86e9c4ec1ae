//! Which members a range means: the core of every command that reads, counts, stores or removes
//! one.

use std::ops::{Bound, Range, RangeBounds};

use zset_engine::{Entry, Score, SortedSet};
use zset_proto::v1;

use super::{
    args,
    bounds::{Bounds, LexBounds},
};
use crate::{
    error::{Error, Result},
    store::keyspace::Scope,
    store::output::{Cursor, Format, Output, Ranking, Step, Walk, list},
    work,
};

pub(super) struct Query {
    bounds: Bounds,
    pub rev: bool,
    offset: usize,
    limit: usize,
    /// The last entry of the page before.
    after: Option<(Score, Box<[u8]>)>,
    ranking: Option<Ranking>,
}

/// Where a query's members are.
pub(super) enum Selection {
    Run(Range<usize>),
    /// A lex range over unequal scores, which has to look at every member.
    Scattered(Sieve),
}

impl From<Bounds> for Query {
    fn from(bounds: Bounds) -> Self {
        Self { bounds, rev: false, offset: 0, limit: usize::MAX, after: None, ranking: None }
    }
}

impl Query {
    pub fn new(bounds: Bounds, rev: bool, offset: i64, limit: Option<i64>) -> Result<Self> {
        let (offset, limit) = (args::amount("offset", Some(offset), 0)?, args::limit(limit)?);
        Ok(Self { rev, offset, limit, ..bounds.into() })
    }

    pub fn after(mut self, after: &Option<v1::Entry>) -> Result<Self> {
        if let Some(after) = after {
            let member = after.member.as_ref().ok_or_else(|| Error::missing("after.member"))?;
            self.after = Some((args::score("after.score", after.score)?, member.as_bytes().into()));
        }
        Ok(self)
    }

    pub fn ranked(self, with_ranks: bool, tie_aware: bool) -> Self {
        let ranking = (with_ranks || tie_aware).then_some(Ranking { rev: self.rev, tie_aware });
        Self { ranking, ..self }
    }

    /// The positions that come after the page before.
    fn unread(&self, set: &SortedSet) -> Range<usize> {
        let Some((score, member)) = &self.after else { return 0..set.len() };
        let below = set.count_below(Entry { score: *score, member });
        match self.rev {
            true => 0..below,
            false => below + usize::from(set.score(member) == Some(*score))..set.len(),
        }
    }

    pub fn walk(&self, set: &SortedSet, ranks: Range<usize>) -> Walk {
        match self.ranking {
            Some(ranking) => Walk::ranked(set, ranks, ranking),
            None => Walk::new(set, ranks, self.rev),
        }
    }

    pub fn select(&self, set: &SortedSet) -> Selection {
        let (len, &Self { rev, offset, limit, .. }) = (set.len(), self);
        let unread = self.unread(set);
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
                    let walk = self.walk(set, unread);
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
        let [start, end] =
            [within.start, within.end].map(|rank| rank.clamp(unread.start, unread.end));
        let within = start..end;
        let skipped = offset.min(within.len());
        let taken = limit.min(within.len() - skipped);
        let start = if rev { within.end - skipped - taken } else { within.start + skipped };
        Selection::Run(start..start + taken)
    }

    /// [`Self::select`], charging the scope if that means a look at every member.
    pub fn select_in(&self, scope: &Scope, set: &SortedSet) -> Result<Selection> {
        let selection = self.select(set);
        if let Selection::Scattered(sieve) = &selection {
            scope.charge(sieve.work())?;
        }
        Ok(selection)
    }

    pub fn list(&self, scope: &Scope, set: &SortedSet, format: Format) -> Result<Output> {
        Ok(match self.select_in(scope, set)? {
            Selection::Run(ranks) => list(self.walk(set, ranks.clone()), ranks.len(), format),
            Selection::Scattered(sieve) => list(sieve, set.len(), format),
        })
    }
}

fn borrowed((min, max): &LexBounds) -> (Bound<&[u8]>, Bound<&[u8]>) {
    (min.as_ref().map(Vec::as_slice), max.as_ref().map(Vec::as_slice))
}

/// The members of a walk that pass lex bounds, if any, and then an offset and a limit.
pub(super) struct Sieve {
    walk: Walk,
    bounds: LexBounds,
    offset: usize,
    limit: usize,
}

impl From<Walk> for Sieve {
    fn from(walk: Walk) -> Self {
        Self { walk, bounds: (Bound::Unbounded, Bound::Unbounded), offset: 0, limit: usize::MAX }
    }
}

impl Sieve {
    pub fn work(&self) -> usize {
        self.walk.len()
    }

    pub fn for_each(mut self, mut visit: impl FnMut(Entry)) {
        work::sized(self.work(), || {
            loop {
                match self.next() {
                    Step::Take(entry, _) => visit(entry),
                    Step::Skip(_) => {}
                    Step::End => break,
                }
            }
        });
    }
}

impl Cursor for Sieve {
    #[inline]
    fn next(&mut self) -> Step<'_> {
        let bounds = borrowed(&self.bounds);
        match self.walk.next() {
            _ if self.limit == 0 => Step::End,
            Step::Take(entry, _) if !RangeBounds::<[u8]>::contains(&bounds, entry.member) => {
                Step::Skip(1)
            }
            Step::Take(..) if self.offset > 0 => {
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
