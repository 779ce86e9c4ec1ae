//! The writer's journal in a cluster. One entry is in flight at a time, so the writes that arrive
//! meanwhile make up the next, as they do behind a single server's sync.

use std::{convert::Infallible, sync::Arc};

use anyhow::Context;
use openraft::errors::{ClientWriteError, RaftError};
use tokio::task::JoinSet;

use super::{Cluster, storage::Machine, types::Payload};
use crate::{
    error::Error,
    log::{Group, Journal},
};

pub(crate) struct Replicated {
    cluster: Arc<Cluster>,
    tasks: JoinSet<anyhow::Result<Infallible>>,
}

impl Replicated {
    /// For a member, this returns once its log is applied. It never waits for other nodes.
    pub async fn start(cluster: Arc<Cluster>, machine: Machine) -> anyhow::Result<Self> {
        let (mut tasks, new) = (JoinSet::new(), || Arc::clone(&cluster));
        let unstarted = match cluster.log.member() {
            Some(_) => cluster.start_raft(machine).await.map(|()| None)?,
            None => Some(machine),
        };
        cluster.look();
        let [looking, asking, rest] = [new(), new(), new()];
        tasks.spawn(async move {
            if let Some(machine) = unstarted {
                looking.join().await.context("cannot join the cluster")?;
                looking.start_raft(machine).await?;
            }
            looking.keep_looking().await
        });
        tasks.spawn(async move { asking.keep_asking_leader().await });
        tasks.spawn(async move {
            tokio::select! {
                ended = rest.keep_probing() => ended,
                ended = rest.keep_log_short() => ended,
                ended = rest.keep_saving_commit() => ended,
                ended = rest.keep_members_current() => ended,
                ended = rest.keep_checking_progress() => ended,
                ended = rest.keep_checking_disk() => ended,
            }
        });
        Ok(Self { cluster, tasks })
    }
}

impl Journal for Replicated {
    const MAX_ENTRY_BYTES: Option<usize> = Some(2 << 20);

    async fn look_after(&mut self) -> anyhow::Result<()> {
        match self.tasks.try_join_next() {
            Some(ended) => match ended?? {},
            None => Ok(()),
        }
    }

    async fn commit(&mut self, group: &mut Group) -> anyhow::Result<()> {
        let cluster = &*self.cluster;
        let me = match cluster.as_leader() {
            Ok(me) => me,
            Err(error) => {
                cluster.sequencer.refuse(group, &error);
                return Ok(());
            }
        };
        let payload = group.to_payload();
        *cluster.parked.lock() = Some((payload.clone(), std::mem::take(group)));
        let is_unlogged = tokio::select! {
            written = cluster.raft.wait().await.client_write(Payload(payload)) => {
                matches!(written, Err(RaftError::APIError(ClientWriteError::ForwardToLeader(_))))
            }
            () = cluster.given_up_on(&me) => false,
            () = cluster.uncommitted_for_long() => false,
            // A failed node's view stands still.
            Some(ended) = self.tasks.join_next() => {
                cluster.abandon_parked(false);
                match ended?? {}
            }
        };
        cluster.abandon_parked(is_unlogged);
        Ok(())
    }

    async fn close(mut self) -> anyhow::Result<()> {
        self.tasks.shutdown().await;
        self.cluster.log.files.abandon_snapshot();
        if let Some(raft) = self.cluster.raft.get() {
            raft.shutdown().await?;
        }
        self.cluster.log.close().await.context("cannot seal the log")
    }
}

impl Cluster {
    /// Followers whose disks hang still answer heartbeats.
    async fn uncommitted_for_long(&self) {
        tokio::time::sleep(self.stall_time()).await;
        if self.parked.lock().is_none() {
            std::future::pending().await
        }
    }

    /// Refuses the proposed group, unless the state machine has taken it.
    fn abandon_parked(&self, is_unlogged: bool) {
        let Some((_, mut group)) = self.parked.lock().take() else { return };
        group.refuse_purges(&self.no_leader());
        let error = if is_unlogged { self.no_leader() } else { Error::leader_lost() };
        self.sequencer.refuse(&mut group, &error);
    }
}
