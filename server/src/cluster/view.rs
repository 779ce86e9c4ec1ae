//! Who leads, as far as this node can tell. It only steers calls: acting on a wrong view costs a
//! retry, never a wrong answer.

use std::{convert::Infallible, sync::Arc, time::Duration};

use anyhow::bail;
use openraft::{Instant as _, ServerState, async_runtime::WatchReceiver};
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Cluster, Leader,
    probing::Sighting,
    progress::Progress,
    types::{NodeId, StoredMembership},
};
use crate::error::{Error, Result};

/// openraft's metrics change with every entry, so they are polled.
const LOOK_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, PartialEq)]
pub(super) struct View {
    /// A leader that a majority has lately been behind, or since when there is none.
    leader: Result<Leader, Instant>,
    /// Whether the members include this node, with this directory.
    pub is_member: bool,
    /// Whether another node says otherwise. One that is removed never gets the last entry.
    pub is_disowned: bool,
    /// The newest rules that every member understands.
    pub rules: u32,
    pub progress: Progress,
}

impl View {
    pub fn new() -> Self {
        Self {
            leader: Err(Instant::now()),
            is_member: false,
            is_disowned: false,
            rules: 0,
            progress: Progress::Starting,
        }
    }
}

impl Cluster {
    pub fn is_me(&self, leader: &Leader) -> bool {
        leader.id == self.config.node_id
    }

    pub fn leader_now(&self) -> Option<Leader> {
        self.view.borrow().leader.clone().ok()
    }

    pub fn is_leading(&self) -> bool {
        self.view.borrow().leader.as_ref().is_ok_and(|leader| self.is_me(leader))
    }

    pub(super) fn as_leader(&self) -> Result<Leader> {
        self.leader_now().filter(|leader| self.is_me(leader)).ok_or_else(|| self.no_leader())
    }

    pub fn ensure_leading(&self) -> Result<()> {
        if self.is_leading() { Ok(()) } else { Err(self.no_leader()) }
    }

    /// A node that is no member has no data to speak of, not even stale.
    pub fn ensure_member(&self) -> Result<()> {
        let View { is_member, is_disowned, .. } = *self.view.borrow();
        if is_member && !is_disowned { Ok(()) } else { Err(self.no_leader()) }
    }

    pub fn rules(&self) -> u32 {
        self.view.borrow().rules
    }

    /// Waits out an election, but fails at once if there has been no leader for longer.
    pub async fn leader(&self) -> Result<Leader> {
        let mut view = self.view.subscribe();
        loop {
            let since = match &view.borrow_and_update().leader {
                Ok(leader) => return Ok(leader.clone()),
                Err(since) => *since,
            };
            _ = timeout_at(since + self.patience(), view.changed())
                .await
                .map_err(|_| self.no_leader())?;
        }
    }

    /// Ends with the error for a call once this node is stuck, or has had no leader for longer than
    /// an election.
    pub async fn cut_off(&self) -> Error {
        while let Ok(leader) = self.leader().await
            && self.view.borrow().progress != Progress::Stuck
        {
            let has_changed = |view: &View| {
                view.leader.as_ref() != Ok(&leader) || view.progress == Progress::Stuck
            };
            _ = self.view.subscribe().wait_for(has_changed).await;
        }
        self.no_leader()
    }

    /// Ends when an answer from `leader` is no longer worth waiting for. One that has only handed
    /// over still answers.
    pub async fn given_up_on(&self, leader: &Leader) {
        loop {
            self.replaced(leader).await;
            sleep(self.election_timeout()).await;
            if self.leader_now().as_ref() != Some(leader) {
                return;
            }
        }
    }

    pub(super) async fn replaced(&self, leader: &Leader) {
        _ = self.view.subscribe().wait_for(|view| view.leader.as_ref() != Ok(leader)).await;
    }

    pub(super) fn is_long_leaderless(&self) -> bool {
        self.view.borrow().leader.as_ref().is_err_and(|since| since.elapsed() > self.patience())
    }

    pub(super) fn membership(&self) -> Arc<StoredMembership> {
        let of =
            |raft: &super::Raft| Arc::clone(&raft.metrics().borrow_watched().membership_config);
        self.raft.get().map(of).unwrap_or_default()
    }

    /// The leader, whether or not the clock is set.
    pub(super) fn raft_leader(&self) -> Option<NodeId> {
        let metrics = self.raft.get()?.metrics();
        let metrics = metrics.borrow_watched();
        let heard = match metrics.state {
            // Until it has applied all that its predecessors did, it could deny a retried write.
            ServerState::Leader
                if metrics
                    .last_applied
                    .is_none_or(|it| it.leader_id.term < metrics.current_term) =>
            {
                None
            }
            ServerState::Leader if metrics.membership_config.voter_ids().eq([metrics.id]) => {
                return Some(metrics.id);
            }
            ServerState::Leader => metrics.last_quorum_acked,
            _ => metrics.last_leader_contact,
        };
        metrics
            .current_leader
            .filter(|_| heard.is_some_and(|at| at.elapsed() < self.election_timeout()))
    }

    /// Ends with an error when openraft stops, which it does if the disk fails.
    pub(super) async fn keep_looking(&self) -> anyhow::Result<Infallible> {
        let raft = self.raft.wait().await;
        loop {
            if let Err(fatal) = &raft.metrics().borrow_watched().running_state {
                bail!("this node has stopped: {fatal}");
            }
            self.look();
            // While it catches up, a node meets old entries that give its id a vote.
            raft.runtime_config().elect(self.view.borrow().is_member);
            if !self.is_leading() {
                self.sequencer.evict_waiters(|| self.no_leader());
            }
            sleep(LOOK_INTERVAL).await;
        }
    }

    pub(super) fn look(&self) {
        let (members, own) = (self.membership(), self.config.node_id);
        let leader = (self.raft_leader().filter(|_| self.clock.is_set()))
            .and_then(|id| Some(Leader { id, node: members.get_node(&id)?.clone() }));
        let is_member =
            members.get_node(&own).is_some_and(|it| it.lineage == self.log.files.lineage);
        let rules = members.nodes().map(|(_, node)| node.rules).min().unwrap_or(0);
        let applied = *self.applied.borrow();
        let is_disowned =
            self.sightings.lock().values().flatten().any(|Sighting { said, .. }| {
                said.cluster_id != 0 && said.applied >= applied && !said.nodes.contains_key(&own)
            });
        self.view.send_if_modified(|view| {
            match (view.leader.as_ref().ok().map(|it| it.id), leader.as_ref().map(|it| it.id)) {
                (Some(leader), None) => tracing::info!(leader, "the leader is gone"),
                (old, Some(leader)) if old != Some(leader) => {
                    tracing::info!(leader, "there is a new leader")
                }
                _ => {}
            }
            let leader =
                leader.ok_or(view.leader.as_ref().err().copied().unwrap_or_else(Instant::now));
            let seen = View { leader, is_member, is_disowned, rules, ..*view };
            std::mem::replace(view, seen.clone()) != seen
        });
    }
}
