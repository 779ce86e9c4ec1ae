//! The hash index from member to block, resized a few blocks at a time.
//!
//! Slots do not keep whole hashes, so a resize rehashes the members of each block, from the last
//! block id down. A block's members are always all in one table, which its id tells.

use std::ops::Range;

use super::{BlockId, MAX_BLOCK_ENTRIES, table::Table};
use crate::{block::Block, hash::Hash};

// Loads, in members for every two buckets (24 slots).
const GROW_ABOVE: usize = 20;
const SHRINK_BELOW: usize = 5;
const AFTER_RESIZE: usize = 13;
const AFTER_BUILD: usize = 17;

/// Enough that a resize ends long before either table can fill.
const MIN_MEMBERS_A_STEP: usize = if cfg!(test) { 16 } else { 64 };

/// How much of the next table each change allocates. Moving members touches all its pages at once.
const BUCKETS_A_STEP: usize = 32;

#[derive(Clone)]
pub(super) struct Index {
    table: Table,
    /// Before a resize, the next table, and how many of its buckets are allocated.
    next: Option<(Table, usize)>,
    /// During a resize, the table that holds the blocks below `unmoved`.
    old: Option<Table>,
    unmoved: BlockId,
}

impl Index {
    pub fn build(blocks: &[Block], len: usize) -> Self {
        let mut index =
            Self { table: table_for(len, AFTER_BUILD), next: None, old: None, unmoved: 0 };
        for (id, block) in blocks.iter().enumerate() {
            index.for_each(block, 0..block.len(), |index, hash| index.insert(hash, id as BlockId));
        }
        index
    }

    #[inline]
    pub fn prefetch(&self, hash: Hash) {
        self.table.prefetch(hash);
        if let Some(old) = &self.old {
            old.prefetch(hash);
        }
    }

    #[inline]
    pub fn find<T>(&self, hash: Hash, mut check: impl FnMut(BlockId) -> Option<T>) -> Option<T> {
        self.table.find(hash, &mut check).or_else(|| self.old.as_ref()?.find(hash, check))
    }

    /// The first block that may hold the member.
    #[inline]
    pub fn guess(&self, hash: Hash) -> Option<BlockId> {
        self.find(hash, Some)
    }

    #[inline]
    pub fn insert(&mut self, hash: Hash, block: BlockId) {
        self.table_of(block).insert(hash, block);
    }

    #[inline]
    pub fn remove(&mut self, hash: Hash, block: BlockId) {
        self.table_of(block).remove(hash, block);
    }

    #[inline]
    pub fn repoint(&mut self, hash: Hash, from: BlockId, to: BlockId) {
        if (from < self.unmoved) == (to < self.unmoved) {
            self.table_of(from).repoint(hash, from, to);
        } else {
            self.remove(hash, from);
            self.insert(hash, to);
        }
    }

    /// Hashes a run of members first, so that their buckets load side by side.
    pub fn for_each(
        &mut self,
        block: &Block,
        run: Range<usize>,
        mut visit: impl FnMut(&mut Self, Hash),
    ) {
        let mut hashes = [Hash::default(); MAX_BLOCK_ENTRIES];
        let hashes = &mut hashes[..run.len()];
        for (hash, member) in hashes.iter_mut().zip(block.members(run)) {
            *hash = Hash::of(member);
            self.prefetch(*hash);
        }
        for hash in hashes {
            visit(self, *hash);
        }
    }

    /// Call after `changed` members were added or removed, leaving `len`.
    #[inline]
    pub fn maintain(&mut self, blocks: &[Block], len: usize, changed: usize) {
        let buckets = self.table.buckets();
        let misfit = len * 2 > buckets * GROW_ABOVE || len * 2 < (buckets - 1) * SHRINK_BELOW;
        if misfit || self.old.is_some() || self.next.is_some() {
            self.resize_step(blocks, len, changed);
        }
    }

    #[cold]
    fn resize_step(&mut self, blocks: &[Block], len: usize, changed: usize) {
        if self.old.is_none() {
            // A large removal leaves a table under way the wrong size.
            let next = self.next.take().filter(|_| changed <= MIN_MEMBERS_A_STEP);
            let (mut table, from) = next.unwrap_or_else(|| (table_for(len, AFTER_RESIZE), 0));
            let to = from + changed * BUCKETS_A_STEP;
            if !table.allocate(from..to) {
                self.next = Some((table, to));
                return;
            }
            self.old = Some(std::mem::replace(&mut self.table, table));
            self.unmoved = BlockId::MAX;
        }
        self.unmoved = self.unmoved.min(blocks.len() as BlockId);
        let mut budget = MIN_MEMBERS_A_STEP.max(changed * 2);
        while budget > 0 && self.unmoved > 0 {
            let id = self.unmoved - 1;
            let block = &blocks[id as usize];
            self.for_each(block, 0..block.len(), |index, hash| {
                index.remove(hash, id);
                index.table.insert(hash, id);
            });
            self.unmoved = id;
            budget = budget.saturating_sub(block.len());
        }
        if self.unmoved == 0 {
            self.old = None;
        }
    }

    #[inline]
    fn table_of(&mut self, block: BlockId) -> &mut Table {
        match &mut self.old {
            Some(old) if block < self.unmoved => old,
            _ => &mut self.table,
        }
    }

    pub fn allocated_bytes(&self) -> usize {
        self.tables().map(Table::allocated_bytes).sum()
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.tables().map(Table::len).sum()
    }

    fn tables(&self) -> impl Iterator<Item = &Table> {
        std::iter::once(&self.table).chain(&self.old)
    }
}

fn table_for(len: usize, load: usize) -> Table {
    Table::new(len * 2 / load + 1)
}
