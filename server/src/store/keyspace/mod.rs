//! All keys, in shards.
//!
//! Any thread reads; only the sequencer writes. A command locks the shards of all its keys, in
//! rising order, before it looks at any: so there is no deadlock, and nobody sees half a command.

mod agenda;
mod capture;
mod edit;
mod scope;
mod shard;
mod value;

use std::{
    hash::BuildHasher,
    sync::{
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
};

use foldhash::quality::RandomState;
use parking_lot::{RwLock, RwLockReadGuard};
use zset_engine::{SortedSet, ZiplistLimits};

use self::{agenda::Agenda, capture::Captures, shard::Shard};
pub(crate) use self::{
    capture::{Capture, Frozen},
    edit::Editor,
    scope::Scope,
    value::{EMPTY, Type, Value, set_score},
};
use crate::{clock::Millis, work};

/// Many, so that growing or copying one shard's table is brief even with millions of keys.
pub(crate) const SHARDS: usize = 1024;

/// On its own cache line, so that readers of neighbouring shards do not slow each other.
#[repr(align(64))]
struct Locked(RwLock<Shard>);

pub(crate) struct Keyspace {
    shards: Box<[Locked]>,
    hasher: RandomState,
    len: AtomicUsize,
    stored_bytes: AtomicUsize,
    agenda: Agenda,
    captures: Captures,
    trash: mpsc::Sender<SortedSet>,
    pub ziplist: ZiplistLimits,
}

impl Keyspace {
    pub fn new(ziplist: ZiplistLimits) -> Self {
        let (trash, discarded) = mpsc::channel();
        std::thread::spawn(move || discarded.into_iter().for_each(drop));
        Self {
            shards: (0..SHARDS).map(|_| Locked(RwLock::default())).collect(),
            hasher: RandomState::default(),
            len: AtomicUsize::new(0),
            stored_bytes: AtomicUsize::new(0),
            agenda: Agenda::new(),
            captures: Captures::default(),
            trash,
            ziplist,
        }
    }

    pub fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// About how large a snapshot would be.
    pub fn stored_bytes(&self) -> usize {
        self.stored_bytes.load(Relaxed)
    }

    pub fn due_keys(&self, now: Millis, most: usize) -> Vec<String> {
        self.agenda.due_keys(now, most)
    }

    /// Visits the keys of one shard, at one point in time.
    pub fn visit_shard(&self, shard: usize, mut visit: impl FnMut(&str, &Value)) {
        self.read_shard(shard).iter().for_each(|(key, value)| visit(key, value));
    }

    /// Drops a set, on another thread if it is large.
    pub fn discard(&self, set: SortedSet) {
        if set.len() > work::LONG_MEMBERS {
            self.trash.send(set).expect("the thread runs as long as its sender lives");
        }
    }

    #[inline]
    fn read_shard(&self, shard: usize) -> RwLockReadGuard<'_, Shard> {
        let lock = &self.shards[shard].0;
        work::lock(|time| lock.try_read_for(time), || lock.read())
    }

    /// There is one writer, so this needs no atomic addition.
    #[inline]
    fn resize(&self, from_bytes: usize, to_bytes: usize) {
        self.stored_bytes.store(self.stored_bytes() + to_bytes - from_bytes, Relaxed);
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
