//! The state machine: the keyspace, and commands as functions of it.
//!
//! Writes are deterministic. They read no clock, randomness or setting but the `Stamp` of their
//! log entry, and none depends on hash order or encoding.

mod applier;
mod commands;
mod digest;
mod forecast;
mod keyspace;
pub(crate) mod output;
mod pattern;
mod random;
mod receipts;

use std::sync::{Arc, atomic::Ordering::SeqCst};

use smallvec::SmallVec;
use zset_engine::{Entry, ZiplistLimits};
use zset_proto::{
    Keyed,
    v1::{self, command::Kind},
};

pub(crate) use self::{
    applier::{Applier, Stamp},
    commands::{
        Prepared, args, check, found_nothing, is_keyless_read, is_streamed, is_write, nothing,
        would_wait,
    },
    forecast::{Forecast, Growth, growth_of},
    keyspace::{Capture, Frozen, Note, Type, Value, set_score},
    receipts::{IdempotencyToken, Receipts, TokenId},
};
use self::{
    commands::{Handler, handler},
    keyspace::{Keyspace, Scope, count_until},
    output::Output,
};
use crate::{clock::Millis, error::Result, work};

const KEYS_A_PURGE: usize = 1024;
/// The size of a logged slice: changing it changes what a log means.
const MEMBERS_A_PURGE: usize = 4096;

/// A sorted set, as a queue.
#[derive(Default)]
pub(crate) struct Supply {
    pub members: usize,
    pub due: usize,
    /// When the first of the others is due.
    pub next_due: Option<Millis>,
}

#[derive(Clone)]
pub(crate) struct Store {
    keyspace: Arc<Keyspace>,
}

impl Store {
    pub fn new(ziplist: ZiplistLimits) -> Self {
        Self { keyspace: Arc::new(Keyspace::new(ziplist)) }
    }

    /// Runs a read, from any thread. Returns `None` if its keys must be purged first. A listing
    /// of keys shows only those with `prefix`.
    #[inline]
    pub fn read(&self, command: &Kind, now: Millis, prefix: &str) -> Option<Result<Output>> {
        let Handler::Read(read) = handler(command) else { unreachable!("writes are logged") };
        let keys = keys_of(command);
        let mut scope = Scope::reading(&self.keyspace, &keys, now, fastrand::u64(..));
        scope.visible_prefix = prefix;
        (!scope.has_due(&keys)).then(|| work::sized(read.size(), || read.run(&scope)))
    }

    /// Loads what these commands are about to touch.
    #[inline]
    pub fn warm(&self, commands: &[v1::Command]) {
        commands::warm(&self.keyspace, commands);
    }

    /// The keyspace as it is now, to be read while writes go on. Call between log entries.
    pub fn capture(&self) -> Capture {
        Capture::begin(&self.keyspace)
    }

    /// Sets a key, for loading a snapshot.
    pub fn restore(&self, key: &str, value: Value) {
        Scope::unpurged(&self.keyspace, &[key], 0, 0).put(key, Some(value));
    }

    /// Empties the store and lets `load` fill it. Call between log entries.
    pub fn replace<T, E>(&self, load: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        self.keyspace.replacements.fetch_add(1, SeqCst);
        self.keyspace.receipts.clear();
        let (mut keys, mut next) = (Vec::new(), 0);
        while let Some(shard) = self.keyspace.next_occupied(next) {
            self.keyspace.visit_shard(shard, |key, _| keys.push(key.to_owned()));
            for key in keys.drain(..) {
                Scope::unpurged(&self.keyspace, &[&key], 0, 0).put(&key, None);
            }
            next = shard + 1;
        }
        load().inspect(|_| _ = self.keyspace.replacements.fetch_add(1, SeqCst))
    }

    /// `None` during [`Self::replace`]. A read holds only if this is the same before and after it.
    pub fn epoch(&self) -> Option<u64> {
        Some(self.keyspace.replacements.load(SeqCst)).filter(|count| count.is_multiple_of(2))
    }

    #[inline]
    pub fn receipts(&self) -> &Receipts {
        &self.keyspace.receipts
    }

    /// The last moment at which nothing under the keys of `command` had expired.
    pub fn last_whole_moment(&self, command: &Kind) -> Option<Millis> {
        let dues =
            keys_of(command).into_iter().filter_map(|key| self.keyspace.peek(key, Value::due)?);
        dues.min().map(|due| due.saturating_sub(1))
    }

    pub fn ziplist_limits(&self) -> ZiplistLimits {
        self.keyspace.ziplist
    }

    pub fn key_count(&self) -> usize {
        self.keyspace.len()
    }

    /// About how large a snapshot would be.
    pub fn stored_bytes(&self) -> u64 {
        (self.keyspace.stored_bytes() + self.receipts().bytes()) as u64
    }

    /// The keys for the next slice of purging.
    pub fn due_keys(&self, now: Millis) -> Vec<String> {
        self.keyspace.due_keys(now, KEYS_A_PURGE)
    }

    /// The keys of `command` that have more than one slice to purge.
    #[inline]
    pub fn long_purges(&self, command: &Kind, now: impl Fn() -> Millis) -> Vec<String> {
        if !self.keyspace.may_purge_long(&now) {
            return Vec::new();
        }
        let keys = keys_of(command).into_iter();
        keys.filter(|key| self.has_long_purge(key, now())).map(str::to_owned).collect()
    }

    pub fn has_long_purge(&self, key: &str, now: Millis) -> bool {
        self.keyspace.may_purge_long(|| now)
            && self.keyspace.due_members(key, now) > MEMBERS_A_PURGE
    }

    /// What a waiter could take from a key, or `None` if it is missing.
    pub fn supply(&self, key: &str, now: Millis) -> Option<Supply> {
        let scope = Scope::reading(&self.keyspace, &[key], now, 0);
        scope.value(key)?;
        let Ok(set) = scope.set(key, Type::Zset) else { return Some(Supply::default()) };
        let due = count_until(set, now);
        let next_due = (due < set.len()).then(|| set.at(due).score.get().ceil() as Millis);
        Some(Supply { members: set.len(), due, next_due })
    }

    /// About the least memory that the data would take if copies shared none, as after a restart.
    #[inline]
    pub fn unshared_bytes(&self) -> usize {
        forecast::unshared_bytes(self.keyspace.stored_bytes())
    }

    /// The work of a store command, ready to run without a lock, if there is much of it.
    pub fn long_work(&self, command: &Kind) -> Option<impl FnOnce() -> Prepared + use<>> {
        let Handler::Write(write) = handler(command) else { return None };
        let derivation = write.derivation()?;
        derivation.prepare(&Scope::reading(&self.keyspace, &keys_of(command), 0, 0))
    }
}

#[inline]
pub(crate) fn keys_of(message: &impl Keyed) -> SmallVec<[&str; 4]> {
    let mut keys = SmallVec::new();
    message.visit_keys(&mut |key| keys.push(key.name));
    keys
}

#[inline]
fn text(stored: &[u8]) -> String {
    str::from_utf8(stored).expect("only text is stored").to_owned()
}

#[inline]
fn wire_entry(entry: Entry) -> v1::Entry {
    v1::Entry { member: Some(text(entry.member)), score: Some(entry.score.get()), rank: None }
}
