//! The sorted set, over its two encodings.

use std::ops::{Bound, Range};

use triomphe::Arc;

use crate::{
    Builder, Entry, Intent, Iter, Score, View,
    block::{Block, LAYOUT_LIMIT},
    hash::Hash,
    skiplist::Skiplist,
};

/// How large a set may be, both bounds included, and still be a ziplist.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ZiplistLimits {
    pub max_entries: usize,
    pub max_value_bytes: usize,
}

impl ZiplistLimits {
    pub const DEFAULT: Self = Self { max_entries: 128, max_value_bytes: 64 };

    pub(crate) fn allow(self, entries: usize, longest_member: usize, member_bytes: usize) -> bool {
        entries <= self.max_entries.min(LAYOUT_LIMIT)
            && longest_member <= self.max_value_bytes
            && member_bytes <= LAYOUT_LIMIT
    }
}

/// Distinct members, ordered by score and then by their bytes. It holds up to [`Self::MAX_LEN`].
///
/// Cloning is O(1). The first change to a shared skiplist copies its list of blocks, about one
/// hundredth of its size, and after that each block as it is touched.
#[derive(Clone)]
pub struct SortedSet(pub(crate) Encoding);

#[derive(Clone)]
pub(crate) enum Encoding {
    Ziplist(Block),
    /// A set never goes back to being a ziplist by shrinking.
    Skiplist(Arc<Skiplist>),
}

impl From<Block> for SortedSet {
    fn from(block: Block) -> Self {
        Self(Encoding::Ziplist(block))
    }
}

impl From<Skiplist> for SortedSet {
    fn from(list: Skiplist) -> Self {
        Self(Encoding::Skiplist(Arc::new(list)))
    }
}

impl Default for SortedSet {
    fn default() -> Self {
        Block::default().into()
    }
}

impl SortedSet {
    pub const MAX_LEN: usize = u32::MAX as usize;

    /// `entries` must be in order, with distinct members.
    pub fn from_sorted<'a>(
        entries: impl IntoIterator<Item = Entry<'a>>,
        limits: ZiplistLimits,
    ) -> Self {
        let entries = entries.into_iter();
        let mut builder = Builder::expecting(entries.size_hint().0);
        entries.for_each(|entry| builder.push(entry));
        builder.finish(limits)
    }

    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Encoding::Ziplist(block) => block.len(),
            Encoding::Skiplist(list) => list.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The size of all members together.
    #[inline]
    pub fn member_bytes(&self) -> usize {
        match &self.0 {
            Encoding::Ziplist(block) => block.member_bytes(),
            Encoding::Skiplist(list) => list.member_bytes(),
        }
    }

    /// About the memory that the set holds, shared or not. A large set's is judged by a sample.
    pub fn allocated_bytes(&self) -> usize {
        match &self.0 {
            Encoding::Ziplist(block) => block.allocated_bytes(),
            Encoding::Skiplist(list) => list.allocated_bytes(),
        }
    }

    pub fn is_ziplist(&self) -> bool {
        matches!(self.0, Encoding::Ziplist(_))
    }

    /// Whether neither set has changed since one was cloned from the other. O(1).
    pub fn is_clone_of(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Encoding::Ziplist(a), Encoding::Ziplist(b)) => a.is_clone_of(b),
            (Encoding::Skiplist(a), Encoding::Skiplist(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    #[inline]
    pub fn score(&self, member: &[u8]) -> Option<Score> {
        self.score_hashed(member, Hash::of(member))
    }

    #[inline]
    pub(crate) fn score_hashed(&self, member: &[u8], hash: Hash) -> Option<Score> {
        match &self.0 {
            Encoding::Ziplist(block) => Some(block.score(block.find(member, hash.block_tag())?)),
            Encoding::Skiplist(list) => {
                list.find(member, hash).map(|found| list.block(found).score(found.index))
            }
        }
    }

    /// The member's position from the lowest entry, and its score.
    #[inline]
    pub fn rank(&self, member: &[u8]) -> Option<(usize, Score)> {
        let hash = Hash::of(member);
        match &self.0 {
            Encoding::Ziplist(block) => {
                block.find(member, hash.block_tag()).map(|index| (index, block.score(index)))
            }
            Encoding::Skiplist(list) => (list.find(member, hash))
                .map(|found| (list.rank_of(found), list.block(found).score(found.index))),
        }
    }

    /// Whether the set is too large for the cache, so that [`Self::warm`] does anything.
    #[inline]
    pub fn is_worth_warming(&self) -> bool {
        const CACHED_MEMBERS: usize = if cfg!(test) { 50 } else { 20_000 };
        self.len() > CACHED_MEMBERS
    }

    /// Loads what the next look-ups will need, side by side: up to [`crate::WARM_GROUP`] of them.
    #[inline]
    pub fn warm<'a>(&self, members: impl IntoIterator<Item = (&'a [u8], Intent)>) {
        if let (Encoding::Skiplist(list), true) = (&self.0, self.is_worth_warming()) {
            list.warm(members.into_iter());
        }
    }

    /// Starts loading a ziplist.
    #[inline]
    pub fn prefetch_if_small(&self) {
        if let Encoding::Ziplist(block) = &self.0 {
            block.prefetch_all();
        }
    }

    /// The entry at `rank`, which must be below the length.
    #[inline]
    pub fn at(&self, rank: usize) -> Entry<'_> {
        let (block, index) = self.locate(rank);
        block.entry(index)
    }

    /// Like [`Self::at`], for an entry that is about to go: all that this moves loads at once.
    #[inline]
    pub fn at_to_remove(&self, rank: usize) -> Entry<'_> {
        let (block, index) = self.locate(rank);
        block.prefetch_all();
        block.entry(index)
    }

    /// How many entries sort before `entry`, which need not be in the set.
    pub fn count_below(&self, entry: Entry) -> usize {
        match &self.0 {
            Encoding::Ziplist(block) => block.count_below(entry),
            Encoding::Skiplist(list) => list.count_below(entry),
        }
    }

    pub fn ranks_by_score(&self, min: Bound<Score>, max: Bound<Score>) -> Range<usize> {
        let below = |score| self.count_below(Entry { score, member: &[] });
        let up_to = |score: Score| score.next_up().map_or(self.len(), below);
        self.ranks_between(min, max, below, up_to)
    }

    /// Returns `None` unless all scores are equal: only then are the members in one run.
    pub fn ranks_by_member(&self, min: Bound<&[u8]>, max: Bound<&[u8]>) -> Option<Range<usize>> {
        let Some(last) = self.len().checked_sub(1) else { return Some(0..0) };
        let score = self.at(0).score;
        let below = |member: &[u8]| self.count_below(Entry { score, member });
        let up_to = |member: &[u8]| below(&[member, &[0]].concat());
        (self.at(last).score == score).then(|| self.ranks_between(min, max, below, up_to))
    }

    pub fn iter(&self) -> Iter<'_> {
        self.range(0..self.len())
    }

    pub fn range(&self, ranks: Range<usize>) -> Iter<'_> {
        Iter::new(self, ranks)
    }

    /// Costs one step for each block of the range.
    pub fn view(&self, ranks: Range<usize>) -> View {
        View::new(self, ranks)
    }

    /// Adds the member or changes its score, and returns its former score.
    #[inline]
    pub fn insert(&mut self, entry: Entry, limits: ZiplistLimits) -> Option<Score> {
        self.update(entry.member, limits, |_| Some(entry.score))
    }

    /// Like [`Self::insert`], with the score that `decide` makes of the present one. Nothing
    /// changes if it gives `None`.
    #[inline]
    pub fn update(
        &mut self,
        member: &[u8],
        limits: ZiplistLimits,
        decide: impl FnOnce(Option<Score>) -> Option<Score>,
    ) -> Option<Score> {
        let hash = Hash::of(member);
        let changed =
            |old| decide(old).filter(|new| Some(*new) != old).map(|score| Entry { score, member });
        match &mut self.0 {
            Encoding::Ziplist(block) => {
                let found = block.find(member, hash.block_tag());
                let old = found.map(|index| block.score(index));
                let bytes = block.member_bytes() + member.len();
                match (changed(old), found) {
                    (None, _) => {}
                    (Some(entry), Some(index)) => block.rescore(index, entry),
                    (Some(entry), None) if limits.allow(block.len() + 1, member.len(), bytes) => {
                        block.insert(block.count_below(entry), entry, hash.block_tag());
                    }
                    (Some(entry), None) => {
                        let mut list = Builder::skiplist(self.iter());
                        list.insert(entry, hash);
                        *self = list.into();
                    }
                }
                old
            }
            Encoding::Skiplist(list) => {
                let found = list.find(member, hash);
                let old = found.map(|found| list.block(found).score(found.index));
                match (changed(old), found) {
                    (None, _) => {}
                    (Some(entry), Some(found)) => Arc::make_mut(list).rescore(found, entry, hash),
                    (Some(entry), None) => Arc::make_mut(list).insert(entry, hash),
                }
                old
            }
        }
    }

    /// Returns the member's former score.
    #[inline]
    pub fn remove(&mut self, member: &[u8]) -> Option<Score> {
        let hash = Hash::of(member);
        match &mut self.0 {
            Encoding::Ziplist(block) => {
                let index = block.find(member, hash.block_tag())?;
                let score = block.score(index);
                self.remove_ranks(index..index + 1);
                Some(score)
            }
            Encoding::Skiplist(list) => {
                let found = list.find(member, hash)?;
                let score = list.block(found).score(found.index);
                Arc::make_mut(list).remove(found, hash);
                Some(score)
            }
        }
    }

    pub fn remove_ranks(&mut self, ranks: Range<usize>) {
        let len = self.len();
        assert!(ranks.end <= len);
        match &mut self.0 {
            _ if ranks.is_empty() => {}
            Encoding::Ziplist(block) => {
                block.remove(ranks);
                block.trim();
            }
            Encoding::Skiplist(list) if ranks.len() <= len / 2 => {
                Arc::make_mut(list).remove_ranks(ranks);
            }
            // Copying the few that stay is cheaper than unindexing the many that go.
            Encoding::Skiplist(_) => {
                let kept = self.range(0..ranks.start).chain(self.range(ranks.end..len));
                *self = Builder::skiplist(kept).into();
            }
        }
    }

    #[inline]
    pub(crate) fn locate(&self, rank: usize) -> (&Block, usize) {
        assert!(rank < self.len());
        match &self.0 {
            Encoding::Ziplist(block) => (block, rank),
            Encoding::Skiplist(list) => {
                let position = list.at_rank(rank);
                (list.block(position), position.index)
            }
        }
    }

    fn ranks_between<T>(
        &self,
        min: Bound<T>,
        max: Bound<T>,
        count_below: impl Fn(T) -> usize,
        count_up_to: impl Fn(T) -> usize,
    ) -> Range<usize> {
        let start = match min {
            Bound::Included(min) => count_below(min),
            Bound::Excluded(min) => count_up_to(min),
            Bound::Unbounded => 0,
        };
        let end = match max {
            Bound::Included(max) => count_up_to(max),
            Bound::Excluded(max) => count_below(max),
            Bound::Unbounded => self.len(),
        };
        start..end.max(start)
    }
}
