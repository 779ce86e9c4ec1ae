//! A fixed-size hash table from member hashes to the blocks that may hold them.
//!
//! A bucket is one cache line. Buckets count the slots that overflowed past them, so removal needs
//! no tombstones and churn never forces a rebuild. Two slots with equal tag and block stand for
//! each other: whichever a removal finds first, the counts stay right.

use prefetch_index::prefetch_index;
use triomphe::Arc;

use super::BlockId;
use crate::{
    block::unshare,
    hash::{Hash, matching_tags, set_bits},
};

const BUCKET_SLOTS: usize = 12;

/// Pages are shared copy-on-write. With its reference count, one fills 16 KiB.
const PAGE_BUCKETS: usize = if cfg!(test) { 7 } else { 255 };

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Bucket {
    /// A tag for each slot, then the overflow count.
    head: [u8; 16],
    blocks: [BlockId; BUCKET_SLOTS],
}

impl Bucket {
    #[inline]
    fn slots_tagged(&self, tag: u8) -> impl Iterator<Item = usize> + use<> {
        set_bits(u64::from(matching_tags(self.head, tag)) & ((1 << BUCKET_SLOTS) - 1))
    }

    fn overflow(&self) -> u32 {
        u32::from_ne_bytes(self.head.as_chunks().0[3])
    }

    fn add_overflow(&mut self, change: i32) {
        self.head.as_chunks_mut().0[3] = self.overflow().wrapping_add_signed(change).to_ne_bytes();
    }
}

#[derive(Clone)]
pub(super) struct Table {
    pages: Box<[Arc<[Bucket]>]>,
    buckets: usize,
}

impl Table {
    /// All pages start as one shared empty page, so a large table is paid for as it fills.
    pub fn new(buckets: usize) -> Self {
        let empty = std::iter::repeat_n(Bucket::default(), buckets.min(PAGE_BUCKETS)).collect();
        Self { pages: vec![empty; buckets.div_ceil(PAGE_BUCKETS)].into(), buckets }
    }

    /// Allocates the pages for the buckets in `range`, and tells whether that was the last of them.
    pub fn allocate(&mut self, range: std::ops::Range<usize>) -> bool {
        let pages = range.start.div_ceil(PAGE_BUCKETS)..range.end.div_ceil(PAGE_BUCKETS);
        self.pages.iter_mut().take(pages.end).skip(pages.start).for_each(|page| _ = unshare(page));
        pages.end >= self.pages.len()
    }

    pub fn buckets(&self) -> usize {
        self.buckets
    }

    pub fn allocated_bytes(&self) -> usize {
        (self.buckets + self.pages.len()) * size_of::<Bucket>()
    }

    #[inline]
    pub fn prefetch(&self, hash: Hash) {
        let at = hash.bucket(self.buckets);
        prefetch_index(&*self.pages[at / PAGE_BUCKETS], at % PAGE_BUCKETS);
    }

    /// Offers each candidate block to `check`, until it gives an answer.
    #[inline]
    pub fn find<T>(&self, hash: Hash, mut check: impl FnMut(BlockId) -> Option<T>) -> Option<T> {
        self.probe(hash, |_, _, block| check(block))
    }

    /// The table must have a free slot.
    #[inline]
    pub fn insert(&mut self, hash: Hash, block: BlockId) {
        let mut at = hash.bucket(self.buckets);
        loop {
            let bucket = self.bucket_mut(at);
            if let Some(slot) = bucket.slots_tagged(0).next() {
                bucket.head[slot] = hash.index_tag();
                bucket.blocks[slot] = block;
                return;
            }
            bucket.add_overflow(1);
            at = self.after(at);
        }
    }

    #[inline]
    pub fn remove(&mut self, hash: Hash, block: BlockId) {
        let (found, slot) = self.slot_of(hash, block);
        self.bucket_mut(found).head[slot] = 0;
        let mut at = hash.bucket(self.buckets);
        while at != found {
            self.bucket_mut(at).add_overflow(-1);
            at = self.after(at);
        }
    }

    #[inline]
    pub fn repoint(&mut self, hash: Hash, from: BlockId, to: BlockId) {
        let (at, slot) = self.slot_of(hash, from);
        self.bucket_mut(at).blocks[slot] = to;
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        let free = |at| self.bucket(at).slots_tagged(0).count();
        (0..self.buckets).map(|at| BUCKET_SLOTS - free(at)).sum()
    }

    #[inline]
    fn slot_of(&self, hash: Hash, block: BlockId) -> (usize, usize) {
        self.probe(hash, |at, slot, candidate| (candidate == block).then_some((at, slot)))
            .expect("every member is indexed")
    }

    #[inline]
    fn probe<T>(
        &self,
        hash: Hash,
        mut check: impl FnMut(usize, usize, BlockId) -> Option<T>,
    ) -> Option<T> {
        let mut at = hash.bucket(self.buckets);
        for _ in 0..self.buckets {
            let bucket = self.bucket(at);
            for slot in bucket.slots_tagged(hash.index_tag()) {
                if let Some(answer) = check(at, slot, bucket.blocks[slot]) {
                    return Some(answer);
                }
            }
            if bucket.overflow() == 0 {
                break;
            }
            at = self.after(at);
        }
        None
    }

    fn after(&self, at: usize) -> usize {
        if at + 1 == self.buckets { 0 } else { at + 1 }
    }

    #[inline]
    fn bucket(&self, at: usize) -> &Bucket {
        &self.pages[at / PAGE_BUCKETS][at % PAGE_BUCKETS]
    }

    #[inline]
    fn bucket_mut(&mut self, at: usize) -> &mut Bucket {
        &mut unshare(&mut self.pages[at / PAGE_BUCKETS])[at % PAGE_BUCKETS]
    }
}
