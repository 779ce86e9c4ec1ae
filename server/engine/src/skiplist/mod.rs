//! The large encoding: a skiplist whose nodes are blocks, with a hash index beside it.
//!
//! Invariants:
//! - No block is empty, unless it is the only one.
//! - Block ids are dense, so that memory follows the size down as well as up. They say nothing
//!   about order, which only the lanes know.
//! - The index has one slot for each member, naming its block.

mod index;
mod lanes;
mod segment;
mod table;
mod warm;

use std::ops::Range;

pub use self::warm::{Intent, WARM_GROUP};
use self::{index::Index, lanes::Lanes, segment::Fence};
use crate::{Entry, block::Block, hash::Hash};

type BlockId = u32;

// Unit tests shrink every size, so that a few thousand members reach each border.
pub(crate) const MAX_BLOCK_ENTRIES: usize = if cfg!(test) { 16 } else { 64 };
/// Bounds what an insertion moves. A larger member gets a block to itself.
const MAX_BLOCK_BYTES: usize = if cfg!(test) { 512 } else { 4096 };

#[derive(Clone, Copy)]
pub(crate) struct Position {
    block: BlockId,
    pub index: usize,
}

#[derive(Clone)]
pub(crate) struct Skiplist {
    blocks: Vec<Block>,
    lanes: Lanes,
    index: Index,
    len: usize,
    member_bytes: usize,
}

pub(crate) fn has_room(block: &Block, member: &[u8]) -> bool {
    block.len() == 0
        || block.len() < MAX_BLOCK_ENTRIES && block.member_bytes() + member.len() <= MAX_BLOCK_BYTES
}

impl Skiplist {
    /// Takes at least one block, in order.
    pub fn from_blocks(blocks: Vec<Block>) -> Self {
        let mut lanes = Lanes::new();
        lanes.resize(0, blocks[0].len() as i32);
        for (id, [left, right]) in (0..).zip(blocks.array_windows()) {
            lanes.resize(id, right.len() as i32);
            lanes.split(
                id,
                Fence::between(left.entry(left.len() - 1), right.entry(0)),
                right.len(),
            );
        }
        let len = blocks.iter().map(Block::len).sum();
        let member_bytes = blocks.iter().map(Block::member_bytes).sum();
        Self { index: Index::build(&blocks, len), blocks, lanes, len, member_bytes }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn member_bytes(&self) -> usize {
        self.member_bytes
    }

    pub fn allocated_bytes(&self) -> usize {
        const SAMPLES: usize = 32;
        let sample = self.blocks.iter().step_by(self.blocks.len().div_ceil(SAMPLES));
        let beside_members =
            sample.clone().map(|block| block.allocated_bytes() - block.member_bytes());
        let blocks =
            self.member_bytes + beside_members.sum::<usize>() * self.blocks.len() / sample.len();
        let list = size_of::<Self>() + self.blocks.capacity() * size_of::<Block>();
        list + blocks + self.lanes.allocated_bytes() + self.index.allocated_bytes()
    }

    /// The blocks in order, from that of `first` on.
    pub fn blocks_from(&self, first: Position) -> impl Iterator<Item = &Block> {
        std::iter::successors(Some(first.block), |id| self.lanes.after(*id))
            .map(|id| &self.blocks[id as usize])
    }

    #[inline]
    pub fn block(&self, position: Position) -> &Block {
        &self.blocks[position.block as usize]
    }

    #[inline]
    pub fn find(&self, member: &[u8], hash: Hash) -> Option<Position> {
        self.index.find(hash, |id| {
            let block = &self.blocks[id as usize];
            block.prefetch_tags();
            Some(Position { block: id, index: block.find(member, hash.block_tag())? })
        })
    }

    #[inline]
    pub fn rank_of(&self, position: Position) -> usize {
        self.lanes.rank_of(position.block) + position.index
    }

    #[inline]
    pub fn at_rank(&self, rank: usize) -> Position {
        let (block, index) = self.lanes.block_at(rank);
        Position { block, index }
    }

    pub fn count_below(&self, entry: Entry) -> usize {
        let id = self.lanes.block_for(entry);
        let block = &self.blocks[id as usize];
        block.prefetch_head();
        self.lanes.rank_of(id) + block.count_below(entry)
    }

    /// The member must be new.
    #[inline]
    pub fn insert(&mut self, entry: Entry, hash: Hash) {
        assert!(self.len < u32::MAX as usize, "spans are 32 bits wide");
        let id = self.place(self.lanes.block_for(entry), entry, hash);
        self.index.insert(hash, id);
        self.len += 1;
        self.index.maintain(&self.blocks, self.len, 1);
    }

    /// Gives the member at `position` the score of `entry`.
    #[inline]
    pub fn rescore(&mut self, position: Position, entry: Entry, hash: Hash) {
        let Position { block: source, index } = position;
        let target = self.lanes.block_for(entry);
        if target == source {
            return self.blocks[source as usize].rescore(index, entry);
        }
        self.cut(source, index..index + 1);
        let target = self.place(target, entry, hash);
        self.index.repoint(hash, source, target);
        self.tidy(source, 1);
    }

    #[inline]
    pub fn remove(&mut self, Position { block, index }: Position, hash: Hash) {
        self.index.remove(hash, block);
        self.cut(block, index..index + 1);
        self.len -= 1;
        self.tidy(block, 1);
        self.index.maintain(&self.blocks, self.len, 1);
    }

    pub fn remove_ranks(&mut self, ranks: Range<usize>) {
        let mut left = ranks.len();
        while left > 0 {
            let Position { block: id, index: first } = self.at_rank(ranks.start);
            let block = &self.blocks[id as usize];
            let run = first..block.len().min(first + left);
            let count = run.len();
            self.index.for_each(block, run.clone(), |index, hash| index.remove(hash, id));
            self.cut(id, run);
            self.len -= count;
            self.tidy(id, count);
            left -= count;
        }
        self.index.maintain(&self.blocks, self.len, ranks.len());
    }

    /// Puts `entry` into block `id`, or into a part of it if it is full. Leaves the index alone.
    #[inline]
    fn place(&mut self, mut id: BlockId, entry: Entry, hash: Hash) -> BlockId {
        while !has_room(&self.blocks[id as usize], entry.member) {
            self.split(id, entry);
            id = self.lanes.block_for(entry);
        }
        let block = &mut self.blocks[id as usize];
        block.prefetch_head();
        block.insert(block.count_below(entry), entry, hash.block_tag());
        self.lanes.resize(id, 1);
        self.member_bytes += entry.member.len();
        id
    }

    #[inline]
    fn cut(&mut self, id: BlockId, run: Range<usize>) {
        self.lanes.resize(id, -(run.len() as i32));
        self.member_bytes -= self.blocks[id as usize].remove(run);
    }

    /// Halves a block. At either end of the set it starts an empty one for `entry` instead, so that
    /// rising or falling scores leave full blocks behind.
    #[cold]
    fn split(&mut self, id: BlockId, entry: Entry) {
        let block = &self.blocks[id as usize];
        let (len, below, before) = (block.len(), block.count_below(entry), self.lanes.rank_of(id));
        // The set's length still counts a member that is on its way from another block.
        let is_last = before + len + 1 >= self.len;
        let (at, fence) = if below == len && (is_last || len == 1) {
            (len, Fence::between(block.entry(len - 1), entry))
        } else if below == 0 && (before == 0 || len == 1) {
            (0, Fence::between(entry, block.entry(0)))
        } else {
            (len / 2, Fence::between(block.entry(len / 2 - 1), block.entry(len / 2)))
        };

        let new = self.lanes.split(id, fence, len - at);
        self.index.for_each(block, at..len, |index, hash| index.repoint(hash, id, new));
        let right = Block::joined(&[(block, at..len)]);
        if at < len {
            self.blocks[id as usize] = Block::joined(&[(block, 0..at)]);
        }
        self.blocks.push(right);
    }

    /// After `removed` entries left a block: drops, merges or shrinks it. May renumber blocks.
    #[inline]
    fn tidy(&mut self, id: BlockId, removed: usize) {
        let len = self.blocks[id as usize].len();
        // Looking at the neighbours costs two searches, so it is done only as the block halves.
        let halved = len.leading_zeros() != (len + removed).leading_zeros();
        if len == 0 && self.blocks.len() > 1 {
            self.drop_block(id);
        } else if !(halved && len < MAX_BLOCK_ENTRIES / 3 && self.merge_with_neighbour(id)) {
            self.blocks[id as usize].trim();
        }
    }

    #[cold]
    fn merge_with_neighbour(&mut self, id: BlockId) -> bool {
        let first = self.lanes.rank_of(id);
        let end = first + self.blocks[id as usize].len();
        let before = (first > 0).then(|| [self.at_rank(first - 1).block, id]);
        let after = (end < self.len).then(|| [id, self.at_rank(end).block]);
        let fits = |pair: &[BlockId; 2]| {
            let [left, right] = pair.map(|id| &self.blocks[id as usize]);
            left.len() + right.len() <= MAX_BLOCK_ENTRIES * 3 / 4
                && left.member_bytes() + right.member_bytes() <= MAX_BLOCK_BYTES * 3 / 4
        };
        let Some([to, from]) = before.into_iter().chain(after).find(fits) else { return false };

        let [left, right] = [to, from].map(|id| &self.blocks[id as usize]);
        self.index.for_each(right, 0..right.len(), |index, hash| index.repoint(hash, from, to));
        self.lanes.resize(to, right.len() as i32);
        self.lanes.resize(from, -(right.len() as i32));
        self.blocks[to as usize] = Block::joined(&[(left, 0..left.len()), (right, 0..right.len())]);
        self.drop_block(from);
        true
    }

    /// The lanes and the index must hold nothing of the block any more.
    #[cold]
    fn drop_block(&mut self, id: BlockId) {
        self.lanes.remove(id);
        self.blocks.swap_remove(id as usize);
        if let Some(moved) = self.blocks.get(id as usize) {
            let last = self.blocks.len() as BlockId;
            self.index.for_each(moved, 0..moved.len(), |index, hash| index.repoint(hash, last, id));
        }
        release_spare(&mut self.blocks);
    }
}

fn release_spare<T>(items: &mut Vec<T>) {
    if items.len() < items.capacity() / 4 {
        items.shrink_to(items.len() * 2);
    }
}

#[cfg(test)]
impl Skiplist {
    /// Asserts every invariant of the blocks, the lanes and the index.
    pub fn verify(&self) {
        let order = self.lanes.verify(&self.blocks);
        assert_eq!(order.len(), self.blocks.len());
        assert_eq!(self.blocks.iter().map(Block::len).sum::<usize>(), self.len);
        assert_eq!(self.blocks.iter().map(Block::member_bytes).sum::<usize>(), self.member_bytes);
        assert_eq!(self.index.len(), self.len);
        for (id, block) in self.blocks.iter().enumerate() {
            assert!(block.len() <= MAX_BLOCK_ENTRIES && (block.len() > 0 || self.len == 0));
            assert!(block.member_bytes() <= MAX_BLOCK_BYTES || block.len() == 1);
            assert!((0..block.len()).map(|index| block.entry(index)).is_sorted_by(|a, b| a < b));
            for (index, member) in block.members(0..block.len()).enumerate() {
                let found = self.find(member, Hash::of(member)).unwrap();
                assert_eq!((found.block as usize, found.index), (id, index));
            }
        }
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }
}
