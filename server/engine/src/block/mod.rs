//! A sorted run of entries in one allocation, shared copy-on-write.
//!
//! ```text
//! | tags: u8 × capacity | starts: u16 × capacity | scores × capacity | member bytes, in order |
//! ```
//!
//! A tag is one byte of the member's hash, so finding a member compares about one string. A
//! member ends where the next starts, and the last at `used`: the last may be of any size, while
//! the others must start within 64 KiB. The header stays outside the allocation, where it is
//! usually cached, so that all the lines of a block can be fetched at once.

mod coding;
mod edit;
mod prefetch;

use std::ops::Range;

use triomphe::Arc;

use self::coding::{Coding, Width};
pub(crate) use self::edit::unshare;
use crate::{
    Entry, Score,
    entry::{is_same, partition_point, sorts_before},
    hash::{matching_tags, set_bits},
};

/// The most entries, and member bytes, that the layout can address.
pub(crate) const LAYOUT_LIMIT: usize = u16::MAX as usize;

const TAGS_PER_COMPARE: usize = 16;

#[derive(Clone)]
pub(crate) struct Block {
    data: Arc<[u8]>,
    base: f64,
    /// Bytes of members.
    used: u32,
    len: u16,
    capacity: u16,
    width: Width,
}

impl Block {
    pub fn len(&self) -> usize {
        self.len.into()
    }

    pub fn member_bytes(&self) -> usize {
        self.used as usize
    }

    #[inline]
    pub fn score(&self, index: usize) -> Score {
        Score::or_zero(self.coding().read(&self.data[self.scores_at()..], index))
    }

    #[inline(always)]
    pub fn member(&self, index: usize) -> &[u8] {
        &self.data[self.members_at()..][self.start(index)..self.start(index + 1)]
    }

    #[inline(always)]
    pub fn entry(&self, index: usize) -> Entry<'_> {
        Entry { score: self.score(index), member: self.member(index) }
    }

    pub fn members(&self, range: Range<usize>) -> impl Iterator<Item = &[u8]> {
        range.map(|index| self.member(index))
    }

    #[inline(always)]
    pub fn find(&self, member: &[u8], tag: u8) -> Option<usize> {
        self.find_tagged(tag, |index| is_same(self.member(index), member))
    }

    /// The first entry that has the tag. It reads nothing else.
    #[inline]
    pub fn guess(&self, tag: u8) -> Option<usize> {
        self.find_tagged(tag, |_| true)
    }

    #[inline(always)]
    fn find_tagged(&self, tag: u8, is_it: impl Fn(usize) -> bool) -> Option<usize> {
        const TAGS_PER_MASK: usize = u64::BITS as usize;
        let groups = &self.data.as_chunks().0[..self.len().div_ceil(TAGS_PER_COMPARE)];
        // One mask for a whole block of a skiplist, so that where the tag is steers no branch.
        for (chunk, groups) in groups.chunks(TAGS_PER_MASK / TAGS_PER_COMPARE).enumerate() {
            let masks = groups.iter().rev().map(|tags| u64::from(matching_tags(*tags, tag)));
            for bit in set_bits(masks.fold(0, |all, mask| all << TAGS_PER_COMPARE | mask)) {
                let index = chunk * TAGS_PER_MASK + bit;
                if index < self.len() && is_it(index) {
                    return Some(index);
                }
            }
        }
        None
    }

    /// How many entries sort before `entry`.
    #[inline]
    pub fn count_below(&self, entry: Entry) -> usize {
        let ties = self.coding().run_of(&self.data[self.scores_at()..], self.len(), entry.score);
        partition_point(ties, |index| sorts_before(self.member(index), entry.member))
    }

    /// Whether neither block has changed since one was cloned from the other.
    pub fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.data, &other.data) && self.len == other.len
    }

    pub fn allocated_bytes(&self) -> usize {
        size_of::<usize>() + self.data.len()
    }

    #[inline]
    fn start(&self, index: usize) -> usize {
        if index < self.len() {
            u16::from_ne_bytes(self.data[self.starts_at()..].as_chunks().0[index]).into()
        } else {
            self.member_bytes()
        }
    }

    fn coding(&self) -> Coding {
        Coding { base: self.base, width: self.width }
    }

    fn starts_at(&self) -> usize {
        self.capacity.into()
    }

    fn scores_at(&self) -> usize {
        usize::from(self.capacity) * 3
    }

    fn members_at(&self) -> usize {
        usize::from(self.capacity) * fixed_bytes(self.width)
    }
}

/// What an entry takes beside its member: tag, start and score.
fn fixed_bytes(width: Width) -> usize {
    3 + width as usize
}
