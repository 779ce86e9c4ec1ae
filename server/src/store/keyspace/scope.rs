//! The keys of one command, locked, with the time and the randomness that it may use.

use std::{
    cell::Cell,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use parking_lot::{RwLockReadGuard, RwLockWriteGuard};
use smallvec::SmallVec;
use zset_engine::SortedSet;

use super::{EMPTY, Keyspace, Shard, Type, Value, edit::Undo, shard_of};
use crate::{clock::Millis, error::Result, store::random::Random, work};

enum Guard<'a> {
    Read(RwLockReadGuard<'a, Shard>),
    Write(RwLockWriteGuard<'a, Shard>),
}

pub(crate) struct Scope<'a> {
    pub keyspace: &'a Arc<Keyspace>,
    pub now: Millis,
    /// A listing of keys shows only those that start with this.
    pub visible_prefix: &'a str,
    seed: Cell<u64>,
    /// In rising order of shard.
    guards: SmallVec<[(usize, Guard<'a>); 2]>,
    /// Published at the end, so that the count of keys never shows half a command.
    pub(super) keys_added: isize,
    /// Kept only inside a transaction.
    pub(super) undo: Option<Vec<Undo>>,
}

impl<'a> Scope<'a> {
    #[inline]
    pub fn reading(keyspace: &'a Arc<Keyspace>, keys: &[&str], now: Millis, seed: u64) -> Self {
        Self::locking(keyspace, keys, now, seed, |shard| Guard::Read(keyspace.read_shard(shard)))
    }

    /// Purges what is due under `keys`, so that no write meets anything expired.
    #[inline]
    pub fn writing(keyspace: &'a Arc<Keyspace>, keys: &[&str], now: Millis, seed: u64) -> Self {
        let mut scope = Self::unpurged(keyspace, keys, now, seed);
        if keyspace.agenda.has_due(now) {
            keys.iter().for_each(|key| scope.purge(key, usize::MAX));
        }
        scope
    }

    #[inline]
    pub fn unpurged(keyspace: &'a Arc<Keyspace>, keys: &[&str], now: Millis, seed: u64) -> Self {
        Self::locking(keyspace, keys, now, seed, |shard| {
            let lock = &keyspace.shards[shard].0;
            Guard::Write(work::lock(|time| lock.try_write_for(time), || lock.write()))
        })
    }

    #[inline]
    fn locking(
        keyspace: &'a Arc<Keyspace>,
        keys: &[&str],
        now: Millis,
        seed: u64,
        lock: impl Fn(usize) -> Guard<'a>,
    ) -> Self {
        let mut shards: SmallVec<[usize; 4]> =
            keys.iter().map(|key| shard_of(keyspace.hash(key))).collect();
        if shards.len() > 1 {
            shards.sort_unstable();
            shards.dedup();
        }
        let guards = shards.iter().map(|shard| (*shard, lock(*shard))).collect();
        Self {
            keyspace,
            now,
            visible_prefix: "",
            seed: Cell::new(seed),
            guards,
            keys_added: 0,
            undo: None,
        }
    }

    /// Whether any of `keys` has to be purged before it is read.
    #[inline]
    pub fn has_due(&self, keys: &[&str]) -> bool {
        let is_due =
            |key: &&str| self.value(key).and_then(Value::due).is_some_and(|due| due <= self.now);
        self.keyspace.agenda.has_due(self.now) && keys.iter().any(is_due)
    }

    #[inline]
    pub fn value(&self, key: &str) -> Option<&Value> {
        let hash = self.keyspace.hash(key);
        match &self.guards[self.guard_of(hash)].1 {
            Guard::Read(shard) => shard.get(hash, key),
            Guard::Write(shard) => shard.get(hash, key),
        }
    }

    /// The key's members, if it is of type `wanted` or missing.
    #[inline]
    pub fn set(&self, key: &str, wanted: Type) -> Result<&SortedSet> {
        let Some(value) = self.value(key) else { return Ok(&EMPTY) };
        value.expect_type(key, wanted)?;
        Ok(&value.set)
    }

    /// The key's members, whatever its type.
    pub fn any_set(&self, key: &str) -> &SortedSet {
        self.value(key).map_or(&EMPTY, |value| &value.set)
    }

    /// A generator of its own for each command of a transaction.
    pub fn random(&self) -> Random {
        let mut seeds = Random::new(self.seed.get());
        self.seed.set(seeds.next());
        Random::new(seeds.next())
    }

    #[inline]
    pub(super) fn shard_mut(&mut self, hash: u64) -> &mut Shard {
        let guard = self.guard_of(hash);
        match &mut self.guards[guard].1 {
            Guard::Write(shard) => shard,
            Guard::Read(_) => unreachable!("only a writing scope is borrowed mutably"),
        }
    }

    #[inline]
    fn guard_of(&self, hash: u64) -> usize {
        (self.guards.binary_search_by_key(&shard_of(hash), |(shard, _)| *shard))
            .expect("a command touches only the keys that it names")
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        if self.keys_added != 0 {
            // Wrapping addition also subtracts.
            self.keyspace.len.fetch_add(self.keys_added as usize, Relaxed);
        }
    }
}
