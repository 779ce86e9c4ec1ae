//! Whether a command may run: by itself, for this caller, and with the room that is left. All of
//! this is judged before logging, and never in the state machine.

use zset_proto::{MAX_IDEMPOTENCY_KEY_BYTES, Reason, v1::command::Kind};

use super::Executor;
use crate::{
    access::Grant,
    cluster::Cluster,
    error::{Error, Result},
    log::TOKEN_RULES,
    store::{self, Forecast, Growth, IdempotencyToken},
};

/// A store whose inputs may gain this much from the commands before it waits until those have run:
/// only then can it be judged, and computed ahead of the log.
const LARGE_GUESS_BYTES: usize = 128 << 10;

/// Replies to idempotency keys may take this fraction of the memory limit.
const RECEIPT_SHARE: usize = 4;

/// Judges the commands of one batch, each with the growth of those before it.
pub(super) struct Admission<'a> {
    executor: &'a Executor,
    grant: &'a Grant,
    forecast: Forecast<'a>,
    /// How much the data may still grow. Measured at the first command that needs it.
    room: Option<usize>,
    /// Checked at the first write.
    is_leading: bool,
    /// Whether the last command should start a batch of its own.
    pub must_wait: bool,
    /// The last command's, if it is a write with an idempotency key.
    pub token: Option<IdempotencyToken>,
}

impl<'a> Admission<'a> {
    pub fn new(executor: &'a Executor, grant: &'a Grant) -> Self {
        Self {
            executor,
            grant,
            forecast: Forecast::new(&executor.store),
            room: None,
            is_leading: false,
            must_wait: false,
            token: None,
        }
    }

    #[inline]
    pub fn admit(&mut self, command: Option<&'a Kind>, idempotency_key: &str) -> Result<&'a Kind> {
        self.token = None;
        let command = store::check(command)?;
        self.grant.check(command)?;
        if store::would_wait(command) {
            return Err(Error::would_wait());
        }
        if store::is_write(command) && !self.is_leading {
            // Only the leader knows the rules in use, the retries and the room that is left.
            self.executor.cluster.as_deref().map_or(Ok(()), Cluster::ensure_leading)?;
            self.is_leading = true;
        }
        if store::is_write(command)
            && (idempotency_key.is_empty() || self.is_first_try(command, idempotency_key)?)
        {
            self.make_room(command)?;
        }
        Ok(command)
    }

    /// A retry needs no room: refusing it would deny a write that has been applied.
    fn is_first_try(&mut self, command: &Kind, idempotency_key: &str) -> Result<bool> {
        let Executor { store, cluster, capacity, .. } = self.executor;
        if idempotency_key.len() > MAX_IDEMPOTENCY_KEY_BYTES {
            let bytes = idempotency_key.len();
            return Err(Error::over_limit(
                "idempotency_key",
                bytes,
                MAX_IDEMPOTENCY_KEY_BYTES,
                "bytes",
            ));
        } else if cluster.as_ref().is_some_and(|cluster| cluster.rules() < TOKEN_RULES) {
            let message = "idempotency keys need every node upgraded, and without --max-rules";
            return Err(Error::new(Reason::UpgradePending, message));
        }
        let token = self.token.insert(IdempotencyToken::new(idempotency_key, command));
        if store.receipts().contains(token) {
            return Ok(false);
        } else if store.receipts().bytes() > capacity.memory.max_bytes / RECEIPT_SHARE {
            let message = "the replies to idempotency keys fill a quarter of the memory limit; slow down, or raise --max-memory";
            return Err(Error::new(Reason::MemoryFull, message));
        }
        Ok(true)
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
