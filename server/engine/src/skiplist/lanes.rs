//! The skiplist's express lanes, which find a block by order key or by rank.
//!
//! Two things differ from the textbook. The lanes are unrolled like the bottom list: up to 64 links
//! lie side by side in a segment, so a step down is a binary search and not a chain of cache
//! misses. And a link is promoted when its segment splits, not by a coin toss, so O(log n) is the
//! worst case. The resulting shape is that of a counted B+-tree.
//!
//! Invariants:
//! - A link's span is the number of entries below it.
//! - A link's fence is at most every entry below it, and above every entry before it. Fences need
//!   not be members, so removals leave them alone. The very first link's fence is never read.
//! - A segment's first fence equals that of the link that leads to it.
//! - Blocks and segments know the link above them, so rank and span updates compare no keys.

use super::{
    BlockId,
    segment::{Fence, Place, Segment},
};
use crate::Entry;

const MAX_LINKS: usize = if cfg!(test) { 8 } else { 64 };

#[derive(Clone)]
pub(super) struct Lanes {
    segments: Vec<Segment>,
    free_segments: Vec<u32>,
    top: u32,
    /// The link above each block.
    places: Vec<Place>,
}

impl Lanes {
    /// Lanes over block 0, which is empty.
    pub fn new() -> Self {
        let mut top = Segment::default();
        top.insert(0, Fence::default(), 0, 0);
        Self { segments: vec![top], free_segments: vec![], top: 0, places: vec![Place::default()] }
    }

    pub fn allocated_bytes(&self) -> usize {
        // Links take twice their size, as a segment's arrays keep room for a full one.
        let link_bytes = 2 * Segment::LINK_BYTES;
        self.segments.capacity() * size_of::<Segment>()
            + self.places.capacity() * size_of::<Place>()
            + self.places.len() * link_bytes
    }

    /// The block in which `entry` is or would be.
    #[inline]
    pub fn block_for(&self, entry: Entry) -> BlockId {
        self.descend(|segment| segment.slot_for(entry))
    }

    /// The block that holds `rank`, and the position in it.
    #[inline]
    pub fn block_at(&self, rank: usize) -> (BlockId, usize) {
        let mut rest = rank as u32;
        let block = self.descend(|segment| {
            let mut slot = 0;
            while rest >= segment.spans[slot] {
                rest -= segment.spans[slot];
                slot += 1;
            }
            slot
        });
        (block, rest as usize)
    }

    /// How many entries come before the block.
    #[inline]
    pub fn rank_of(&self, block: BlockId) -> usize {
        let (mut place, mut rank) = (Some(self.places[block as usize]), 0);
        while let Some(Place { segment, slot }) = place {
            let segment = &self.segments[segment as usize];
            rank += segment.spans[..slot as usize].iter().sum::<u32>();
            place = segment.above;
        }
        rank as usize
    }

    #[inline]
    pub fn prefetch_place(&self, block: usize) {
        prefetch_index::prefetch_index(&self.places, block);
    }

    /// The next block in order.
    #[inline]
    pub fn after(&self, block: BlockId) -> Option<BlockId> {
        let mut place = self.places[block as usize];
        let mut segment = &self.segments[place.segment as usize];
        while place.slot as usize + 1 == segment.len() {
            place = segment.above?;
            segment = &self.segments[place.segment as usize];
        }
        let mut target = segment.targets[place.slot as usize + 1];
        for _ in 0..segment.lane {
            target = self.segments[target as usize].targets[0];
        }
        Some(target)
    }

    /// Notes that the block gained or lost entries.
    #[inline]
    pub fn resize(&mut self, block: BlockId, change: i32) {
        let mut place = Some(self.places[block as usize]);
        while let Some(Place { segment, slot }) = place {
            let segment = &mut self.segments[segment as usize];
            let span = &mut segment.spans[slot as usize];
            *span = span.wrapping_add_signed(change);
            place = segment.above;
        }
    }

    /// Gives the last `moved` entries of `block`, from `fence` on, to a block with the next id.
    pub fn split(&mut self, block: BlockId, fence: Fence, moved: usize) -> BlockId {
        let new = self.places.len() as BlockId;
        self.places.push(Place::default());
        self.split_link(self.places[block as usize], fence, moved as u32, new);
        new
    }

    /// Drops an empty block, whose keys go to the one before it. The last id takes over its id.
    pub fn remove(&mut self, block: BlockId) {
        self.remove_link(self.places[block as usize]);
        self.places.swap_remove(block as usize);
        if let Some(place) = self.places.get(block as usize) {
            self.segments[place.segment as usize].targets[place.slot as usize] = block;
        }
        super::release_spare(&mut self.places);
        if self.free_segments.len() > self.segments.len() / 2 {
            self.close_gaps();
        }
    }

    /// Moves the last segments into the free places, highest place first.
    fn close_gaps(&mut self) {
        let mut free = std::mem::take(&mut self.free_segments);
        free.sort_unstable();
        for id in free.into_iter().rev() {
            self.segments.swap_remove(id as usize);
            let Some(moved) = self.segments.get(id as usize) else { continue };
            match moved.above {
                Some(Place { segment, slot }) => {
                    self.segments[segment as usize].targets[slot as usize] = id
                }
                None => self.top = id,
            }
            self.adopt(id, 0);
        }
        self.segments.shrink_to_fit();
    }

    #[inline]
    fn descend(&self, mut choose: impl FnMut(&Segment) -> usize) -> BlockId {
        let mut target = self.top;
        loop {
            let segment = &self.segments[target as usize];
            target = segment.targets[choose(segment)];
            if segment.lane == 0 {
                return target;
            }
        }
    }

    fn split_link(&mut self, place: Place, fence: Fence, moved: u32, target: u32) {
        let (id, slot) = (place.segment, place.slot as usize);
        let segment = &mut self.segments[id as usize];
        segment.spans[slot] -= moved;
        segment.insert(slot + 1, fence, moved, target);
        let overfull = segment.len() > MAX_LINKS;
        self.adopt(id, slot + 1);
        if overfull {
            self.split_segment(id);
        }
    }

    fn split_segment(&mut self, id: u32) {
        let above = self.segments[id as usize].above.unwrap_or_else(|| self.add_lane());
        let left = &mut self.segments[id as usize];
        let mut right = Segment::in_lane(left.lane);
        left.move_tail(left.len() / 2, &mut right);
        let (fence, moved) = (right.fence(0), right.spans.iter().sum());
        let right = self.add_segment(right);
        self.split_link(above, fence, moved, right);
    }

    fn add_lane(&mut self) -> Place {
        let below = &self.segments[self.top as usize];
        let mut top = Segment::in_lane(below.lane + 1);
        top.insert(0, below.fence(0), below.spans.iter().sum(), self.top);
        self.top = self.add_segment(top);
        Place { segment: self.top, slot: 0 }
    }

    fn add_segment(&mut self, segment: Segment) -> u32 {
        let id = self.free_segments.pop().unwrap_or_else(|| {
            self.segments.push(Segment::default());
            self.segments.len() as u32 - 1
        });
        self.segments[id as usize] = segment;
        self.adopt(id, 0);
        id
    }

    fn take_segment(&mut self, id: u32) -> Segment {
        self.free_segments.push(id);
        std::mem::take(&mut self.segments[id as usize])
    }

    /// The link's span must be 0.
    fn remove_link(&mut self, Place { segment: id, slot }: Place) {
        let segment = &mut self.segments[id as usize];
        segment.remove(slot as usize);
        let (len, lane, above) = (segment.len(), segment.lane, segment.above);
        self.adopt(id, slot as usize);
        match above {
            None if len == 1 && lane > 0 => {
                self.top = self.take_segment(id).targets[0];
                self.segments[self.top as usize].above = None;
            }
            None => {}
            Some(above) if len == 0 => {
                self.take_segment(id);
                self.remove_link(above);
            }
            Some(above) => {
                if slot == 0 {
                    self.raise_fences(id);
                }
                if len <= MAX_LINKS / 4 {
                    self.merge_with_neighbour(above);
                }
            }
        }
    }

    /// Copies a segment's new first fence into the links that lead to it.
    fn raise_fences(&mut self, id: u32) {
        let fence = self.segments[id as usize].fence(0);
        let mut place = self.segments[id as usize].above;
        while let Some(Place { segment, slot }) = place {
            let segment = &mut self.segments[segment as usize];
            segment.set_fence(slot as usize, fence.clone());
            place = segment.above.filter(|_| slot == 0);
        }
    }

    fn merge_with_neighbour(&mut self, place: Place) {
        let parent = &self.segments[place.segment as usize];
        let len = |slot: usize| self.segments[parent.targets[slot] as usize].len();
        let fits = |right: &usize| {
            (1..parent.len()).contains(right) && len(right - 1) + len(*right) <= MAX_LINKS * 3 / 4
        };
        let slot = place.slot as usize;
        let Some(slot) = [slot, slot + 1].into_iter().find(fits) else { return };

        let parent = &mut self.segments[place.segment as usize];
        parent.spans[slot - 1] += std::mem::take(&mut parent.spans[slot]);
        let (left, right) = (parent.targets[slot - 1], parent.targets[slot]);
        self.take_segment(right).move_tail(0, &mut self.segments[left as usize]);
        self.adopt(left, 0);
        self.remove_link(Place { slot: slot as u32, ..place });
    }

    /// Tells the targets of a segment's links, from `first` on, where those links now stand.
    fn adopt(&mut self, id: u32, first: usize) {
        for slot in first..self.segments[id as usize].len() {
            let segment = &self.segments[id as usize];
            let (target, place) = (segment.targets[slot], Place { segment: id, slot: slot as u32 });
            if segment.lane == 0 {
                self.places[target as usize] = place;
            } else {
                self.segments[target as usize].above = Some(place);
            }
        }
    }
}

#[cfg(test)]
impl Lanes {
    /// Asserts the invariants, and returns the blocks in order.
    pub fn verify(&self, blocks: &[crate::block::Block]) -> Vec<BlockId> {
        assert_eq!(self.places.len(), blocks.len());
        assert_eq!(self.segments[self.top as usize].above, None);
        let mut order = Vec::new();
        self.verify_segment(self.top, blocks, &mut order);
        order
    }

    fn verify_segment(
        &self,
        id: u32,
        blocks: &[crate::block::Block],
        order: &mut Vec<BlockId>,
    ) -> u32 {
        let segment = &self.segments[id as usize];
        assert!((1..=MAX_LINKS).contains(&segment.len()));
        for (slot, &target) in segment.targets.iter().enumerate() {
            let (place, fence) = (Place { segment: id, slot: slot as u32 }, segment.fence(slot));
            let span = if segment.lane == 0 {
                let block = &blocks[target as usize];
                assert_eq!(self.places[target as usize], place);
                if let Some(before) = order.last().map(|id| &blocks[*id as usize]) {
                    let score = crate::Score::or_zero(fence.score);
                    let fence = Entry { score, member: &fence.member };
                    assert!(before.entry(before.len() - 1) < fence && fence <= block.entry(0));
                }
                order.push(target);
                block.len() as u32
            } else {
                let below = &self.segments[target as usize];
                assert_eq!((below.above, below.lane + 1), (Some(place), segment.lane));
                assert_eq!(below.fence(0), fence);
                self.verify_segment(target, blocks, order)
            };
            assert_eq!(segment.spans[slot], span);
        }
        segment.spans.iter().sum()
    }
}
