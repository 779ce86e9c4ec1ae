//! Builds a set from entries that are already in order, without searching or moving any.

use crate::{
    Entry, SortedSet, ZiplistLimits,
    block::Block,
    hash::Hash,
    skiplist::{MAX_BLOCK_ENTRIES, Skiplist, has_room},
};

pub struct Builder {
    done: Vec<Block>,
    /// Reused; each finished block is a tight copy of it.
    open: Block,
    longest_member: usize,
}

impl Default for Builder {
    fn default() -> Self {
        Self::expecting(MAX_BLOCK_ENTRIES)
    }
}

impl Builder {
    /// `entries` is only a hint, which keeps a small set from paying for a full block.
    pub(crate) fn expecting(entries: usize) -> Self {
        const USUAL_MEMBER_BYTES: usize = 32;
        let entries = entries.min(MAX_BLOCK_ENTRIES);
        let open = Block::with_capacity(entries, entries * USUAL_MEMBER_BYTES);
        Self { done: Vec::new(), open, longest_member: 0 }
    }

    /// `entry` must sort after all earlier ones, and its member must be new.
    #[inline]
    pub fn push(&mut self, entry: Entry) {
        debug_assert!(self.open.count_below(entry) == self.open.len());
        if !has_room(&self.open, entry.member) {
            self.close_block();
        }
        self.open.insert(self.open.len(), entry, Hash::of(entry.member).block_tag());
        self.longest_member = self.longest_member.max(entry.member.len());
    }

    /// The entry pushed last.
    #[inline]
    pub fn last(&self) -> Option<Entry<'_>> {
        self.open.len().checked_sub(1).map(|index| self.open.entry(index))
    }

    /// Leaves the builder empty, for the next set.
    pub fn finish(&mut self, limits: ZiplistLimits) -> SortedSet {
        self.close_block();
        let len = self.done.iter().map(Block::len).sum();
        let bytes = self.done.iter().map(Block::member_bytes).sum();
        if !limits.allow(len, std::mem::take(&mut self.longest_member), bytes) {
            return Skiplist::from_blocks(std::mem::take(&mut self.done)).into();
        }
        if self.done.len() == 1 {
            return self.done.swap_remove(0).into();
        }
        let blocks = std::mem::take(&mut self.done);
        let runs: Vec<_> = blocks.iter().map(|block| (block, 0..block.len())).collect();
        Block::joined(&runs).into()
    }

    pub(crate) fn skiplist<'a>(entries: impl IntoIterator<Item = Entry<'a>>) -> Skiplist {
        let mut builder = Self::default();
        entries.into_iter().for_each(|entry| builder.push(entry));
        builder.close_block();
        Skiplist::from_blocks(builder.done)
    }

    fn close_block(&mut self) {
        let all = 0..self.open.len();
        self.done.push(Block::joined(&[(&self.open, all.clone())]));
        self.open.remove(all);
    }
}
