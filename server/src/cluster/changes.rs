//! Adding and removing nodes, and handing over the lead. These run on the leader.

use std::{collections::BTreeMap, fmt::Display, sync::Arc};

use futures_util::future::join_all;
use openraft::{
    ChangeMembers,
    errors::{ClientWriteError, RaftError},
};
use tokio::time::{Instant, sleep, timeout};
use zset_proto::Reason;

use super::{
    Cluster,
    formation::HOLDS_DATA,
    types::{Node, NodeId},
};
use crate::error::{Error, Result};

pub(super) type Change = ChangeMembers<NodeId, Node>;

/// In a row, before adding a node is given up.
const MAX_FAILED_PROBES: u32 = 20;

fn refused(why: impl Display) -> Error {
    Error::new(Reason::BadClusterChange, why)
}

impl Cluster {
    pub async fn add_node(self: &Arc<Self>, id: NodeId, address: String) -> Result<()> {
        self.ensure_leading()?;
        let cannot = |why: &str| refused(format_args!("node {id} cannot be added: {why}"));
        let known = self.membership().get_node(&id).cloned();
        let mut node = Node { address, ..known.clone().unwrap_or_default() };
        // A node that was started a moment ago may not listen yet.
        let started = Instant::now();
        let said = loop {
            match self.probe_at(id, &node).await {
                Ok(sighting) => break sighting.said,
                Err(problem) if started.elapsed() > self.patience() => {
                    return Err(cannot(&problem));
                }
                Err(_) => sleep(self.lease() / 10).await,
            }
        };
        if said.cluster_id == 0 && said.has_data {
            return Err(cannot(&format!("it {HOLDS_DATA}")));
        } else if known.is_none() && said.rules < self.rules() {
            return Err(cannot("its version is older than the rules that the cluster uses"));
        }
        (node.lineage, node.rules) = (said.lineage, said.rules);
        if known.as_ref() != Some(&node) {
            self.change(Change::SetNodes([(id, node.clone())].into())).await?;
        }
        if self.membership().voter_ids().any(|voter| voter == id) {
            return Ok(());
        }
        // With a vote and without the data, it could hold up every write.
        let mut failures = 0;
        loop {
            let needed = *self.applied.borrow();
            sleep(self.lease() / 2).await;
            self.ensure_leading()?;
            match self.probe_at(id, &node).await {
                _ if self.membership().get_node(&id).is_none() => {
                    return Err(cannot("it was removed meanwhile"));
                }
                Ok(sighting) if sighting.said.applied >= needed => break,
                Ok(_) => failures = 0,
                Err(problem) if failures >= MAX_FAILED_PROBES => {
                    return Err(cannot(&format!(
                        "{problem}. It is left without a vote: add it again, or remove it"
                    )));
                }
                Err(_) => failures += 1,
            }
        }
        self.change(Change::AddVoterIds([id].into())).await
    }

    pub async fn remove_node(self: &Arc<Self>, id: NodeId) -> Result<()> {
        self.ensure_leading()?;
        let members = self.membership();
        if members.get_node(&id).is_none() {
            return Err(refused(format_args!("the cluster has no node {id}")));
        } else if !members.voter_ids().any(|voter| voter == id) {
            return self.change(Change::RemoveNodes([id].into())).await;
        }
        let staying = members.voter_ids().count() - 1;
        let answering = self.answering_voters().await.into_keys().filter(|it| *it != id).count();
        if answering <= staying / 2 {
            return Err(refused(format_args!(
                "without node {id}, {answering} of {staying} voters would be there, which is no majority"
            )));
        } else if id == self.config.node_id {
            // The call is then passed on to the next leader.
            self.hand_over(None).await?;
            return Err(self.no_leader());
        }
        self.change(Change::RemoveVoters([id].into())).await
    }

    /// Gives the new leader.
    pub async fn hand_over(&self, to: Option<NodeId>) -> Result<NodeId> {
        let me = self.leader_now().filter(|it| self.is_me(it)).ok_or_else(|| self.no_leader())?;
        let mut candidates = self.answering_voters().await;
        candidates.remove(&me.id);
        let to = match to {
            Some(id) if id == me.id => return Ok(id),
            Some(id) if candidates.contains_key(&id) => id,
            Some(id) => {
                return Err(refused(format_args!("node {id} is no voter, or does not answer")));
            }
            None => {
                let furthest = candidates.into_iter().max_by_key(|(_, applied)| *applied);
                furthest.ok_or_else(|| refused("no other voter answers"))?.0
            }
        };
        let raft = self.raft.wait().await;
        raft.trigger().transfer_leader(to).await.map_err(|_| Error::shutting_down())?;
        _ = timeout(self.patience(), self.replaced(&me)).await;
        match self.leader().await {
            Ok(leader) if leader.id == to => Ok(to),
            _ => Err(Error::new(
                Reason::OutcomeUnknown,
                format_args!("node {to} has not taken over in time"),
            )),
        }
    }

    /// A change of voters has two steps, and goes on to the second even if its caller has gone.
    pub(super) async fn change(self: &Arc<Self>, change: Change) -> Result<()> {
        let cluster = Arc::clone(self);
        let changing = tokio::spawn(async move {
            let _alone = cluster.changing.lock().await;
            // A new leader must first commit what it has found in its log.
            cluster.ensure_leading()?;
            cluster.barrier().await?;
            let (me, raft) = (cluster.leader().await?, cluster.raft.wait().await);
            let changed = tokio::select! {
                changed = raft.change_membership(change, false) => changed,
                () = cluster.given_up_on(&me) => return Err(Error::leader_lost()),
            };
            cluster.look();
            match changed {
                Ok(_) => Ok(()),
                Err(RaftError::APIError(ClientWriteError::ChangeMembershipError(why))) => {
                    Err(refused(why))
                }
                // Even a refusal may be that of the second step.
                Err(_) => Err(Error::leader_lost()),
            }
        });
        changing.await.map_err(|_| Error::shutting_down())?
    }

    /// With how many entries each has applied. They are asked anew, as a change rests on it.
    async fn answering_voters(&self) -> BTreeMap<NodeId, u64> {
        let members = self.membership();
        let probes = members.voter_ids().map(async |id| {
            let sighting = self.probe_node(id, members.get_node(&id)?).await.ok()?;
            Some((id, sighting.said.applied))
        });
        join_all(probes).await.into_iter().flatten().collect()
    }
}
