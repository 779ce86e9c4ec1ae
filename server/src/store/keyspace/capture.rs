//! The whole keyspace at one point in time, without a pause and without a copy.
//!
//! A capture is read one shard at a time. Until a shard's turn, the first write to each of its keys
//! sets aside what the key held. Reading the shard then prefers what was set aside.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use compact_str::CompactString;
use foldhash::HashMap;
use parking_lot::Mutex;
use smallvec::SmallVec;
use zset_engine::View;

use super::{Keyspace, Note, SHARDS, Type, Value, shard_of};
use crate::{clock::Millis, store::receipts::FrozenReceipts};

/// A value that no write can change. Unlike a clone, it shares no index, and lets go as it is read.
pub(crate) struct Frozen {
    pub r#type: Type,
    pub deadline: Option<Millis>,
    /// The notes, then the members themselves. A snapshot takes them from the end.
    pub columns: SmallVec<[(Option<Note>, View); 1]>,
}

impl From<&Value> for Frozen {
    fn from(value: &Value) -> Self {
        let notes = Note::ALL.into_iter().filter_map(|note| Some((Some(note), value.notes(note)?)));
        let columns =
            notes.chain([(None, &value.set)]).map(|(note, set)| (note, set.view(0..set.len())));
        Self { r#type: value.r#type, deadline: value.deadline(), columns: columns.collect() }
    }
}

/// What keys held when the capture began; `None` for those that did not exist.
type SetAside = HashMap<CompactString, Option<Frozen>>;

/// For each shard, `None` once it has been read. Locked only under the shard's own lock.
type Unread = [Mutex<Option<SetAside>>];

/// The captures under way.
#[derive(Default)]
pub(super) struct Captures {
    any: AtomicBool,
    all: Mutex<Vec<Weak<Unread>>>,
}

impl Captures {
    /// Call with what `key` holds before a change, under its shard's write lock.
    #[inline]
    pub fn preserve(&self, hash: u64, key: &str, value: Option<&Value>) {
        if self.any.load(Relaxed) {
            self.set_aside(shard_of(hash), key, value);
        }
    }

    fn set_aside(&self, shard: usize, key: &str, value: Option<&Value>) {
        let mut all = self.all.lock();
        all.retain(|capture| {
            let Some(unread) = capture.upgrade() else { return false };
            if let Some(set_aside) = &mut *unread[shard].lock()
                && !set_aside.contains_key(key)
            {
                set_aside.insert(key.into(), value.map(Frozen::from));
            }
            true
        });
        self.any.store(!all.is_empty(), Relaxed);
    }
}

/// Yields every key once. Dropping it ends the capture.
pub(crate) struct Capture {
    keyspace: Arc<Keyspace>,
    unread: Arc<Unread>,
    next_shard: usize,
    ready: Vec<(CompactString, Frozen)>,
    pub receipts: FrozenReceipts,
}

impl Capture {
    pub(in crate::store) fn begin(keyspace: &Arc<Keyspace>) -> Self {
        let unread = (0..SHARDS).map(|_| Mutex::new(Some(SetAside::default()))).collect();
        keyspace.captures.all.lock().push(Arc::downgrade(&unread));
        keyspace.captures.any.store(true, Relaxed);
        let receipts = keyspace.receipts.freeze();
        Self { keyspace: Arc::clone(keyspace), unread, next_shard: 0, ready: Vec::new(), receipts }
    }

    fn read_shard(&mut self) {
        let shard = self.keyspace.read_shard(self.next_shard);
        let set_aside = self.unread[self.next_shard].lock().take().unwrap_or_default();
        let unchanged = shard.iter().filter(|(key, _)| !set_aside.contains_key(*key));
        self.ready.extend(unchanged.map(|(key, value)| (key.into(), value.into())));
        drop(shard);
        self.ready.extend(set_aside.into_iter().filter_map(|(key, old)| Some((key, old?))));
        self.next_shard += 1;
    }
}

impl Iterator for Capture {
    type Item = (CompactString, Frozen);

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() && self.next_shard < SHARDS {
            self.read_shard();
        }
        self.ready.pop()
    }
}
