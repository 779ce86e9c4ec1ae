//! Seeded commands that are well-formed, and that collide: few keys, few scores and short times.

mod commands;

use fastrand::Rng;
use prost_types::{Duration, Timestamp};
use zset_proto::v1::*;
use zset_test_support::{Millis, stock::duration};

use crate::requests::timestamp;

const SORTED_SETS: [&str; 3] = ["board", "feed", "queue"];
const SETS: [&str; 2] = ["tags", "follows"];
/// Only commands on whole keys touch these, as the schema leaves their members open.
pub const LIMITERS: [&str; 2] = ["limiter", "other limiter"];
/// Ties, sums that depend on their order, and sums that have no value.
const SCORES: [f64; 12] =
    [0.0, -0.0, 1.0, 1.0, 2.0, 3.0, -1.0, 0.1, 2.5, 1e16, f64::INFINITY, f64::NEG_INFINITY];
const REMEMBERED_CLAIMS: usize = 12;

pub fn collections() -> impl Iterator<Item = String> {
    SORTED_SETS.into_iter().chain(SETS).map(String::from)
}

pub struct Generator {
    pub rng: Rng,
    pub now: Millis,
    pub members: Vec<String>,
    /// The latest that the server gave out, whether or not they still hold.
    claims: Vec<Claim>,
    /// The limiters' usual one.
    window: Millis,
}

impl Generator {
    pub fn new(seed: u64, now: Millis, members: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        let odd = ["".into(), "茶".into(), "too long for a ziplist ".repeat(3)];
        let members = odd.into_iter().chain((3..members).map(|n| format!("m{n}"))).collect();
        let made_up =
            Claim { member: Some("m3".into()), token: Some("0".into()), ..Claim::default() };
        Self { window: rng.i64(5..200), rng, now, members, claims: vec![made_up] }
    }

    pub fn remember(&mut self, claim: Claim) {
        self.claims.insert(0, claim);
        self.claims.truncate(REMEMBERED_CLAIMS);
    }

    fn one_in(&mut self, times: usize) -> bool {
        self.rng.usize(..times) == 0
    }

    fn maybe<T>(&mut self, one_in: usize, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.one_in(one_in).then(|| make(self))
    }

    fn several<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.rng.usize(1..=most)).map(|_| make(self)).collect()
    }

    fn any_key(&mut self) -> String {
        self.rng.choice(collections().collect::<Vec<_>>()).unwrap()
    }

    /// Now and then it is a key that is likely to have the other type.
    fn key_among(&mut self, keys: &[&str]) -> String {
        if self.one_in(25) { self.any_key() } else { self.rng.choice(keys).unwrap().to_string() }
    }

    fn zset(&mut self) -> String {
        self.key_among(&SORTED_SETS)
    }

    fn set(&mut self) -> String {
        self.key_among(&SETS)
    }

    fn queue(&mut self) -> String {
        self.key_among(&["queue"])
    }

    fn limiter(&mut self) -> String {
        self.rng.choice(LIMITERS).unwrap().into()
    }

    /// Two keys for a command on whole keys.
    fn key_pair(&mut self) -> (String, String) {
        match self.rng.u8(..6) {
            0 => (self.limiter(), self.limiter()),
            1 => (self.set(), self.set()),
            _ => (self.zset(), self.zset()),
        }
    }

    fn member(&mut self) -> String {
        self.rng.choice(&self.members).unwrap().clone()
    }

    fn some_members(&mut self) -> Vec<String> {
        let most = self.size();
        self.several(most.max(1) as usize, Self::member)
    }

    fn some_claims(&mut self) -> Vec<Claim> {
        self.several(3, |it| {
            let newest = it.rng.usize(..it.claims.len());
            it.claims[it.rng.usize(..=newest)].clone()
        })
    }

    /// Mostly small, but up to the size of a whole set.
    fn size(&mut self) -> i64 {
        let most = if self.one_in(3) { self.members.len() as i64 } else { 4 };
        self.rng.i64(0..=most)
    }

    fn limit(&mut self) -> Option<i64> {
        self.maybe(2, Self::size)
    }

    fn positive_count(&mut self) -> Option<i64> {
        self.limit().map(|count| count + 1)
    }

    fn offset(&mut self) -> i64 {
        self.maybe(4, Self::size).unwrap_or(0)
    }

    fn score(&mut self) -> f64 {
        match self.rng.u8(..8) {
            0 => (self.now + self.rng.i64(-20..20)) as f64,
            _ => self.rng.choice(SCORES).unwrap(),
        }
    }

    fn entry(&mut self) -> Entry {
        Entry { member: Some(self.member()), score: Some(self.score()), rank: None }
    }

    /// Positive, and sometimes not a whole millisecond.
    fn time(&mut self) -> Duration {
        let longest = if self.rng.bool() { 20 } else { 600 };
        let whole = duration(self.rng.i64(1..longest));
        Duration { nanos: whole.nanos - self.maybe(4, |_| 999_999).unwrap_or(0), ..whole }
    }

    fn moment(&mut self) -> Timestamp {
        let whole = timestamp(self.now + self.rng.i64(-5..40));
        Timestamp { nanos: whole.nanos + i32::from(self.one_in(4)), ..whole }
    }

    /// `key_ttl`, `key_ttl_nx` and `member_ttl`.
    fn lifetimes(&mut self) -> (Option<Duration>, bool, Option<Duration>) {
        let key_ttl = self.maybe(8, Self::time);
        (key_ttl, key_ttl.is_some() && self.rng.bool(), self.maybe(4, Self::time))
    }

    /// `nx`, `xx`, `gt` and `lt`.
    fn conditions(&mut self) -> [bool; 4] {
        let chosen = ["nx", "xx", "gt", "lt", "xx gt", "xx lt"].get(self.rng.usize(..14));
        ["nx", "xx", "gt", "lt"].map(|name| chosen.is_some_and(|chosen| chosen.contains(name)))
    }

    /// A bound, which a removal may not leave out.
    fn bound<T>(&mut self, removal: bool, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.maybe(if removal { 1 } else { 2 }, make)
    }

    fn ranks(&mut self, removal: bool) -> RankRange {
        let rank = |it: &mut Self| if it.rng.bool() { it.size() } else { -it.size() };
        RankRange { start: self.bound(removal, rank), stop: self.bound(removal, rank) }
    }

    fn scores(&mut self, removal: bool) -> ScoreRange {
        let (min, max) = (self.bound(removal, Self::score), self.bound(removal, Self::score));
        let (min_exclusive, max_exclusive) = (self.rng.bool(), self.rng.bool());
        ScoreRange {
            min,
            max,
            min_exclusive: min_exclusive && min.is_some(),
            max_exclusive: max_exclusive && max.is_some(),
        }
    }

    fn names(&mut self, removal: bool) -> LexRange {
        let (min, max) = (self.bound(removal, Self::member), self.bound(removal, Self::member));
        LexRange {
            min_exclusive: min.is_some() && self.rng.bool(),
            max_exclusive: max.is_some() && self.rng.bool(),
            min,
            max,
            prefix: self.maybe(4, |it| it.member().chars().take(2).collect()),
            ..LexRange::default()
        }
    }
}
