//! Sources of entries that own what they walk.

use std::ops::{
    Bound::{Excluded, Unbounded},
    Range,
};

use zset_engine::{Entry, Score, SortedSet, View};

pub(crate) enum Step<'a> {
    /// An entry, with its rank if ranks are wanted.
    Take(Entry<'a>, Option<usize>),
    /// Passed over something, with about so many members' worth of work.
    Skip(usize),
    End,
}

impl<'a> From<Option<Entry<'a>>> for Step<'a> {
    #[inline]
    fn from(entry: Option<Entry<'a>>) -> Self {
        entry.map_or(Self::End, |entry| Self::Take(entry, None))
    }
}

pub(crate) trait Cursor: Send + 'static {
    fn next(&mut self) -> Step<'_>;
}

/// Which ranks a reply gives.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ranking {
    /// Counted from the highest entry.
    pub rev: bool,
    /// Equal scores share the rank of the first of them.
    pub tie_aware: bool,
}

impl Ranking {
    /// The rank of the entry that has `position` from the lowest, and `score`.
    #[inline]
    pub fn rank(self, set: &SortedSet, position: usize, score: Score) -> usize {
        match (self.tie_aware, self.rev) {
            (false, false) => position,
            (false, true) => set.len() - 1 - position,
            (true, false) => set.ranks_by_score(Unbounded, Excluded(score)).len(),
            (true, true) => set.ranks_by_score(Excluded(score), Unbounded).len(),
        }
    }

    /// The member's rank and score.
    #[inline]
    pub fn of(self, set: &SortedSet, member: &str) -> Option<(i64, f64)> {
        let (position, score) = set.rank(member.as_bytes())?;
        Some((self.rank(set, position, score) as i64, score.get()))
    }
}

/// A view, in either direction.
pub(crate) struct Walk {
    view: View,
    rev: bool,
    ranks: Option<RankCounter>,
}

struct RankCounter {
    tie_aware: bool,
    next_position: usize,
    /// The score and rank of the last entry, or before that, of the first.
    last: (Score, usize),
}

impl Walk {
    pub fn new(set: &SortedSet, ranks: Range<usize>, rev: bool) -> Self {
        Self { view: set.view(ranks), rev, ranks: None }
    }

    pub fn ranked(set: &SortedSet, ranks: Range<usize>, ranking: Ranking) -> Self {
        let Ranking { rev, tie_aware } = ranking;
        let first = if rev { ranks.clone().next_back() } else { ranks.clone().next() };
        let counter = first.map(|first| {
            let score = set.at(first).score;
            let next_position = Ranking { rev, tie_aware: false }.rank(set, first, score);
            RankCounter { tie_aware, next_position, last: (score, ranking.rank(set, first, score)) }
        });
        Self { ranks: counter, ..Self::new(set, ranks, rev) }
    }

    /// How many entries are left.
    pub fn len(&self) -> usize {
        self.view.len()
    }
}

impl Cursor for Walk {
    #[inline]
    fn next(&mut self) -> Step<'_> {
        let entry = if self.rev { self.view.pop_back() } else { self.view.pop_front() };
        let Some(entry) = entry else { return Step::End };
        let rank = self.ranks.as_mut().map(|counter| {
            if !counter.tie_aware || counter.last.0 != entry.score {
                counter.last = (entry.score, counter.next_position);
            }
            counter.next_position += 1;
            counter.last.1
        });
        Step::Take(entry, rank)
    }
}

/// Copied entries.
#[derive(Default)]
pub(crate) struct Packed {
    members: Vec<u8>,
    /// Each entry's score, and where its member ends.
    entries: Vec<(Score, usize)>,
    read: usize,
}

impl Packed {
    pub fn push(&mut self, entry: Entry) {
        self.members.extend_from_slice(entry.member);
        self.entries.push((entry.score, self.members.len()));
    }

    pub fn clear(&mut self) {
        self.members.clear();
        self.entries.clear();
        self.read = 0;
    }

    pub fn unread(&self) -> usize {
        self.entries.len() - self.read
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        (0..self.entries.len()).map(|index| self.entry(index))
    }

    /// Reads the next entry.
    #[inline]
    pub fn pop(&mut self) -> Option<Entry<'_>> {
        let index = (self.unread() > 0).then_some(self.read)?;
        self.read += 1;
        Some(self.entry(index))
    }

    #[inline]
    fn entry(&self, index: usize) -> Entry<'_> {
        let start = index.checked_sub(1).map_or(0, |before| self.entries[before].1);
        let (score, end) = self.entries[index];
        Entry { score, member: &self.members[start..end] }
    }
}

impl<'a> FromIterator<Entry<'a>> for Packed {
    fn from_iter<I: IntoIterator<Item = Entry<'a>>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let mut packed = Self::default();
        packed.entries.reserve(entries.size_hint().0);
        entries.for_each(|entry| packed.push(entry));
        packed
    }
}

impl Cursor for Packed {
    #[inline]
    fn next(&mut self) -> Step<'_> {
        self.pop().into()
    }
}
