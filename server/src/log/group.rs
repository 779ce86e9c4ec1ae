//! What one log entry is made of.

use tokio::sync::oneshot;
use zset_proto::v1::command::Kind;

use super::Batch;
use crate::{
    error::Result,
    store::{Applier, Prepared, Store, is_write, keys_of, output::Output},
};

pub(super) enum Work {
    Commands(Batch),
    /// A store command whose result is computed already.
    Prepared(Box<Kind>, Option<Prepared>),
    /// One slice of what has expired under each key.
    Purge(Vec<String>),
}

pub(super) struct Submission {
    pub work: Work,
    /// One result for each command, unless the group could not be logged.
    pub reply: oneshot::Sender<Result<Vec<Result<Output>>>>,
}

impl Work {
    pub fn len(&self) -> usize {
        match self {
            Self::Commands(batch) => batch.len(),
            Self::Prepared(..) => 1,
            Self::Purge(keys) => keys.len(),
        }
    }

    pub fn commands(&self) -> impl Iterator<Item = &Kind> {
        let (batch, single) = match self {
            Self::Commands(batch) => (Some(batch), None),
            Self::Prepared(command, _) => (None, Some(&**command)),
            Self::Purge(_) => (None, None),
        };
        batch.into_iter().flat_map(Batch::admitted).chain(single)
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
            Self::Commands(batch) => {
                let mut results = Vec::with_capacity(batch.len());
                for command in batch.in_turn(|group| store.warm(group)) {
                    results.push(command.and_then(|command| applier.apply(command, None)));
                }
                results
            }
            Self::Prepared(command, prepared) => vec![applier.apply(command, prepared.take())],
            Self::Purge(keys) => {
                keys.iter().for_each(|key| applier.purge_slice(key));
                Vec::new()
            }
        }
    }
}
