//! Adding and removing nodes, and handing over the lead. These run on the leader.

use std::{collections::BTreeMap, convert::Infallible, fmt::Display, sync::Arc};

use openraft::{
    ChangeMembers,
    errors::{ClientWriteError, RaftError},
};
use tokio::time::{Instant, sleep, timeout};
use zset_proto::Reason;

use super::{
    Cluster,
    formation::HOLDS_DATA,
    probing::Sighting,
    types::{Node, NodeId},
};
use crate::error::{Error, Result};

type Change = ChangeMembers<NodeId, Node>;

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
            match self.probe(id, &node).await {
                Ok(sighting) => break sighting.said,
                Err(problem) if started.elapsed() > self.patience() => {
                    return Err(cannot(&problem));
                }
                Err(_) => sleep(self.election_timeout() / 10).await,
            }
        };
        if said.cluster_id == 0 && said.has_data {
            return Err(cannot(&format!("it {HOLDS_DATA}")));
        } else if known.is_none() && said.rules < self.rules() {
            return Err(cannot("its version is older than the rules that the cluster uses"));
        }
        (node.lineage, node.rules) = (said.lineage, said.rules.max(self.rules()));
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
            sleep(self.election_timeout() / 2).await;
            self.ensure_leading()?;
            match self.probe(id, &node).await {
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
        if staying == 0 {
            return Err(refused(format_args!("node {id} is the last voter")));
        } else if answering <= staying / 2 {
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
        let me = self.as_leader()?;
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
    async fn change(self: &Arc<Self>, change: Change) -> Result<()> {
        let cluster = Arc::clone(self);
        let changing = tokio::spawn(async move {
            let _alone = cluster.changing.lock().await;
            cluster.make_change(change).await
        });
        changing.await.map_err(|_| Error::shutting_down())?
    }

    async fn make_change(&self, change: Change) -> Result<()> {
        let me = self.as_leader()?;
        let changed = tokio::select! {
            changed = self.raft.wait().await.change_membership(change, false) => changed,
            () = self.given_up_on(&me) => return Err(Error::leader_lost()),
        };
        self.look();
        match changed {
            Ok(_) => Ok(()),
            Err(RaftError::APIError(ClientWriteError::ChangeMembershipError(why))) => {
                Err(refused(why))
            }
            // Even a refusal may be that of the second step.
            Err(_) => Err(Error::leader_lost()),
        }
    }

    /// With how many entries each has applied. They are asked anew, as a change rests on it.
    async fn answering_voters(&self) -> BTreeMap<NodeId, u64> {
        let (members, mut sightings) = (self.membership(), self.probe_all().await);
        members
            .voter_ids()
            .filter_map(|id| Some((id, sightings.remove(&id)?.ok()?.said.applied)))
            .collect()
    }

    pub(super) async fn keep_members_current(&self) -> anyhow::Result<Infallible> {
        loop {
            sleep(self.election_timeout() / 10).await;
            if self.is_leading()
                && let Ok(_alone) = self.changing.try_lock()
                && let Some(change) = self.overdue_change()
            {
                // A failure leaves it overdue.
                _ = self.make_change(change).await;
            }
        }
    }

    fn overdue_change(&self) -> Option<Change> {
        let (members, in_use) = (self.membership(), self.rules());
        if members.get_joint_config().len() > 1 {
            // An earlier leader got only as far as the first step. Any change takes the second.
            return Some(Change::AddVoterIds([].into()));
        }
        let sightings = self.sightings.lock();
        let changed = members.nodes().filter_map(|(id, node)| {
            let Sighting { said, address, logged_address, .. } =
                sightings.get(id)?.as_ref().ok()?;
            // The log may hold entries by the rules in use, so those never fall.
            let seen = Node {
                address: address.clone(),
                lineage: said.lineage,
                rules: said.rules.max(in_use),
            };
            let is_about_this = (said.lineage, logged_address) == (node.lineage, &node.address);
            (is_about_this && seen != *node).then_some((*id, seen))
        });
        Some(BTreeMap::from_iter(changed)).filter(|nodes| !nodes.is_empty()).map(Change::SetNodes)
    }
}
