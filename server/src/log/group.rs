//! What one log entry is made of.

use tokio::sync::oneshot;
use zset_proto::v1::command::Kind;

use crate::{
    error::Result,
    store::{Applier, Prepared, is_write, keys_of, output::Output},
};

/// One caller's commands, in order. Those that were refused only keep their place.
pub(crate) type Batch = Vec<Result<Kind>>;

pub(super) enum Work {
    Commands(Batch),
    /// A store command whose result is computed already.
    Prepared(Box<Kind>, Prepared),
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
            Self::Commands(batch) => (&batch[..], None),
            Self::Prepared(command, _) => (&[][..], Some(&**command)),
            Self::Purge(_) => (&[][..], None),
        };
        batch.iter().flatten().chain(single)
    }

    /// The keys of its writing commands.
    pub fn written_keys(&self) -> impl Iterator<Item = &str> {
        self.commands().filter(|command| is_write(command)).flat_map(keys_of)
    }

    pub fn apply(self, applier: &mut Applier) -> Vec<Result<Output>> {
        match self {
            Self::Commands(batch) => batch
                .iter()
                .map(|command| applier.apply(command.as_ref().map_err(Clone::clone)?, None))
                .collect(),
            Self::Prepared(command, prepared) => vec![applier.apply(&command, Some(prepared))],
            Self::Purge(keys) => {
                keys.iter().for_each(|key| applier.purge(key));
                Vec::new()
            }
        }
    }
}
