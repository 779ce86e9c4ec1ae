//! A run of links in one express lane.

use crate::{
    Entry,
    entry::{equal_run, partition_point, sorts_before},
};

/// Inline where it is short, so that a search among equal scores stays in one array.
type FenceMember = smallvec::SmallVec<[u8; 16]>;

/// The least key that belongs below a link.
#[derive(Clone, Default, PartialEq, Debug)]
pub(super) struct Fence {
    pub score: f64,
    pub member: FenceMember,
}

impl Fence {
    /// The shortest fence above `left` and not above `right`.
    pub fn between(left: Entry, right: Entry) -> Self {
        let member = if left.score == right.score {
            let shared = left.member.iter().zip(right.member).take_while(|(a, b)| a == b).count();
            &right.member[..=shared]
        } else {
            &[]
        };
        Self { score: right.score.get(), member: member.into() }
    }
}

/// Where a link stands.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub(super) struct Place {
    pub segment: u32,
    pub slot: u32,
}

/// Links, with each of their fields in an array of its own.
#[derive(Clone, Default)]
pub(super) struct Segment {
    /// `None` for the top lane's only segment.
    pub above: Option<Place>,
    /// The links of lane 0 lead to blocks, the others to segments.
    pub lane: u8,
    fence_scores: Vec<f64>,
    /// How each fence's member starts, which settles most ties from a few cache lines.
    fence_heads: Vec<u64>,
    fence_members: Vec<FenceMember>,
    pub spans: Vec<u32>,
    pub targets: Vec<u32>,
}

impl Segment {
    pub const LINK_BYTES: usize = size_of::<Fence>() + size_of::<u64>() + 2 * size_of::<u32>();

    pub fn in_lane(lane: u8) -> Self {
        Self { lane, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.targets.len()
    }

    pub fn fence(&self, slot: usize) -> Fence {
        Fence { score: self.fence_scores[slot], member: self.fence_members[slot].clone() }
    }

    pub fn set_fence(&mut self, slot: usize, fence: Fence) {
        self.fence_scores[slot] = fence.score;
        self.fence_heads[slot] = head_of(&fence.member);
        self.fence_members[slot] = fence.member;
    }

    pub fn insert(&mut self, slot: usize, fence: Fence, span: u32, target: u32) {
        self.fence_scores.insert(slot, fence.score);
        self.fence_heads.insert(slot, head_of(&fence.member));
        self.fence_members.insert(slot, fence.member);
        self.spans.insert(slot, span);
        self.targets.insert(slot, target);
    }

    pub fn remove(&mut self, slot: usize) {
        self.fence_scores.remove(slot);
        self.fence_heads.remove(slot);
        self.fence_members.remove(slot);
        self.spans.remove(slot);
        self.targets.remove(slot);
    }

    /// Moves the links from `slot` on to the end of `other`.
    pub fn move_tail(&mut self, slot: usize, other: &mut Self) {
        other.fence_scores.extend(self.fence_scores.drain(slot..));
        other.fence_heads.extend(self.fence_heads.drain(slot..));
        other.fence_members.extend(self.fence_members.drain(slot..));
        other.spans.extend(self.spans.drain(slot..));
        other.targets.extend(self.targets.drain(slot..));
    }

    /// The last link whose fence is not above `entry`.
    #[inline]
    pub fn slot_for(&self, entry: Entry) -> usize {
        let mut ties = equal_run(1..self.len(), |at| self.fence_scores[at], entry.score.get());
        if !ties.is_empty() {
            ties = equal_run(ties, |at| self.fence_heads[at], head_of(entry.member));
        }
        partition_point(ties, |at| !sorts_before(entry.member, &self.fence_members[at])) - 1
    }
}

/// The first eight bytes, padded with zeros: members whose heads differ are in the order of those.
#[inline]
fn head_of(member: &[u8]) -> u64 {
    let padded = || std::array::from_fn(|at| member.get(at).copied().unwrap_or(0));
    u64::from_be_bytes(member.first_chunk().copied().unwrap_or_else(padded))
}
