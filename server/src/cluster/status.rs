//! What operators and refused callers are told.

use openraft::async_runtime::WatchReceiver;
use zset_proto::v1::{ClusterInfo, NodeInfo};

use super::Cluster;
use crate::{error::Error, store::args::wire_duration};

impl Cluster {
    /// Why this node should get no calls. A passing election is no such reason.
    pub fn problem(&self) -> Option<String> {
        if self.leader_now().is_some()
            || !self.is_long_leaderless() && self.view.borrow().has_caught_up
        {
            return (!self.view.borrow().has_caught_up).then(|| "this node is catching up".into());
        }
        Some(self.why_leaderless())
    }

    pub fn no_leader(&self) -> Error {
        match self.leader_now() {
            Some(leader) => Error::no_leader(format_args!(
                "node {} was the leader, but did not take the call",
                leader.id
            )),
            None => Error::no_leader(self.why_leaderless()),
        }
    }

    fn why_leaderless(&self) -> String {
        if self.raft.get().is_none() {
            return self.awaited.lock().clone();
        }
        let (own, voters) = (self.config.node_id, Vec::from_iter(self.membership().voter_ids()));
        let (applied, sightings) = (*self.applied.borrow(), self.sightings.lock());
        let mut answers = sightings.values().flatten().map(|sighting| &sighting.said);
        if answers.any(|said| said.applied >= applied && !said.nodes.contains_key(&own)) {
            return format!("node {own} is not a member of the cluster");
        }
        let there = voters.iter().filter(|id| sightings.get(id).is_some_and(Result::is_ok)).count();
        format!("node {own} has no leader, and reaches {there} of {} voters", voters.len())
    }

    pub fn info(&self) -> ClusterInfo {
        let (voters, sightings) =
            (Vec::from_iter(self.membership().voter_ids()), self.sightings.lock().clone());
        let nodes = self.nodes().into_iter().map(|(id, node)| {
            let mut info = NodeInfo {
                id: Some(id as i64),
                peer_address: Some(node.address),
                voter: Some(voters.contains(&id)),
                ..NodeInfo::default()
            };
            match sightings.get(&id) {
                Some(Ok(sighting)) => {
                    let is_own = id == self.config.node_id;
                    let applied =
                        if is_own { *self.applied.borrow() } else { sighting.said.applied };
                    info.applied_entry = Some(applied as i64);
                    info.version = Some(sighting.said.version.clone());
                    info.clock_ahead =
                        Some(wire_duration(self.clock.lead_of(&sighting.wall_clock)));
                }
                Some(Err(problem)) => info.problem = Some(problem.clone()),
                None => info.problem = Some("it is being asked".into()),
            }
            info
        });
        ClusterInfo {
            node_id: Some(self.config.node_id as i64),
            cluster_id: self.peers.cluster_id.get().map(|id| format!("{id:016x}")),
            leader_id: self.leader_now().map(|leader| leader.id as i64),
            term: self.raft.get().map(|raft| raft.metrics().borrow_watched().current_term as i64),
            problem: self.problem(),
            rules_version: Some(self.rules().into()).filter(|rules| *rules > 0),
            nodes: nodes.collect(),
        }
    }
}
