//! The payload of a log frame: one group of writes, as a protobuf message.

use std::panic::{AssertUnwindSafe, catch_unwind};

use prost::{
    Message,
    encoding::{WireType, encode_key, encode_varint, string},
};
use zset_proto::v1::{Command, command::Kind};

use super::{Fault, frame::Frame};
use crate::store::{Stamp, Store, is_write, keys_of};

/// The version of what commands mean. It rises whenever a command or field is added, or the same
/// command would change the data differently; older entries are then replayed by their own rules.
const RULES_VERSION: u32 = 1;

const PURGES_TAG: u32 = 4;
const COMMANDS_TAG: u32 = 5;
const SLICES_TAG: u32 = 6;

#[derive(Message)]
struct Entry {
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
}

impl<'a> EntryWriter<'a> {
    pub fn new(Stamp { now, seed }: Stamp) -> Self {
        let mut buffer = Frame::buffer();
        Entry { rules: RULES_VERSION, now, seed, ..Entry::default() }.encode_raw(&mut buffer);
        Self { buffer, last_purged: "" }
    }

    /// Of a read, only the purge of its keys is logged.
    pub fn command(&mut self, command: &'a Kind) {
        if is_write(command) {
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
pub(crate) fn replay(store: &Store, payload: &[u8], offset: u64) -> Result<(), ReplayError> {
    let entry = decode(payload, offset).map_err(ReplayError::Fault)?;
    let mut applier = store.applier(Stamp { now: entry.now, seed: entry.seed });
    catch_unwind(AssertUnwindSafe(|| {
        entry.slices.iter().for_each(|key| applier.purge_slice(key));
        entry.purges.iter().for_each(|key| applier.purge(key));
        let groups = entry.commands.chunks(zset_engine::WARM_GROUP);
        for command in groups.inspect(|group| store.warm(group)).flatten() {
            // A command that failed then fails again now, and changes nothing.
            _ = applier.apply(command.kind.as_ref().expect("a command of these rules"), None);
        }
    }))
    .map_err(|_| ReplayError::Crashed)
}

fn decode(payload: &[u8], offset: u64) -> Result<Entry, Fault> {
    let entry = Entry::decode(payload);
    let rules = match &entry {
        Ok(entry) => Ok(entry.rules),
        Err(_) => Rules::decode(payload).map(|entry| entry.rules),
    };
    if let Ok(rules) = rules
        && rules != RULES_VERSION
    {
        return Err(Fault::Newer(format!(
            "command rules of version {rules} at offset {offset}; this server knows {RULES_VERSION}"
        )));
    }
    entry.map_err(|error| Fault::damaged(offset, error))
}
