//! What one log entry is made of.

use prost::bytes::Bytes;
use tokio::sync::oneshot;
use zset_proto::v1::command::Kind;

use super::{
    Batch,
    format::{entry::EntryWriter, frame::FRAME_HEADER_BYTES},
    waiters::WaiterId,
};
use crate::{
    error::{Error, Result},
    store::{Applier, IdempotencyToken, Prepared, Stamp, Store, is_write, keys_of, output::Output},
};

/// What a member of a long command weighs in the log, for the time that it takes to replay.
const REPLAY_BYTES_A_MEMBER: u64 = 8;

#[derive(Default)]
pub(crate) struct Group {
    pub(super) stamp: Stamp,
    pub(super) pops: Vec<Pop>,
    pub(super) submissions: Vec<Submission>,
}

/// A try on behalf of a waiter.
pub(super) struct Pop {
    pub waiter: WaiterId,
    pub command: Kind,
    pub token: Option<IdempotencyToken>,
}

pub(super) struct Submission {
    pub work: Work,
    /// One result for each command, unless the group could not be logged.
    pub reply: oneshot::Sender<Result<Vec<Result<Output>>>>,
}

pub(super) enum Work {
    /// With the result of its one command, if that is a store which is computed already.
    Commands(Batch, Option<Box<Prepared>>),
    /// One slice of what has expired under each key.
    Purge(Vec<String>),
}

impl Group {
    pub(super) fn is_empty(&self) -> bool {
        self.pops.is_empty() && self.submissions.is_empty()
    }

    /// The entry, after room for its frame's header.
    pub(super) fn to_frame(&self) -> Vec<u8> {
        let mut entry = EntryWriter::new(self.stamp);
        self.pops.iter().for_each(|pop| entry.command(&pop.command, pop.token.as_ref()));
        for submission in &self.submissions {
            match &submission.work {
                Work::Commands(batch, _) => {
                    batch.with_tokens().for_each(|(command, token)| entry.command(command, token))
                }
                Work::Purge(keys) => entry.purge_slices(keys),
            }
        }
        entry.into_buffer()
    }

    pub fn to_payload(&self) -> Bytes {
        Bytes::from(self.to_frame()).slice(FRAME_HEADER_BYTES..)
    }

    /// What its long commands add to a replay.
    pub(super) fn long_work_bytes(&self) -> u64 {
        let members = self.submissions.iter().map(|submission| match &submission.work {
            Work::Commands(_, Some(prepared)) => prepared.work as u64,
            _ => 0,
        });
        members.sum::<u64>() * REPLAY_BYTES_A_MEMBER
    }

    /// Takes out the purges, which change nothing that their callers asked for.
    pub fn refuse_purges(&mut self, error: &Error) {
        for purge in self.submissions.extract_if(.., |it| matches!(it.work, Work::Purge(_))) {
            _ = purge.reply.send(Err(error.clone()));
        }
    }
}

impl Work {
    pub fn len(&self) -> usize {
        match self {
            Self::Commands(batch, _) => batch.len(),
            Self::Purge(keys) => keys.len(),
        }
    }

    pub fn commands(&self) -> impl Iterator<Item = &Kind> {
        let batch = if let Self::Commands(batch, _) = self { Some(batch) } else { None };
        batch.into_iter().flat_map(Batch::admitted)
    }

    /// The keys of its writing commands.
    pub fn written_keys(&self) -> impl Iterator<Item = &str> {
        self.commands().filter(|command| is_write(command)).flat_map(keys_of)
    }

    /// All keys that it may change: a read can purge its own.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let purged = if let Self::Purge(keys) = self { &keys[..] } else { &[] };
        self.commands().flat_map(keys_of).chain(purged.iter().map(String::as_str))
    }

    pub fn apply(&mut self, store: &Store, applier: &mut Applier) -> Vec<Result<Output>> {
        match self {
            Self::Commands(batch, prepared) => {
                let mut results = Vec::with_capacity(batch.len());
                for command in batch.in_turn(|group| store.warm(group)) {
                    let (token, prepared) = (batch.token(results.len()), prepared.take());
                    results.push(
                        command.and_then(|it| applier.apply(it, token, prepared.map(|it| *it))),
                    );
                }
                results
            }
            Self::Purge(keys) => {
                keys.iter().for_each(|key| applier.purge_slice(key));
                Vec::new()
            }
        }
    }
}
