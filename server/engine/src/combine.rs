//! Union, intersection and difference. Results borrow their members from the inputs.

use hashbrown::HashTable;
use prefetch_index::prefetch_index;
use smallvec::SmallVec;

use crate::{Entry, Intent, Score, SortedSet, WARM_GROUP, hash::Hash};

/// Up to here, plain methods are the faster.
const CACHED_ENTRIES: usize = if cfg!(test) { 100 } else { 4096 };

/// How the scores of one member combine. Steps follow the order of the inputs, and one that would
/// give NaN gives 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Aggregate {
    Sum,
    Min,
    Max,
    /// The sum of the weights, whatever the scores.
    Count,
}

impl Aggregate {
    fn weigh(self, score: Score, weight: f64) -> Score {
        Score::or_zero(if self == Self::Count { weight } else { score.get() * weight })
    }

    fn fold(self, total: Score, next: Score) -> Score {
        match self {
            Self::Sum | Self::Count => Score::or_zero(total.get() + next.get()),
            Self::Min => total.min(next),
            Self::Max => total.max(next),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub set: &'a SortedSet,
    pub weight: f64,
}

/// The members of any input, unsorted, but in a run for each input. Stops early once there are
/// `enough`, when the scores are incomplete.
pub fn union<'a>(inputs: &[Input<'a>], aggregate: Aggregate, enough: usize) -> Vec<Entry<'a>> {
    let mut distinct: Vec<_> = inputs.iter().map(|input| input.set).collect();
    distinct.sort_unstable_by_key(|set| std::ptr::from_ref(*set));
    distinct.dedup_by_key(|set| std::ptr::from_ref(*set));
    let total: usize = distinct.iter().map(|set| set.len()).sum();
    let mut entries: Vec<Entry> = Vec::with_capacity(total.min(enough));
    let mut seen = Seen::with_room(total.min(enough));
    for input in inputs {
        let mut walk = input.set.iter();
        let mut group = Vec::with_capacity(WARM_GROUP.min(walk.len()));
        while walk.len() > 0 {
            group.extend(
                walk.by_ref().take(WARM_GROUP).map(|entry| (entry, seen.prefetch(entry.member))),
            );
            if total > CACHED_ENTRIES {
                let guesses =
                    || group.iter().filter_map(|(_, hash)| seen.find(*hash, |_| true).ok());
                guesses().for_each(|at| prefetch_index(&entries, at));
                guesses().for_each(|at| prefetch_index(entries[at].member, 0));
            }
            for (Entry { score, member }, hash) in group.drain(..) {
                if entries.len() >= enough {
                    return entries;
                }
                let score = aggregate.weigh(score, input.weight);
                match seen.find(hash, |at| entries[at].member == member) {
                    Ok(at) => entries[at].score = aggregate.fold(entries[at].score, score),
                    Err(free) => {
                        seen.fill(free, hash, entries.len());
                        entries.push(Entry { score, member });
                    }
                }
            }
        }
    }
    entries
}

/// Where each member of a union stands. A general table could not be told to load a slot ahead.
struct Seen {
    /// Half of the member's hash, then its position plus one; 0 is free.
    slots: Vec<u64>,
}

impl Seen {
    fn with_room(members: usize) -> Self {
        Self { slots: vec![0; members + members / 2 + 1] }
    }

    #[inline]
    fn prefetch(&self, member: &[u8]) -> Hash {
        let hash = Hash::of(member);
        prefetch_index(&self.slots, hash.bucket(self.slots.len()));
        hash
    }

    /// The position that `is_it` accepts, or else a free slot.
    #[inline]
    fn find(&self, hash: Hash, is_it: impl Fn(usize) -> bool) -> Result<usize, usize> {
        let mut at = hash.bucket(self.slots.len());
        while self.slots[at] != 0 {
            let position = self.slots[at] as u32 as usize - 1;
            if self.slots[at] >> 32 == hash.bits() & 0xFFFF_FFFF && is_it(position) {
                return Ok(position);
            }
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
        Err(at)
    }

    #[inline]
    fn fill(&mut self, slot: usize, hash: Hash, position: usize) {
        self.slots[slot] =
            hash.bits() << 32 | u64::from(u32::try_from(position + 1).expect("a set's size limit"));
    }
}

/// The members of every input, in the order of the smallest, which is the only one walked.
/// There must be one.
pub fn intersection<'a>(
    inputs: &[Input<'a>],
    aggregate: Aggregate,
) -> impl Iterator<Item = Entry<'a>> {
    let walked = inputs.iter().map(|input| input.set).min_by_key(|set| set.len());
    let walked = walked.expect("there is an input");
    let others = inputs.iter().map(|input| input.set).filter(|set| !std::ptr::eq(*set, walked));
    sift(walked, others, move |entry, hash| {
        let mut total = None;
        for Input { set, weight } in inputs {
            let is_walked = std::ptr::eq(*set, walked);
            let score = if is_walked { entry.score } else { set.score_hashed(entry.member, hash)? };
            let score = aggregate.weigh(score, *weight);
            total = Some(total.map_or(score, |total| aggregate.fold(total, score)));
        }
        total
    })
}

/// The entries of `first` whose members are in none of `others`, in order.
pub fn difference<'a>(
    first: &'a SortedSet,
    others: impl IntoIterator<Item = &'a SortedSet>,
) -> impl Iterator<Item = Entry<'a>> {
    // Small sets are pooled, so that many of them cost their total size and not a look-up each.
    let (small, large): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|other| other.len() < first.len() / 4);
    let mut pool = HashTable::with_capacity(small.iter().map(|set| set.len()).sum());
    for Entry { member, .. } in small.into_iter().flat_map(SortedSet::iter) {
        let rehash = |member: &&[u8]| Hash::of(member).bits();
        pool.entry(rehash(&member), |other| *other == member, rehash).or_insert(member);
    }

    sift(first, large.clone(), move |entry, hash| {
        let is_kept = pool.find(hash.bits(), |other| *other == entry.member).is_none()
            && large.iter().all(|set| set.score_hashed(entry.member, hash).is_none());
        is_kept.then_some(entry.score)
    })
}

/// The members of `set` to which `judge` gives a score. They are first warmed in `others`.
fn sift<'a>(
    set: &'a SortedSet,
    others: impl IntoIterator<Item = &'a SortedSet>,
    judge: impl Fn(Entry, Hash) -> Option<Score>,
) -> impl Iterator<Item = Entry<'a>> {
    // The later inputs of a long list are rarely reached.
    const MOST_WARMED: usize = 2;
    let others: Vec<_> =
        others.into_iter().filter(|other| other.is_worth_warming()).take(MOST_WARMED).collect();
    let (mut walk, mut ahead) = (set.iter(), set.iter());
    std::iter::from_fn(move || {
        loop {
            // One group ahead, so that the last of its loads have time to arrive.
            while !others.is_empty() && ahead.len() > 0 && walk.len() - ahead.len() <= WARM_GROUP {
                let group: SmallVec<[_; WARM_GROUP]> = ahead
                    .by_ref()
                    .take(WARM_GROUP)
                    .map(|entry| (entry.member, Intent::Read))
                    .collect();
                others.iter().for_each(|other| other.warm(group.iter().copied()));
            }
            let entry = walk.next()?;
            if let Some(score) = judge(entry, Hash::of(entry.member)) {
                return Some(Entry { score, ..entry });
            }
        }
    })
}

/// Puts entries into a set's order.
pub fn sort(entries: &mut [Entry]) {
    if entries.len() <= CACHED_ENTRIES {
        return entries.sort();
    }
    // Both sorts are stable, and the second merges runs that are in order already, as those of
    // plain sets are.
    if !entries.is_sorted_by_key(|entry| entry.score) {
        radsort::sort_by_key(entries, |entry| entry.score.get());
    }
    entries.chunk_by_mut(|a, b| a.score == b.score).for_each(<[_]>::sort);
}

/// The entries, each loaded some steps before its turn: after a sort they lie all over memory.
pub fn fetching_ahead<'a>(entries: &[Entry<'a>]) -> impl Iterator<Item = Entry<'a>> {
    const STEPS: usize = 16;
    entries.iter().enumerate().map(|(at, entry)| {
        if let Some(Entry { member, .. }) = entries.get(at + STEPS) {
            prefetch_index(member, 0);
            prefetch_index(member, member.len().saturating_sub(1));
        }
        *entry
    })
}
