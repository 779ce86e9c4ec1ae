//! Sends each command where it runs: reads to the store, writes to the sequencer.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio_util::sync::CancellationToken;
use zset_proto::{
    Reason,
    v1::{Command, command::Kind},
};

use super::{admission::Admission, reading::Consistency};
use crate::{
    access::Grant,
    capacity::Capacity,
    clock::Clock,
    cluster::Cluster,
    error::Result,
    log::{Batch, Sequencer},
    observe::{Metrics, Observation},
    store::{self, Forecast, Store, output::Output},
};

pub(super) const MAX_COMMANDS_A_BATCH: usize = 1024;
/// Each may hold a view until the replies before it are sent.
const MAX_STREAMS_A_BATCH: usize = 64;

pub(super) type Results = Vec<Result<Output>>;

pub(crate) struct Executor {
    pub store: Store,
    pub sequencer: Sequencer,
    pub clock: Arc<dyn Clock>,
    pub cluster: Option<Arc<Cluster>>,
    pub capacity: Arc<Capacity>,
    pub metrics: Arc<Metrics>,
    pub stopping: CancellationToken,
    pub stall_timeout: Duration,
    pub started: Instant,
}

/// How a batch is run.
#[derive(PartialEq)]
enum Route {
    Reads,
    /// Holds a write, and goes whole: its reads run in position.
    Sequenced,
    LongStore,
    /// Reads, some of them of the whole keyspace.
    KeylessRead,
}

impl Executor {
    pub(super) async fn run_one(
        &self,
        grant: &Grant,
        consistency: Consistency,
        command: Command,
    ) -> Result<Output> {
        let mut results = self.run_some(grant, consistency, &mut VecDeque::from([command])).await?;
        results.pop().expect("a result for each command")
    }

    /// Runs at least one command from the front of `pending`, and gives a result for each.
    /// It fails as a whole only when the server can take no more writes, or needs a leader.
    pub(super) async fn run_some(
        &self,
        grant: &Grant,
        consistency: Consistency,
        pending: &mut VecDeque<Command>,
    ) -> Result<Results> {
        let mut observation = self.metrics.observe();
        let (route, batch) = self.take_batch(grant, pending, &mut observation)?;
        let count = batch.len();
        let results = match self.run_batch(grant, consistency, route, batch).await {
            // These refuse the commands, and a pipeline goes on.
            Err(error) if error.is(Reason::DiskFull) || error.is(Reason::MemoryFull) => {
                (0..count).map(|_| Err(error.clone())).collect()
            }
            results => results?,
        };
        observation.finish(&results);
        Ok(results)
    }

    /// The memory that counts against the limit. Copies count in full, as a restart parts them.
    pub fn used_memory(&self) -> usize {
        self.capacity.memory.used_bytes().max(self.store.unshared_bytes())
    }

    /// Waits for a core, and sets memory aside, for as long as the guard lives.
    pub(super) async fn long_turn(&self, bytes: usize) -> Result<impl Sized> {
        let turn = self.capacity.long_work.acquire().await;
        Ok((turn, self.capacity.memory.reserve(bytes, "this computation")?))
    }

    fn take_batch(
        &self,
        grant: &Grant,
        pending: &mut VecDeque<Command>,
        observation: &mut Observation,
    ) -> Result<(Route, Batch)> {
        let (mut route, mut streams, mut admission) =
            (Route::Reads, 0, Admission::new(self, grant));
        let (mut len, mut refusals, mut tokens) = (0, Vec::new(), Vec::new());
        while len < MAX_COMMANDS_A_BATCH
            && streams < MAX_STREAMS_A_BATCH
            && route != Route::LongStore
            && let Some(Command { kind, idempotency_key }) = pending.get(len)
        {
            match admission
                .admit(kind.as_ref(), idempotency_key)
                .map(|command| (self.route(command), command))
            {
                _ if admission.must_wait && len > 0 => break,
                Ok((next, command)) => {
                    route = match (&route, next) {
                        (_, next) if len == 0 => next,
                        (_, Route::Reads) => route,
                        (_, Route::LongStore) => break,
                        (Route::Reads, next) => next,
                        (same, next) if *same == next => next,
                        _ => break,
                    };
                    streams += usize::from(store::is_streamed(command));
                    tokens.extend(admission.token.map(|token| (len, token)));
                }
                Err(error) if error.is(Reason::NoLeader) => return Err(error),
                // Room may come from the removals before it, or may only seem short.
                Err(error) if error.is(Reason::MemoryFull) && route == Route::Sequenced => break,
                Err(error) => refusals.push((len, error)),
            }
            observation.add(kind.as_ref());
            len += 1;
        }
        let commands = if len == pending.len() {
            std::mem::take(pending).into()
        } else {
            pending.drain(..len).collect()
        };
        Ok((route, Batch::new(commands, refusals, tokens)))
    }

    #[inline]
    fn route(&self, command: &Kind) -> Route {
        match store::is_write(command) {
            true if self.store.long_work(command).is_some() => Route::LongStore,
            true => Route::Sequenced,
            false if store::is_keyless_read(command) => Route::KeylessRead,
            false => Route::Reads,
        }
    }

    async fn run_batch(
        &self,
        grant: &Grant,
        consistency: Consistency,
        route: Route,
        batch: Batch,
    ) -> Result<Results> {
        if let Route::Reads | Route::KeylessRead = route {
            return self.read(grant, batch, route == Route::KeylessRead, consistency).await;
        }
        self.purge_ahead(&batch).await?;
        if route == Route::Sequenced {
            return self.sequencer.submit(batch).await;
        }
        let command = batch.admitted().next().expect("a long store is admitted, and alone");
        let turn = self.long_turn(Forecast::new(&self.store).next(command).total());
        Box::pin(self.sequencer.submit_long(batch, turn)).await
    }
}
