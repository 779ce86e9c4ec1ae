//! All keys, in shards.
//!
//! Any thread reads; only the sequencer writes. A command locks the shards of all its keys, in
//! rising order, before it looks at any: so there is no deadlock, and nobody sees half a command.

mod agenda;
mod capture;
mod edit;
mod editor;
mod scope;
mod shard;
mod value;

use std::{
    hash::BuildHasher,
    sync::{
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
};

use foldhash::quality::RandomState;
use parking_lot::{RwLock, RwLockReadGuard};
use smallvec::SmallVec;
use zset_engine::{WARM_GROUP, ZiplistLimits};

use self::{agenda::Agenda, capture::Captures, shard::Shard, value::Footprint};
pub(crate) use self::{
    capture::{Capture, Frozen},
    editor::Editor,
    scope::Scope,
    value::{EMPTY, Note, Type, Value, count_until, set_score, whole_score},
};
use super::receipts::Receipts;
use crate::{clock::Millis, work};

/// Many, so that growing or copying one shard's table is brief even with millions of keys.
const SHARDS: usize = 1024;

/// On its own cache line, so that readers of neighbouring shards do not slow each other.
#[repr(align(64))]
struct Locked(RwLock<Shard>);

pub(crate) struct Keyspace {
    shards: Box<[Locked]>,
    /// A bit for each shard that holds keys, so that listing few keys locks few shards.
    occupied: [AtomicU64; SHARDS / 64],
    hasher: RandomState,
    len: AtomicUsize,
    stored_bytes: AtomicUsize,
    expiring_members: AtomicUsize,
    agenda: Agenda,
    captures: Captures,
    trash: mpsc::Sender<Value>,
    pub ziplist: ZiplistLimits,
    pub receipts: Receipts,
    /// How often a replacement of all keys has begun or ended.
    pub replacements: AtomicU64,
}

impl Keyspace {
    pub fn new(ziplist: ZiplistLimits) -> Self {
        let (trash, discarded) = mpsc::channel();
        std::thread::spawn(move || discarded.into_iter().for_each(drop));
        Self {
            shards: (0..SHARDS).map(|_| Locked(RwLock::default())).collect(),
            occupied: Default::default(),
            hasher: RandomState::default(),
            len: AtomicUsize::new(0),
            stored_bytes: AtomicUsize::new(0),
            expiring_members: AtomicUsize::new(0),
            agenda: Agenda::new(),
            captures: Captures::default(),
            trash,
            ziplist,
            receipts: Receipts::default(),
            replacements: AtomicU64::new(0),
        }
    }

    pub fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// About how large a snapshot would be.
    pub fn stored_bytes(&self) -> usize {
        self.stored_bytes.load(Relaxed)
    }

    /// Keys that have something due, soonest first: about `work` keys and members in all.
    pub fn due_keys(&self, now: Millis, work: usize) -> Vec<String> {
        let (mut keys, mut members) = (self.agenda.due_keys(now, work), 0);
        keys.retain(|key| {
            let has_room = members < work;
            members += if has_room { self.due_members(key, now) } else { 0 };
            has_room
        });
        keys
    }

    /// Whether any key could have a long purge ahead of it. It locks nothing.
    #[inline]
    pub fn may_purge_long(&self, now: impl FnOnce() -> Millis) -> bool {
        self.expiring_members.load(Relaxed) > work::LONG_MEMBERS && self.agenda.has_due(now())
    }

    pub fn due_members(&self, key: &str, now: Millis) -> usize {
        self.peek(key, |value| value.due_members(now)).unwrap_or(0)
    }

    /// Loads these keys side by side, if there are too many for the cache.
    #[inline]
    pub fn warm<'a>(&self, keys: impl Iterator<Item = &'a str>) {
        const CACHED_KEYS: usize = 10_000;
        if self.len() <= CACHED_KEYS {
            return;
        }
        // Never waiting for a lock is what allows taking them in any order.
        let lock = |hash| Some((hash, self.shards[shard_of(hash)].0.try_read()?));
        let shards: SmallVec<[_; WARM_GROUP]> =
            keys.map(|key| self.hash(key)).filter_map(lock).collect();
        let values: SmallVec<[_; WARM_GROUP]> =
            shards.iter().filter_map(|(hash, shard)| shard.guess(*hash)).collect();
        values.iter().for_each(|value| value.set.prefetch_if_small());
    }

    /// Looks at one key, expired or not.
    #[inline]
    pub fn peek<T>(&self, key: &str, look: impl FnOnce(&Value) -> T) -> Option<T> {
        let hash = self.hash(key);
        self.read_shard(shard_of(hash)).get(hash, key).map(look)
    }

    /// The first shard from `first` on that holds keys.
    pub fn next_occupied(&self, first: usize) -> Option<usize> {
        (first / 64..SHARDS / 64).find_map(|word| {
            let skipped = first.saturating_sub(word * 64);
            let bits = self.occupied[word].load(Relaxed) >> skipped << skipped;
            (bits != 0).then(|| word * 64 + bits.trailing_zeros() as usize)
        })
    }

    /// There is one writer, so this needs no atomic change.
    fn set_occupied(&self, shard: usize, is_occupied: bool) {
        let (word, bit) = (&self.occupied[shard / 64], shard % 64);
        word.store(word.load(Relaxed) & !(1 << bit) | u64::from(is_occupied) << bit, Relaxed);
    }

    /// Visits the keys of one shard, at one point in time.
    pub fn visit_shard(&self, shard: usize, mut visit: impl FnMut(&str, &Value)) {
        self.read_shard(shard).iter().for_each(|(key, value)| visit(key, value));
    }

    /// Drops a value, on another thread if it is large.
    pub fn discard(&self, value: Value) {
        if value.set.len() > work::LONG_MEMBERS {
            self.trash.send(value).expect("the thread runs as long as its sender lives");
        }
    }

    #[inline]
    fn read_shard(&self, shard: usize) -> RwLockReadGuard<'_, Shard> {
        let lock = &self.shards[shard].0;
        work::lock(|time| lock.try_read_for(time), || lock.read())
    }

    /// There is one writer, so this needs no atomic addition.
    #[inline]
    fn resize(&self, from: Footprint, to: Footprint) {
        let change = |total: &AtomicUsize, from, to| {
            if from != to {
                total.store(total.load(Relaxed) + to - from, Relaxed);
            }
        };
        change(&self.stored_bytes, from.stored_bytes, to.stored_bytes);
        change(&self.expiring_members, from.expiring_members, to.expiring_members);
    }

    #[inline]
    fn hash(&self, key: &str) -> u64 {
        self.hasher.hash_one(key)
    }
}

/// From bits that the shard's own table does not use.
#[inline]
fn shard_of(hash: u64) -> usize {
    (hash >> 40) as usize % SHARDS
}
