//! Linearizable reads on any node: ask the leader how far the log is committed, which it confirms
//! with a majority, and wait until that much is applied here. No clock is trusted.

use std::{convert::Infallible, time::Duration};

use openraft::ReadPolicy;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot},
    time::timeout,
};
use zset_proto::peer::ReadIndexRequest;

use super::{Cluster, Lane};
use crate::error::{Error, Result};

/// A follower that is further behind leaves the read to the leader.
const CATCH_UP_TIME: Duration = Duration::from_millis(100);

/// Reads that arrive during one question to the leader share the next.
#[derive(Default)]
pub(super) struct Barrier {
    waiting: Mutex<Vec<oneshot::Sender<Result<u64>>>>,
    has_waiting: Notify,
}

impl Cluster {
    /// Waits until this node has every write that was acknowledged before now.
    pub async fn barrier(&self) -> Result<()> {
        let needed = self.committed().await?;
        let mut applied = self.applied.clone();
        while timeout(CATCH_UP_TIME, applied.wait_for(|it| *it >= needed)).await.map(drop).is_err()
        {
            self.ensure_leading()?;
        }
        // The wait also ends when the state machine does.
        if *applied.borrow() >= needed { Ok(()) } else { Err(Error::shutting_down()) }
    }

    /// How many entries a read that begins now must see.
    pub(super) async fn committed(&self) -> Result<u64> {
        let (sender, needed) = oneshot::channel();
        self.barrier.waiting.lock().push(sender);
        self.barrier.has_waiting.notify_one();
        needed.await.map_err(|_| Error::shutting_down())?
    }

    pub(super) async fn keep_asking_leader(&self) -> anyhow::Result<Infallible> {
        loop {
            self.barrier.has_waiting.notified().await;
            let waiting = std::mem::take(&mut *self.barrier.waiting.lock());
            if !waiting.is_empty() {
                let needed = timeout(self.election_timeout(), self.ask_leader()).await;
                let needed = needed.unwrap_or_else(|_| Err(self.no_leader()));
                waiting.into_iter().for_each(|read| _ = read.send(needed.clone()));
            }
        }
    }

    /// The leader's answer to [`Self::committed`].
    pub(super) async fn confirm_lead(&self) -> Result<u64> {
        let raft = self.raft.get().ok_or_else(|| self.no_leader())?;
        let confirmed = raft.get_read_linearizer(ReadPolicy::ReadIndex).await;
        Ok(confirmed.map_err(|_| self.no_leader())?.read_log_id().index() + 1)
    }

    async fn ask_leader(&self) -> Result<u64> {
        let leader = self.leader_now().ok_or_else(|| self.no_leader())?;
        if self.is_me(&leader) {
            return self.confirm_lead().await;
        }
        let request = self.peers.request(leader.id, &leader.node, None, ReadIndexRequest {});
        let asked = async {
            self.peers.stub(&leader.node.address, Lane::Control)?.read_index(request).await
        };
        Ok(asked.await.map_err(|_| self.no_leader())?.into_inner().applied)
    }
}
