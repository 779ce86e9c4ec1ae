//! Whether a command may run: by itself, for this caller, and with the room that is left. All of
//! this is judged before logging, and never in the state machine.

use zset_proto::v1::command::Kind;

use super::Executor;
use crate::{
    access::Grant,
    error::{Error, Result},
    store::{self, Growth},
};

/// Judges the commands of one batch, each with the growth of those before it.
pub(super) struct Admission<'a> {
    executor: &'a Executor,
    grant: &'a Grant,
    /// How much the data may still grow. Measured at the first command that needs it.
    room: Option<usize>,
    /// A later command may read what an earlier one is still to make, which no estimate sees.
    largest_growth: usize,
}

impl<'a> Admission<'a> {
    pub fn new(executor: &'a Executor, grant: &'a Grant) -> Self {
        Self { executor, grant, room: None, largest_growth: 0 }
    }

    #[inline]
    pub fn admit<'c>(&mut self, command: Option<&'c Kind>) -> Result<&'c Kind> {
        let command = store::check(command)?;
        self.grant.check(command)?;
        if store::would_wait(command) {
            return Err(Error::would_wait());
        }
        match store::growth_of(command) {
            Growth::None => {}
            Growth::Slight => self.executor.capacity.memory.check_transient(0, "this write")?,
            Growth::Any => self.make_room(command)?,
        }
        Ok(command)
    }

    #[inline]
    fn make_room(&mut self, command: &Kind) -> Result<()> {
        let Executor { sequencer, capacity, .. } = self.executor;
        if sequencer.is_disk_short() {
            return Err(Error::disk_full());
        }
        let largest_before = self.largest_growth;
        let growth = match command {
            Kind::Transaction(transaction) => transaction
                .commands
                .iter()
                .flat_map(|it| &it.kind)
                .map(|it| self.growth(it))
                .fold(0, usize::saturating_add),
            other => self.growth(other),
        };
        let room = self.room.get_or_insert_with(|| {
            capacity.memory.max_bytes.saturating_sub(self.executor.used_memory())
        });
        if *room <= growth {
            self.largest_growth = largest_before;
            return Err(capacity.memory.full_error());
        }
        *room -= growth;
        Ok(())
    }

    /// What a command adds from its own fields is counted already: it is in memory.
    #[inline]
    fn growth(&mut self, command: &Kind) -> usize {
        self.executor.store.growth(command).map_or(0, |growth| {
            self.largest_growth = self.largest_growth.max(growth);
            self.largest_growth
        })
    }
}
