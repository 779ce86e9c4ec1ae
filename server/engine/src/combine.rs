//! Union, intersection and difference. Results borrow their members from the inputs.

use hashbrown::{HashTable, hash_table};

use crate::{Entry, Score, SortedSet, hash::Hash};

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
    let largest = inputs.iter().map(|input| input.set.len()).max().unwrap_or(0).min(enough);
    let mut entries: Vec<Entry> = Vec::with_capacity(largest);
    // Half of each hash is kept, so that growing the table reads no member.
    let mut seen: HashTable<(u32, u32)> = HashTable::with_capacity(largest);
    let widen = |half: u32| u64::from(half) << 32 | u64::from(half);

    for input in inputs {
        for Entry { score, member } in input.set.iter() {
            if entries.len() >= enough {
                return entries;
            }
            let score = aggregate.weigh(score, input.weight);
            let half = Hash::of(member).bits() as u32;
            let same =
                |(other, at): &(u32, u32)| *other == half && entries[*at as usize].member == member;
            match seen.entry(widen(half), same, |(half, _)| widen(*half)) {
                hash_table::Entry::Occupied(slot) => {
                    let total = &mut entries[slot.get().1 as usize].score;
                    *total = aggregate.fold(*total, score);
                }
                hash_table::Entry::Vacant(slot) => {
                    slot.insert((half, entries.len().try_into().expect("a set's size limit")));
                    entries.push(Entry { score, member });
                }
            }
        }
    }
    entries
}

/// The members of every input, in the order of the smallest, which is the only one walked.
pub fn intersection<'a>(
    inputs: &[Input<'a>],
    aggregate: Aggregate,
) -> impl Iterator<Item = Entry<'a>> {
    let smallest = inputs.iter().map(|input| input.set).min_by_key(|set| set.len());
    let others = move |member| inputs.iter().for_each(|input| input.set.prefetch(member));
    smallest.into_iter().flat_map(move |walked| {
        looking_ahead(walked, others).filter_map(move |entry| {
            let (hash, mut total) = (Hash::of(entry.member), None);
            for Input { set, weight } in inputs {
                let is_walked = std::ptr::eq(*set, walked);
                let score =
                    if is_walked { entry.score } else { set.score_hashed(entry.member, hash)? };
                let score = aggregate.weigh(score, *weight);
                total = Some(total.map_or(score, |total| aggregate.fold(total, score)));
            }
            Some(Entry { score: total?, member: entry.member })
        })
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

    let ahead = large.clone();
    let prefetch = move |member| ahead.iter().for_each(|set| set.prefetch(member));
    looking_ahead(first, prefetch).filter(move |entry| {
        let hash = Hash::of(entry.member);
        pool.find(hash.bits(), |other| *other == entry.member).is_none()
            && large.iter().all(|set| set.score_hashed(entry.member, hash).is_none())
    })
}

/// Walks `set`, and shows each member to `prefetch` some steps before its turn.
fn looking_ahead<'a>(
    set: &'a SortedSet,
    prefetch: impl Fn(&'a [u8]),
) -> impl Iterator<Item = Entry<'a>> {
    const STEPS: usize = 8;
    let first = if set.is_ziplist() { set.len() } else { STEPS.min(set.len()) };
    let mut ahead = set.range(first..set.len());
    set.iter().inspect(move |_| {
        if let Some(entry) = ahead.next() {
            prefetch(entry.member);
        }
    })
}
