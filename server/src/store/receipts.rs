//! The replies to writes with an idempotency key. They are part of the state machine, so that every
//! replica, and a restarted server, knows a retry when it sees one.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use prost::Message;
use ring::digest::{Context, SHA256};
use zset_engine::{Entry, Score, SortedSet, View, ZiplistLimits};
use zset_proto::{
    IDEMPOTENCY_WINDOW,
    v1::{Reply, command::Kind, reply},
};

use super::{keys_of, keyspace::whole_score};
use crate::{
    clock::Millis,
    error::{Error, Result},
    work,
};

const WINDOW: Millis = IDEMPOTENCY_WINDOW.as_millis() as Millis;
/// More than an entry can add. Changing it changes what a log means.
const FORGOTTEN_AN_ENTRY: usize = 8192;
/// Scores, indexes and slack in both tables.
const OVERHEAD_BYTES: usize = 48;

pub(crate) type TokenId = [u8; 16];

/// What the log holds of an idempotency key.
#[derive(Debug, Clone, Copy)]
pub(crate) struct IdempotencyToken {
    /// Of the idempotency key and the command's first key, so that callers who are confined to
    /// different prefixes cannot get in each other's way.
    pub id: TokenId,
    /// Of the command.
    pub fingerprint: [u8; 8],
    /// A waiter is tried many times, and only the try that finds something counts.
    pub waits: bool,
}

impl IdempotencyToken {
    pub fn new(idempotency_key: &str, command: &Kind) -> Self {
        let first_key = keys_of(command).first().copied().unwrap_or_default();
        let length = idempotency_key.len() as u64;
        let id = hash(&[&length.to_le_bytes(), idempotency_key.as_bytes(), first_key.as_bytes()]);
        let mut encoded = Vec::with_capacity(command.encoded_len());
        let fingerprint = work::sized(encoded.capacity() / 128, || {
            command.encode(&mut encoded);
            hash(&[&encoded])
        });
        Self { id, fingerprint, waits: false }
    }
}

fn hash<const N: usize>(parts: &[&[u8]]) -> [u8; N] {
    let mut context = Context::new(&SHA256);
    parts.iter().for_each(|part| context.update(part));
    *context.finish().as_ref().first_chunk().expect("at most 32 bytes are taken")
}

/// Sorted sets, for the sake of their point-in-time views.
#[derive(Default)]
struct Tables {
    /// Id, fingerprint and reply, scored by the start of the id.
    replies: SortedSet,
    /// Ids, scored by the time at which they may be forgotten.
    deadlines: SortedSet,
}

/// What a snapshot holds of the receipts.
pub(crate) struct FrozenReceipts {
    pub replies: View,
    pub deadlines: View,
}

#[derive(Default)]
pub(crate) struct Receipts {
    tables: Mutex<Tables>,
    bytes: AtomicUsize,
}

impl Receipts {
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    pub fn contains(&self, token: &IdempotencyToken) -> bool {
        self.tables.lock().deadlines.score(&token.id).is_some()
    }

    pub fn has_due(&self, now: Millis) -> bool {
        self.bytes() > 0 && self.tables.lock().first_due(now).is_some()
    }

    /// The first result, if this is a retry.
    pub(super) fn find(&self, token: &IdempotencyToken) -> Option<Result<Reply>> {
        let tables = self.tables.lock();
        let receipt = &tables.replies.at(tables.rank_of(&token.id)?).member[token.id.len()..];
        let Some(reply) = receipt.strip_prefix(&token.fingerprint) else {
            return Some(Err(Error::idempotency_key_reused()));
        };
        Some(match Reply::decode(reply).unwrap_or_default() {
            Reply { kind: Some(reply::Kind::Error(error)) } => Err(error.into()),
            reply => Ok(reply),
        })
    }

    pub(super) fn keep(&self, token: &IdempotencyToken, reply: &Reply, now: Millis) {
        let mut receipt = [&token.id[..], &token.fingerprint].concat();
        reply.encode_raw(&mut receipt);
        self.restore_reply(&receipt);
        self.restore_deadline(&token.id, now.saturating_add(WINDOW));
    }

    /// Forgets a slice of those whose time is up.
    #[inline]
    pub(super) fn expire(&self, now: Millis) {
        if self.bytes() > 0 {
            self.change(|tables| tables.expire(now));
        }
    }

    pub fn restore_reply(&self, receipt: &[u8]) {
        let entry = Entry { score: score_of(receipt), member: receipt };
        self.change(|tables| _ = tables.replies.insert(entry, ZiplistLimits::DEFAULT));
    }

    pub fn restore_deadline(&self, id: &[u8], deadline: Millis) {
        self.change(|tables| tables.set_deadline(id, deadline));
    }

    pub(super) fn clear(&self) {
        self.change(|tables| *tables = Tables::default());
    }

    pub(super) fn freeze(&self) -> FrozenReceipts {
        let (tables, whole) = (self.tables.lock(), |set: &SortedSet| set.view(0..set.len()));
        FrozenReceipts { replies: whole(&tables.replies), deadlines: whole(&tables.deadlines) }
    }

    fn change(&self, change: impl FnOnce(&mut Tables)) {
        let mut tables = self.tables.lock();
        change(&mut tables);
        let Tables { replies, deadlines } = &*tables;
        let bytes = replies.member_bytes() + deadlines.member_bytes();
        self.bytes.store(bytes + replies.len() * OVERHEAD_BYTES, Relaxed);
    }
}

impl Tables {
    fn rank_of(&self, id: &[u8]) -> Option<usize> {
        let rank = self.replies.count_below(Entry { score: score_of(id), member: id });
        (rank < self.replies.len() && self.replies.at(rank).member.starts_with(id)).then_some(rank)
    }

    fn first_due(&self, now: Millis) -> Option<Vec<u8>> {
        let first = self.deadlines.iter().next()?;
        (first.score < whole_score(now)).then(|| first.member.to_vec())
    }

    fn set_deadline(&mut self, member: &[u8], deadline: Millis) {
        self.deadlines
            .insert(Entry { score: whole_score(deadline), member }, ZiplistLimits::DEFAULT);
    }

    fn expire(&mut self, now: Millis) {
        for _ in 0..FORGOTTEN_AN_ENTRY {
            if let Some(id) = self.first_due(now) {
                self.deadlines.remove(&id);
                if let Some(rank) = self.rank_of(&id) {
                    self.replies.remove_ranks(rank..rank + 1);
                }
            } else if let Some(last) = self.deadlines.iter().next_back()
                && last.score > whole_score(now.saturating_add(2 * WINDOW))
            {
                // Made while the clock was far ahead, it would stay for as long.
                let id = last.member.to_vec();
                self.set_deadline(&id, now.saturating_add(WINDOW));
            } else {
                return;
            }
        }
    }
}

fn score_of(id: &[u8]) -> Score {
    whole_score(id.first_chunk().map_or(0, |start| u32::from_be_bytes(*start).into()))
}
