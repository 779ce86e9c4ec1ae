//! One caller's commands, in order.

use zset_proto::v1::{Command, command::Kind};

use crate::{
    error::{Error, Result},
    store::IdempotencyToken,
};

/// The commands stay where they were decoded, as they are large to move.
#[derive(Default)]
pub(crate) struct Batch {
    /// A refused one is left empty, and keeps its place.
    commands: Vec<Command>,
    refusals: Vec<Error>,
    /// By rising position.
    tokens: Vec<(usize, IdempotencyToken)>,
}

impl Batch {
    /// `refusals` are the positions of the commands that must not run, rising, with their errors.
    pub fn new(
        mut commands: Vec<Command>,
        refusals: Vec<(usize, Error)>,
        tokens: Vec<(usize, IdempotencyToken)>,
    ) -> Self {
        refusals.iter().for_each(|(position, _)| commands[*position].kind = None);
        Self { commands, refusals: refusals.into_iter().map(|(_, error)| error).collect(), tokens }
    }

    pub fn len(&self) -> usize {
        self.commands.len()
    }

    /// The commands that run.
    pub fn admitted(&self) -> impl Iterator<Item = &Kind> {
        self.commands.iter().filter_map(|command| command.kind.as_ref())
    }

    /// The same, each with its token.
    pub fn with_tokens(&self) -> impl Iterator<Item = (&Kind, Option<&IdempotencyToken>)> {
        let commands = self.commands.iter().enumerate();
        commands.filter_map(|(position, it)| Some((it.kind.as_ref()?, self.token(position))))
    }

    #[inline]
    pub fn token(&self, position: usize) -> Option<&IdempotencyToken> {
        let found = self.tokens.binary_search_by_key(&position, |(position, _)| *position);
        found.ok().map(|found| &self.tokens[found].1)
    }

    /// Each command or its refusal. `warm` gets each next group of them before its turn.
    #[inline]
    pub fn in_turn(&self, warm: impl Fn(&[Command])) -> impl Iterator<Item = Result<&Kind>> {
        let mut refusals = self.refusals.iter();
        let warmed =
            self.commands.chunks(zset_engine::WARM_GROUP).inspect(move |group| warm(group));
        warmed.flatten().map(move |command| {
            command.kind.as_ref().ok_or_else(|| refusals.next().expect("one for each gap").clone())
        })
    }
}
