//! Making and changing blocks.

use std::ops::Range;

use triomphe::Arc;

use super::{Block, Coding, LAYOUT_LIMIT, TAGS_PER_COMPARE, Width, fixed_bytes};
use crate::{Entry, Score};

/// A block's arrays, borrowed for writing.
struct Arrays<'a> {
    tags: &'a mut [u8],
    starts: &'a mut [[u8; 2]],
    scores: &'a mut [u8],
    members: &'a mut [u8],
}

impl Default for Block {
    fn default() -> Self {
        Self::with_room(0, 0, Coding { base: 0.0, width: Width::Equal })
    }
}

impl Block {
    /// An empty block that takes so many entries of any score without growing.
    pub fn with_capacity(entries: usize, member_bytes: usize) -> Self {
        Self::with_room(entries, member_bytes, Coding::DOUBLE)
    }

    /// The given runs, one after the other, as tightly as they go.
    pub fn joined(runs: &[(&Self, Range<usize>)]) -> Self {
        let scores = runs.iter().flat_map(|(block, run)| run.clone().map(|at| block.score(at)));
        let entries = runs.iter().map(|(_, run)| run.len()).sum();
        let bytes = runs.iter().map(|(block, run)| block.start(run.end) - block.start(run.start));
        let mut joined = Self::with_room(entries, bytes.sum(), Coding::of(scores));
        for (block, run) in runs {
            joined.append(block, run.clone());
        }
        joined
    }

    /// Inserts at `index`, which must keep the order.
    #[inline]
    pub fn insert(&mut self, index: usize, entry: Entry, tag: u8) {
        let size = entry.member.len();
        assert!(self.len == 0 || self.member_bytes() + size <= LAYOUT_LIMIT);
        self.make_room(entry.score, size);
        let (len, used, start) = (self.len(), self.member_bytes(), self.start(index));
        let (coding, width) = (self.coding(), self.width as usize);

        let Arrays { tags, starts, scores, members } = self.arrays();
        if index < len {
            tags.copy_within(index..len, index + 1);
            starts.copy_within(index..len, index + 1);
            shift_starts(&mut starts[index + 1..=len], size as u16);
            scores.copy_within(index * width..len * width, (index + 1) * width);
            members.copy_within(start..used, start + size);
        }
        tags[index] = tag;
        starts[index] = (start as u16).to_ne_bytes();
        coding.write(scores, index, entry.score);
        members[start..start + size].copy_from_slice(entry.member);

        self.len += 1;
        self.used += u32::try_from(size).expect("a member is smaller than 4 GiB");
    }

    /// Returns the bytes of the members that went. Keeps the allocation: see [`Self::trim`].
    #[inline]
    pub fn remove(&mut self, run: Range<usize>) -> usize {
        let (len, used, width) = (self.len(), self.member_bytes(), self.width as usize);
        let bytes = self.start(run.start)..self.start(run.end);
        if run.end < len {
            let Arrays { tags, starts, scores, members } = self.arrays();
            tags.copy_within(run.end..len, run.start);
            shift_starts(&mut starts[run.end..len], (bytes.len() as u16).wrapping_neg());
            starts.copy_within(run.end..len, run.start);
            scores.copy_within(run.end * width..len * width, run.start * width);
            members.copy_within(bytes.end..used, bytes.start);
        }
        self.len -= run.len() as u16;
        self.used -= bytes.len() as u32;
        bytes.len()
    }

    /// Gives the member at `index` the score of `entry`, and moves it into order.
    pub fn rescore(&mut self, index: usize, entry: Entry) {
        let below = self.count_below(entry);
        let target = if below > index { below - 1 } else { below };
        let coding = self.coding();
        if target == index && coding.holds(entry.score) {
            coding.write(self.arrays().scores, index, entry.score);
        } else {
            let tag = self.data[index];
            self.remove(index..index + 1);
            self.insert(target, entry, tag);
        }
    }

    /// Gives memory back once about a third of the allocation is unused.
    #[inline]
    pub fn trim(&mut self) {
        const SLACK_BYTES: usize = 32;
        let needed = self.len() * fixed_bytes(self.width) + self.member_bytes();
        if (needed + SLACK_BYTES) * 10 < self.data.len() * 7 {
            self.reallocate(0, 0, self.coding());
        }
    }

    #[inline]
    fn make_room(&mut self, score: Score, member_bytes: usize) {
        if !self.coding().holds(score) {
            let scores = (0..self.len()).map(|index| self.score(index));
            self.reallocate(1, member_bytes, Coding::of(scores.chain([score])));
        } else if self.len == self.capacity
            || self.members_at() + self.member_bytes() + member_bytes > self.data.len()
        {
            self.reallocate(1, member_bytes, self.coding());
        }
    }

    #[cold]
    fn reallocate(&mut self, more_entries: usize, more_bytes: usize, coding: Coding) {
        let mut block =
            Self::with_room(self.len() + more_entries, self.member_bytes() + more_bytes, coding);
        block.append(self, 0..self.len());
        *self = block;
    }

    /// What the allocator would round up anyway becomes room for further entries of like size.
    fn with_room(entries: usize, member_bytes: usize, coding: Coding) -> Self {
        let needed = entries * fixed_bytes(coding.width) + member_bytes;
        let size = size_class(needed.max(TAGS_PER_COMPARE));
        let spare_entries = ((size - needed) * entries).checked_div(needed).unwrap_or(0);
        Self {
            data: std::iter::repeat_n(0, size).collect(),
            base: coding.base,
            used: 0,
            len: 0,
            capacity: (entries + spare_entries).min(LAYOUT_LIMIT) as u16,
            width: coding.width,
        }
    }

    /// There must be room, and the coding must hold the scores.
    fn append(&mut self, source: &Self, run: Range<usize>) {
        let (len, used, coding) = (self.len(), self.member_bytes(), self.coding());
        let bytes = source.start(run.start)..source.start(run.end);
        let target = len..len + run.len();

        let Arrays { tags, starts, scores, members } = self.arrays();
        tags[target.clone()].copy_from_slice(&source.data[run.clone()]);
        let starts = &mut starts[target.clone()];
        starts.copy_from_slice(&source.data[source.starts_at()..].as_chunks().0[run.clone()]);
        shift_starts(starts, (used as u16).wrapping_sub(bytes.start as u16));
        if coding == source.coding() {
            let width = coding.width as usize;
            let from = &source.data[source.scores_at()..][run.start * width..run.end * width];
            scores[len * width..][..from.len()].copy_from_slice(from);
        } else {
            for (to, from) in target.zip(run.clone()) {
                coding.write(scores, to, source.score(from));
            }
        }
        members[used..][..bytes.len()]
            .copy_from_slice(&source.data[source.members_at()..][bytes.clone()]);

        self.len += run.len() as u16;
        self.used += bytes.len() as u32;
    }

    #[inline]
    fn arrays(&mut self) -> Arrays<'_> {
        let (capacity, width) = (usize::from(self.capacity), self.width as usize);
        let (tags, rest) = unshare(&mut self.data).split_at_mut(capacity);
        let (starts, rest) = rest.split_at_mut(capacity * 2);
        let (scores, members) = rest.split_at_mut(capacity * width);
        Arrays { tags, starts: starts.as_chunks_mut().0, scores, members }
    }
}

/// Copy-on-write for a shared slice.
#[inline]
pub(crate) fn unshare<T: Copy>(shared: &mut Arc<[T]>) -> &mut [T] {
    if !shared.is_unique() {
        *shared = Arc::from(&**shared);
    }
    Arc::get_mut(shared).expect("just made unique")
}

#[inline]
fn shift_starts(starts: &mut [[u8; 2]], by: u16) {
    for start in starts {
        *start = u16::from_ne_bytes(*start).wrapping_add(by).to_ne_bytes();
    }
}

/// Rounds up as common allocators do, to four sizes a doubling, reference count included.
fn size_class(bytes: usize) -> usize {
    const COUNT_BYTES: usize = size_of::<usize>();
    let total = bytes + COUNT_BYTES;
    let step = (total.next_power_of_two() / 8).clamp(16, 4096);
    total.next_multiple_of(step) - COUNT_BYTES
}
