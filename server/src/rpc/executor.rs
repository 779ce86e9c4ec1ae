//! Checks commands and sends each where it runs: reads to the store, writes to the sequencer.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use zset_proto::{
    Reason,
    v1::{Command, command::Kind},
};

use crate::{
    clock::Clock,
    error::{Error, Result},
    log::{Batch, Sequencer},
    store::{self, Store, output::Output},
};

pub(super) const MAX_COMMANDS_A_BATCH: usize = 1024;
/// Each may hold a view until the replies before it are sent.
const MAX_STREAMS_A_BATCH: usize = 64;
const PURGE_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(crate) struct Executor {
    pub store: Store,
    pub sequencer: Sequencer,
    pub clock: Arc<dyn Clock>,
}

/// How a batch is run.
#[derive(PartialEq)]
enum Route {
    Reads,
    /// Holds a write, and goes whole: its reads run in position.
    Sequenced,
    LongStore,
    KeylessRead,
}

impl Executor {
    pub async fn run_one(&self, command: Command) -> Result<Output> {
        let mut results = self.run_some(&mut VecDeque::from([command])).await?;
        results.pop().expect("a result for each command")
    }

    /// Runs at least one command from the front of `pending`, and gives a result for each.
    /// It fails as a whole only when the server can take no more writes.
    pub async fn run_some(&self, pending: &mut VecDeque<Command>) -> Result<Vec<Result<Output>>> {
        let (route, mut batch) = self.take_batch(pending);
        if route != Route::Reads
            && let Err(error) = self.purge_ahead(&batch).await
        {
            return refused_each(batch.len(), Err(error));
        }
        match route {
            Route::Reads => Ok(self.read(batch).await),
            Route::Sequenced => {
                let len = batch.len();
                refused_each(len, self.sequencer.submit(batch).await)
            }
            Route::LongStore => {
                refused_each(1, self.sequencer.submit_long(batch.swap_remove(0)?).await)
            }
            Route::KeylessRead => match self.purge_due().await {
                Ok(()) => Ok(self.read(batch).await),
                Err(error) => refused_each(1, Err(error)),
            },
        }
    }

    /// Frees what expires without being touched.
    pub async fn keep_purging(self) {
        loop {
            // What a full disk refuses is tried again in the next round.
            _ = self.purge_due().await;
            tokio::time::sleep(PURGE_INTERVAL).await;
        }
    }

    fn take_batch(&self, pending: &mut VecDeque<Command>) -> (Route, Batch) {
        let mut batch = Batch::with_capacity(pending.len().min(MAX_COMMANDS_A_BATCH));
        let (mut route, mut streams) = (Route::Reads, 0);
        while batch.len() < MAX_COMMANDS_A_BATCH
            && streams < MAX_STREAMS_A_BATCH
            && matches!(route, Route::Reads | Route::Sequenced)
            && let Some(Command { kind }) = pending.front()
        {
            let checked = store::check(kind.as_ref()).and_then(|command| self.admit(command));
            if let Ok(command) = checked {
                match self.route(command) {
                    Route::Reads => streams += usize::from(store::is_streamed(command)),
                    Route::LongStore | Route::KeylessRead if !batch.is_empty() => break,
                    other => route = other,
                }
            }
            let checked = checked.map(drop);
            let kind = pending.pop_front().and_then(|command| command.kind);
            batch.push(checked.map(|()| kind.expect("checked")));
        }
        (route, batch)
    }

    /// Refuses what cannot run here, or what there is no room for. This is judged here alone, never in the state machine.
    #[inline]
    pub fn admit<'a>(&self, command: &'a Kind) -> Result<&'a Kind> {
        if store::would_wait(command) {
            return Err(Error::would_wait());
        }
        if self.sequencer.is_disk_short() && store::may_grow(command) {
            return Err(Error::disk_full());
        }
        Ok(command)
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

    async fn read(&self, batch: Batch) -> Vec<Result<Output>> {
        let (mut results, mut now) = (Vec::with_capacity(batch.len()), self.clock.now());
        for command in &batch {
            results.push(loop {
                let command = match command {
                    Ok(command) => command,
                    Err(refusal) => break Err(refusal.clone()),
                };
                if let Some(result) = self.store.read(command, now) {
                    break result;
                }
                // What is reported gone must be logged as gone, or a restart could bring it back.
                let keys = store::keys_of(command).into_iter().map(str::to_owned).collect();
                if let Err(error) = self.sequencer.purge(keys).await {
                    break Err(error);
                }
                now = self.clock.now();
            });
        }
        results
    }

    /// A write purges its keys in one step. Where that would be long, this does it in slices first.
    async fn purge_ahead(&self, batch: &Batch) -> Result<()> {
        for command in batch.iter().flatten() {
            while let keys = self.store.long_purges(command, || self.clock.now())
                && !keys.is_empty()
            {
                self.sequencer.purge(keys).await?;
            }
        }
        Ok(())
    }

    /// Purges all that is due by now, in slices that let other writes in between.
    async fn purge_due(&self) -> Result<()> {
        let start = self.clock.now();
        loop {
            let keys = self.store.due_keys(start.min(self.clock.now()));
            if keys.is_empty() {
                return Ok(());
            }
            self.sequencer.purge(keys).await?;
            tokio::task::yield_now().await;
        }
    }
}

/// A full disk refuses commands, and a pipeline goes on. Any other failure of the log ends it.
fn refused_each(count: usize, results: Result<Vec<Result<Output>>>) -> Result<Vec<Result<Output>>> {
    match results {
        Err(error) if error.is(Reason::DiskFull) => {
            Ok((0..count).map(|_| Err(error.clone())).collect())
        }
        results => results,
    }
}
