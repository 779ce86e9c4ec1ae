//! Whether a command may run: by itself, for this caller, and with the room that is left. All of
//! this is judged before logging, and never in the state machine.

use zset_proto::v1::command::Kind;

use super::Executor;
use crate::{
    access::Grant,
    error::{Error, Result},
    store::{self, Forecast, Growth},
};

/// A store whose inputs may gain this much from the commands before it waits until those have run:
/// only then can it be judged, and computed ahead of the log.
const LARGE_GUESS_BYTES: usize = 128 << 10;

/// Judges the commands of one batch, each with the growth of those before it.
pub(super) struct Admission<'a> {
    executor: &'a Executor,
    grant: &'a Grant,
    forecast: Forecast<'a>,
    /// How much the data may still grow. Measured at the first command that needs it.
    room: Option<usize>,
    /// Whether the last command should start a batch of its own.
    pub must_wait: bool,
}

impl<'a> Admission<'a> {
    pub fn new(executor: &'a Executor, grant: &'a Grant) -> Self {
        Self {
            executor,
            grant,
            forecast: Forecast::new(&executor.store),
            room: None,
            must_wait: false,
        }
    }

    #[inline]
    pub fn admit(&mut self, command: Option<&'a Kind>) -> Result<&'a Kind> {
        let command = store::check(command)?;
        self.grant.check(command)?;
        if store::would_wait(command) {
            return Err(Error::would_wait());
        }
        if store::is_write(command) {
            self.make_room(command)?;
        }
        Ok(command)
    }

    #[inline]
    fn make_room(&mut self, command: &'a Kind) -> Result<()> {
        let (memory, need) = (&self.executor.capacity.memory, self.forecast.next(command));
        self.must_wait = need.guessed > LARGE_GUESS_BYTES;
        match store::growth_of(command) {
            Growth::None if need.passing == 0 => Ok(()),
            Growth::None | Growth::Slight => memory.check_transient(need.passing, "this call"),
            Growth::Any if self.executor.sequencer.is_disk_short() => Err(Error::disk_full()),
            Growth::Any => {
                let room = self.room.get_or_insert_with(|| {
                    memory.max_bytes.saturating_sub(self.executor.used_memory())
                });
                if *room <= need.total() {
                    return Err(memory.full_error());
                }
                *room -= need.kept;
                Ok(())
            }
        }
    }
}
