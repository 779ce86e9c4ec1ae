//! The payload of a log frame: one group of writes, as a protobuf message.

use std::panic::{AssertUnwindSafe, catch_unwind};

use prost::{
    Message,
    encoding::{WireType, encode_key, encode_varint, message, string},
};
use zset_proto::v1::{Command, command::Kind};

use super::{
    Fault,
    frame::{FRAME_HEADER_BYTES, Frame},
};
use crate::store::{IdempotencyToken, Stamp, Store, is_write, keys_of};

/// The version of what commands mean. It rises whenever a command or field is added, or the same
/// command would change the data differently. An entry names the oldest version that it needs, and
/// is replayed by those rules.
pub const RULES_VERSION: u32 = 2;
const FIRST_RULES: u32 = 1;
/// The version that brought idempotency keys.
pub(crate) const TOKEN_RULES: u32 = 2;

/// `rules` comes first, and its value takes one byte.
const RULES_OFFSET: usize = FRAME_HEADER_BYTES + 1;
const _: () = assert!(RULES_VERSION < 128);

const PURGES_TAG: u32 = 4;
const COMMANDS_TAG: u32 = 5;
const SLICES_TAG: u32 = 6;
const TOKENS_TAG: u32 = 7;

/// Those that a cluster logs for itself, as when its members change, have no `rules`.
#[derive(Message)]
pub(crate) struct Entry {
    #[prost(uint32, tag = 1)]
    rules: u32,
    #[prost(int64, tag = 2)]
    now: i64,
    #[prost(fixed64, tag = 3)]
    seed: u64,
    /// Any command purges its keys first, so these can all be replayed ahead of the commands.
    #[prost(string, repeated, tag = 4)]
    purges: Vec<String>,
    #[prost(message, repeated, tag = 5)]
    commands: Vec<Command>,
    /// Keys that are purged of a bounded number of members, each time they stand here.
    #[prost(string, repeated, tag = 6)]
    slices: Vec<String>,
    /// In the order of their commands.
    #[prost(message, repeated, tag = 7)]
    tokens: Vec<LoggedToken>,
}

#[derive(Message)]
struct LoggedToken {
    /// The position of its command.
    #[prost(uint64, tag = 1)]
    command: u64,
    #[prost(bytes, tag = 2)]
    id: Vec<u8>,
    #[prost(fixed64, tag = 3)]
    fingerprint: u64,
    #[prost(bool, tag = 4)]
    waits: bool,
}

/// Readable whatever a later release puts into the other fields.
#[derive(Message)]
struct Rules {
    #[prost(uint32, tag = 1)]
    rules: u32,
}

/// Writes an `Entry` into a frame's buffer, from commands that it only borrows.
pub(crate) struct EntryWriter<'a> {
    buffer: Vec<u8>,
    last_purged: &'a str,
    commands: u64,
}

impl<'a> EntryWriter<'a> {
    pub fn new(Stamp { now, seed }: Stamp) -> Self {
        let mut buffer = Frame::buffer();
        Entry { rules: FIRST_RULES, now, seed, ..Entry::default() }.encode_raw(&mut buffer);
        Self { buffer, last_purged: "", commands: 0 }
    }

    /// Of a read, only the purge of its keys is logged.
    pub fn command(&mut self, command: &'a Kind, token: Option<&IdempotencyToken>) {
        if is_write(command) {
            if let Some(&IdempotencyToken { id, fingerprint, waits }) = token {
                let (command, fingerprint) = (self.commands, u64::from_le_bytes(fingerprint));
                let token = LoggedToken { command, id: id.into(), fingerprint, waits };
                message::encode(TOKENS_TAG, &token, &mut self.buffer);
                self.buffer[RULES_OFFSET] = self.buffer[RULES_OFFSET].max(TOKEN_RULES as u8);
            }
            self.commands += 1;
            encode_key(COMMANDS_TAG, WireType::LengthDelimited, &mut self.buffer);
            encode_varint(command.encoded_len() as u64, &mut self.buffer);
            command.encode(&mut self.buffer);
        } else {
            keys_of(command).into_iter().for_each(|key| self.purge(key));
        }
    }

    pub fn purge_slices(&mut self, keys: &[String]) {
        string::encode_repeated(SLICES_TAG, keys, &mut self.buffer);
    }

    fn purge(&mut self, key: &'a str) {
        if std::mem::replace(&mut self.last_purged, key) != key {
            string::encode(PURGES_TAG, &key.to_owned(), &mut self.buffer);
        }
    }

    pub fn into_buffer(self) -> Vec<u8> {
        self.buffer
    }
}

pub(crate) enum ReplayError {
    Fault(Fault),
    /// A command panicked, and may have left its keys half changed.
    Crashed,
}

/// Applies the entry whose frame is at `offset`.
pub(crate) fn replay(store: &Store, payload: &[u8], offset: u64) -> Result<Entry, ReplayError> {
    let entry = decode(payload, offset).map_err(ReplayError::Fault)?;
    if entry.rules >= FIRST_RULES {
        catch_unwind(AssertUnwindSafe(|| entry.apply(store))).map_err(|_| ReplayError::Crashed)?;
    }
    Ok(entry)
}

impl Entry {
    /// All keys that it may change.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let purged = self.slices.iter().chain(&self.purges).map(String::as_str);
        self.commands.iter().flat_map(keys_of).chain(purged)
    }

    fn apply(&self, store: &Store) {
        let mut applier = store.applier(Stamp { now: self.now, seed: self.seed });
        self.slices.iter().for_each(|key| applier.purge_slice(key));
        self.purges.iter().for_each(|key| applier.purge(key));
        let mut tokens = self.tokens.iter().peekable();
        let groups = self.commands.chunks(zset_engine::WARM_GROUP);
        for (position, command) in (0..).zip(groups.inspect(|group| store.warm(group)).flatten()) {
            let token =
                tokens.next_if(|token| token.command == position).map(|token| IdempotencyToken {
                    id: token.id[..].try_into().expect("a token of these rules"),
                    fingerprint: token.fingerprint.to_le_bytes(),
                    waits: token.waits,
                });
            let command = command.kind.as_ref().expect("a command of these rules");
            // A command that failed then fails again now, and changes nothing.
            _ = applier.apply(command, token.as_ref(), None);
        }
    }
}

fn decode(payload: &[u8], offset: u64) -> Result<Entry, Fault> {
    let entry = Entry::decode(payload);
    let rules = match &entry {
        Ok(entry) => Ok(entry.rules),
        Err(_) => Rules::decode(payload).map(|entry| entry.rules),
    };
    if let Ok(rules) = rules
        && rules > RULES_VERSION
    {
        return Err(Fault::Newer(format!(
            "command rules of version {rules} at offset {offset}; this server knows {RULES_VERSION}"
        )));
    }
    entry.map_err(|error| Fault::damaged(offset, error))
}
