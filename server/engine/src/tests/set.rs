use std::ops::{Bound, Range, RangeBounds};

use fastrand::Rng;

use super::model::{Model, Scores, member};
use crate::{Entry, Intent, Score, SortedSet, View, ZiplistLimits, set::Encoding};

const ALWAYS_SKIPLIST: ZiplistLimits = ZiplistLimits { max_entries: 0, max_value_bytes: 0 };
const ALWAYS_ZIPLIST: ZiplistLimits = ZiplistLimits { max_entries: 9999, max_value_bytes: 9999 };

struct Run {
    rng: Rng,
    scores: Scores,
    pool: usize,
    long: bool,
    limits: ZiplistLimits,
    set: SortedSet,
    model: Model,
}

impl Run {
    fn ranks(&mut self, most: usize) -> Range<usize> {
        let len = self.model.0.len();
        let count = self.rng.usize(..=most.min(len));
        let start = [0, len - count, self.rng.usize(..=len - count)][self.rng.usize(..3)];
        start..start + count
    }

    fn bound<T>(&mut self, value: T) -> Bound<T> {
        match self.rng.u8(..5) {
            0 => Bound::Unbounded,
            1 | 2 => Bound::Included(value),
            _ => Bound::Excluded(value),
        }
    }

    fn write(&mut self, step: usize, growing: bool) {
        let member = member(&mut self.rng, self.pool, self.long);
        let intents = [Intent::Read, Intent::Remove, Intent::Set(f64::NAN), Intent::Increment(1.0)];
        self.set.warm(intents.map(|intent| (&member[..], intent)));
        let roll = self.rng.u32(..1000);
        if roll < if growing { 850 } else { 200 } {
            let score = self.scores.pick(&mut self.rng, step);
            let old = self.set.insert(Entry { score, member: &member }, self.limits);
            assert_eq!(old, self.model.insert(score, &member));
        } else if roll < 960 {
            assert_eq!(self.set.remove(&member), self.model.remove(&member));
        } else if roll < 998 {
            let most = if growing { 3 } else { [40, self.pool][usize::from(roll == 997)] };
            let ranks = self.ranks(most);
            self.set.remove_ranks(ranks.clone());
            self.model.0.drain(ranks);
        } else {
            self.set = SortedSet::from_sorted(self.model.entries(), self.limits);
        }
    }

    fn read(&mut self, step: usize) {
        let [a, b] = [(); 2].map(|()| member(&mut self.rng, self.pool, self.long));
        assert_eq!(self.set.rank(&a), self.model.rank(&a));
        assert_eq!(self.set.score(&a), self.model.rank(&a).map(|(_, score)| score));

        let [low, high] = [step / 2, step].map(|step| self.scores.pick(&mut self.rng, step));
        let bounds = (self.bound(low), self.bound(high));
        let within = self.model.entries().filter(|entry| bounds.contains(&entry.score));
        assert!(self.set.range(self.set.ranks_by_score(bounds.0, bounds.1)).rev().eq(within.rev()));

        let bounds = (self.bound(&a[..]), self.bound(&b[..]));
        let within = self.model.entries().filter(|entry| bounds.contains(&entry.member));
        match self.set.ranks_by_member(bounds.0, bounds.1) {
            Some(ranks) => assert!(self.set.range(ranks).eq(within)),
            None => assert_ne!(self.model.0[0].0, self.model.0.last().unwrap().0),
        }
    }

    /// Grows and shrinks twice. Clones and views are held across changes, and checked after them.
    fn run(&mut self) {
        let mut held: Option<(SortedSet, Model, View, Range<usize>)> = None;
        for step in 0..self.pool * 4 {
            self.write(step, (step / self.pool).is_multiple_of(2));
            self.model.assert_matches(&self.set);
            self.read(step);
            if self.rng.u8(..40) > 0 {
                continue;
            }
            let Some((clone, model, mut view, ranks)) = held.take() else {
                let ranks = self.ranks(self.pool);
                let view = self.set.view(ranks.clone());
                held = Some((self.set.clone(), self.model.clone(), view, ranks));
                continue;
            };
            model.assert_matches(&clone);
            assert!(!clone.is_clone_of(&self.set) || model.0 == self.model.0);
            let mut expected = clone.range(ranks);
            while !view.is_empty() {
                match self.rng.bool() {
                    true => assert_eq!(view.pop_front(), expected.next()),
                    false => assert_eq!(view.pop_back(), expected.next_back()),
                }
            }
            assert_eq!((view.pop_front(), expected.next()), (None, None));
        }
    }
}

fn check(limits: ZiplistLimits, pool: usize, seeds: u64) {
    for (seed, scores) in (0..seeds).flat_map(|seed| Scores::ALL.map(|scores| (seed, scores))) {
        println!("seed {seed}, {scores:?}");
        let (rng, long) = (Rng::with_seed(seed), seed % 2 == 1);
        let (set, model) = Default::default();
        Run { rng, scores, pool, long, limits, set, model }.run();
    }
}

#[test]
fn ziplist_agrees_with_the_model() {
    check(ALWAYS_ZIPLIST, 200, 6);
}

#[test]
fn skiplist_agrees_with_the_model() {
    check(ALWAYS_SKIPLIST, 40, 40);
    check(ALWAYS_SKIPLIST, 1800, 2);
}

#[test]
fn the_change_of_encoding_agrees_with_the_model() {
    check(ZiplistLimits::DEFAULT, 350, 8);
}

fn add(set: &mut SortedSet, score: f64, member: &[u8], limits: ZiplistLimits) {
    set.insert(Entry { score: Score::or_zero(score), member }, limits);
}

#[test]
fn both_thresholds_include_their_bound() {
    let limits = ZiplistLimits::DEFAULT;
    let mut set = SortedSet::default();
    for id in 0..128 {
        add(&mut set, 0.0, &[id; 64], limits);
    }
    add(&mut set, 1.0, &[0; 64], limits);
    assert!(set.is_ziplist() && SortedSet::from_sorted(set.iter(), limits).is_ziplist());
    add(&mut set, 0.0, b"one more", limits);
    assert!(!set.is_ziplist() && !SortedSet::from_sorted(set.iter(), limits).is_ziplist());

    let mut set = SortedSet::default();
    add(&mut set, 0.0, &[0; 65], limits);
    assert!(!set.is_ziplist() && !SortedSet::from_sorted(set.iter(), limits).is_ziplist());
}

#[test]
fn members_beyond_sixteen_bit_offsets_stay_whole() {
    let limits = ZiplistLimits { max_entries: usize::MAX, max_value_bytes: usize::MAX };
    let (mut set, mut model) = (SortedSet::default(), Model::default());
    for (id, size) in [30_000, 35_535, 0, 1, 200_000, 65_536, 5].into_iter().enumerate() {
        let (score, member) = ((id % 3) as f64, vec![id as u8; size]);
        add(&mut set, score, &member, limits);
        model.insert(Score::or_zero(score), &member);
        model.assert_matches(&set);
    }
}

fn footprint(set: &SortedSet) -> (usize, usize) {
    let Encoding::Skiplist(list) = &set.0 else { panic!("a ziplist") };
    (list.block_count(), set.allocated_bytes())
}

#[test]
fn rising_and_falling_scores_leave_full_blocks() {
    for direction in [1.0, -1.0] {
        let mut set = SortedSet::default();
        for id in 0..1600_u16 {
            add(&mut set, direction * f64::from(id), &id.to_be_bytes(), ALWAYS_SKIPLIST);
        }
        assert_eq!(footprint(&set).0, 1600 / crate::skiplist::MAX_BLOCK_ENTRIES);
    }
}

#[test]
fn scattered_removals_merge_blocks_and_shrink_the_index() {
    let mut set = SortedSet::default();
    let mut ids: Vec<u32> = (0..20_000).collect();
    for id in &ids {
        add(&mut set, f64::from(*id), &id.to_be_bytes(), ALWAYS_SKIPLIST);
    }
    let (blocks, bytes) = footprint(&set);
    Rng::with_seed(1).shuffle(&mut ids);
    for id in &ids[200..] {
        set.remove(&id.to_be_bytes()).unwrap();
    }
    let left = footprint(&set);
    assert!(left.0 < blocks / 25 && left.1 < bytes / 25, "{left:?} of {blocks}, {bytes}");
}
