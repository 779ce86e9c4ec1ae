//! Reads that stand outside the log.

use zset_proto::Reason;

use super::{Executor, executor::Results};
use crate::{
    access::Grant,
    cluster::Cluster,
    error::{Error, Result},
    log::Batch,
    store::{
        self, Store,
        output::{Chunk, Chunks, Output},
    },
};

/// A single server's reads are linearizable whatever is asked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Consistency {
    Linearizable,
    /// Asks no other node.
    Stale,
}

impl Executor {
    /// `is_keyless` tells that a command reads the whole keyspace.
    pub(super) async fn read(
        &self,
        grant: &Grant,
        batch: Batch,
        is_keyless: bool,
        consistency: Consistency,
    ) -> Result<Results> {
        match &self.cluster {
            Some(cluster) => {
                Box::pin(self.read_replica(cluster, grant, batch, is_keyless, consistency)).await
            }
            None => self.read_store(grant, batch, is_keyless, Consistency::Linearizable).await,
        }
    }

    /// Waits until this node's data is as fresh as is asked for.
    pub(super) async fn catch_up(&self, consistency: Consistency) -> Result<()> {
        match (&self.cluster, consistency) {
            (None, _) => Ok(()),
            (Some(cluster), Consistency::Linearizable) => cluster.barrier().await,
            (Some(cluster), Consistency::Stale) => cluster.ensure_member(),
        }
    }

    async fn read_replica(
        &self,
        cluster: &Cluster,
        grant: &Grant,
        batch: Batch,
        is_keyless: bool,
        consistency: Consistency,
    ) -> Result<Results> {
        if batch.admitted().next().is_some() {
            self.catch_up(consistency).await?;
        }
        let epoch = self.store.epoch().ok_or_else(replaced)?;
        let mut results = self.read_store(grant, batch, is_keyless, consistency).await?;
        if self.store.epoch() != Some(epoch) {
            return Err(replaced());
        } else if results
            .iter()
            .any(|it| it.as_ref().is_err_and(|error| error.is(Reason::NoLeader)))
        {
            // Only the leader can purge.
            return Err(cluster.no_leader());
        } else if is_keyless {
            let guard = |output| match output {
                Output::Stream(chunks) => {
                    Output::Stream(Box::new(InEpoch { chunks, store: self.store.clone(), epoch }))
                }
                whole => whole,
            };
            results = results.into_iter().map(|result| result.map(guard)).collect();
        }
        Ok(results)
    }

    async fn read_store(
        &self,
        grant: &Grant,
        batch: Batch,
        is_keyless: bool,
        consistency: Consistency,
    ) -> Result<Results> {
        if is_keyless && consistency == Consistency::Linearizable {
            Box::pin(self.purge_due()).await?;
        }
        let (mut results, mut now) = (Vec::with_capacity(batch.len()), self.clock.now());
        for command in batch.in_turn(|group| self.store.warm(group)) {
            let mut moment = now;
            results.push(loop {
                let command = match &command {
                    Ok(command) => *command,
                    Err(refusal) => break Err(refusal.clone()),
                };
                if let Some(result) = self.store.read(command, moment, &grant.prefix) {
                    break result;
                } else if consistency == Consistency::Stale {
                    moment = self.store.last_whole_moment(command).map_or(now, |it| it.min(now));
                    continue;
                }
                // What is reported gone must be logged as gone, or a restart could bring it back.
                let keys = store::keys_of(command).into_iter().map(str::to_owned).collect();
                if let Err(error) = Box::pin(self.sequencer.purge(keys)).await {
                    break Err(error);
                }
                now = self.clock.now();
                moment = now;
            });
        }
        Ok(results)
    }
}

fn replaced() -> Error {
    Error::no_leader("this node is loading the leader's snapshot")
}

/// A scan of the keys holds no view, and would pass over those that a snapshot has yet to bring back.
struct InEpoch {
    chunks: Box<dyn Chunks>,
    store: Store,
    epoch: u64,
}

impl Chunks for InEpoch {
    fn step(&mut self, bytes: usize) -> Result<Option<Chunk>> {
        let chunk = self.chunks.step(bytes)?;
        if self.store.epoch() == Some(self.epoch) { Ok(chunk) } else { Err(replaced()) }
    }

    fn long_step_bytes(&self) -> Option<usize> {
        self.chunks.long_step_bytes()
    }
}
