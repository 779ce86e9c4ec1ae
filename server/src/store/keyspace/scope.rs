//! The keys of one command, locked, with the time and the randomness that it may use.

use std::{
    cell::Cell,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use parking_lot::{RwLockReadGuard, RwLockWriteGuard};
use smallvec::SmallVec;
use zset_engine::SortedSet;
use zset_proto::Reason;

use super::{EMPTY, Keyspace, Shard, Type, Value, edit::Undo, shard_of};
use crate::{
    clock::Millis,
    error::{Error, Result},
    limits::MAX_WORK_A_TRANSACTION,
    store::random::Random,
    work,
};

enum Guard<'a> {
    Read(RwLockReadGuard<'a, Shard>),
    Write(RwLockWriteGuard<'a, Shard>),
}

enum Guards<'a> {
    One(Guard<'a>),
    /// In rising order of shard.
    Many(Vec<(usize, Guard<'a>)>),
}

#[inline]
fn position_of(guards: &[(usize, Guard)], hash: u64) -> usize {
    (guards.binary_search_by_key(&shard_of(hash), |(shard, _)| *shard))
        .expect("a command touches only the keys that it names")
}

pub(crate) struct Scope<'a> {
    pub keyspace: &'a Arc<Keyspace>,
    pub now: Millis,
    /// A listing of keys shows only those that start with this.
    pub visible_prefix: &'a str,
    seed: Cell<u64>,
    /// How many more members long commands may go through. Only a transaction has a bound.
    pub work_left: Cell<usize>,
    guards: Guards<'a>,
    /// Published at the end, so that the count of keys never shows half a command.
    pub(super) keys_added: isize,
    /// Hashes whose shards were left empty. A scan must not pass them by until the end either.
    pub(super) emptied: SmallVec<[u64; 1]>,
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
        let guards = if let [key] = keys {
            Guards::One(lock(shard_of(keyspace.hash(key))))
        } else {
            let mut shards: Vec<_> = keys.iter().map(|key| shard_of(keyspace.hash(key))).collect();
            shards.sort_unstable();
            shards.dedup();
            Guards::Many(shards.iter().map(|shard| (*shard, lock(*shard))).collect())
        };
        Self {
            keyspace,
            now,
            visible_prefix: "",
            seed: Cell::new(seed),
            work_left: Cell::new(usize::MAX),
            guards,
            keys_added: 0,
            emptied: SmallVec::new(),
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
        let guard = match &self.guards {
            Guards::One(guard) => guard,
            Guards::Many(guards) => &guards[position_of(guards, hash)].1,
        };
        match guard {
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

    /// Call before going through about `members` members whose number the request does not bound.
    pub fn charge(&self, members: usize) -> Result<()> {
        let left = self.work_left.get().checked_sub(members).ok_or_else(|| {
            let limit = MAX_WORK_A_TRANSACTION;
            let message =
                format_args!("a transaction may go through {limit} members; run this outside one");
            Error::new(Reason::LimitExceeded, message)
        })?;
        self.work_left.set(left);
        Ok(())
    }

    /// A generator of its own for each command of a transaction.
    pub fn random(&self) -> Random {
        let mut seeds = Random::new(self.seed.get());
        self.seed.set(seeds.next());
        Random::new(seeds.next())
    }

    #[inline]
    pub(super) fn shard_mut(&mut self, hash: u64) -> &mut Shard {
        let guard = match &mut self.guards {
            Guards::One(guard) => guard,
            Guards::Many(guards) => {
                let position = position_of(guards, hash);
                &mut guards[position].1
            }
        };
        match guard {
            Guard::Write(shard) => shard,
            Guard::Read(_) => unreachable!("only a writing scope is borrowed mutably"),
        }
    }
}

impl Drop for Scope<'_> {
    #[inline]
    fn drop(&mut self) {
        while let Some(hash) = self.emptied.pop() {
            let is_empty = self.shard_mut(hash).is_empty();
            self.keyspace.set_occupied(shard_of(hash), !is_empty);
        }
        if self.keys_added != 0 {
            // Wrapping addition also subtracts.
            self.keyspace.len.fetch_add(self.keys_added as usize, Relaxed);
        }
    }
}
