//! What operators and refused callers are told.

use openraft::async_runtime::WatchReceiver;
use zset_proto::v1::{ClusterInfo, NodeInfo};

use super::{
    Cluster,
    probing::{Sighting, Sightings},
    progress::Progress,
};
use crate::{error::Error, store::args::wire_duration};

impl Cluster {
    /// Why this node should get no calls. A passing election is no such reason.
    pub fn problem(&self) -> Option<String> {
        let (own, progress) = (self.config.node_id, self.view.borrow().progress);
        if self.disk_hangs() {
            Some(format!("the disk of node {own} hangs"))
        } else if self.is_long_leaderless()
            || progress == Progress::Starting && self.leader_now().is_none()
        {
            Some(self.why_leaderless())
        } else {
            (progress != Progress::Current).then(|| format!("node {own} is catching up"))
        }
    }

    pub fn no_leader(&self) -> Error {
        Error::no_leader(self.problem().unwrap_or_else(|| match self.leader_now() {
            Some(leader) => format!(
                "node {} cannot keep up with the leader, node {}, or reach it",
                self.config.node_id, leader.id
            ),
            None => self.why_leaderless(),
        }))
    }

    fn why_leaderless(&self) -> String {
        let (own, members) = (self.config.node_id, self.membership());
        let listed = &self.config.nodes[&own];
        if self.raft.get().is_none() {
            return self.awaited.lock().clone();
        } else if self.view.borrow().is_disowned {
            return format!("node {own} is not a member of the cluster");
        }
        let sightings = self.sightings.lock();
        let there = members.voter_ids().filter(|id| sightings.get(id).is_some_and(Result::is_ok));
        let moved = members.get_node(&own).filter(|node| node.address != *listed).map(|node| {
            format!(". The others know it at {}: if it has moved, run `zset-cli cluster add {own} {listed}`", node.address)
        });
        let (there, voters) = (there.count(), members.voter_ids().count());
        format!(
            "node {own} has no leader, and reaches {there} of {voters} voters{}",
            moved.unwrap_or_default()
        )
    }

    /// With what the others last said, which is soon enough for metrics.
    pub fn info(&self) -> ClusterInfo {
        let sightings = self.sightings.lock().clone();
        self.describe(&sightings)
    }

    /// Asks the others first, as an operator may act on it by stopping a node.
    pub async fn fresh_info(&self) -> ClusterInfo {
        self.describe(&self.probe_all().await)
    }

    fn describe(&self, sightings: &Sightings) -> ClusterInfo {
        let (voters, rules) = (Vec::from_iter(self.membership().voter_ids()), self.rules());
        let nodes = self.nodes().into_iter().map(|(id, node)| {
            let is_voter = voters.contains(&id);
            let mut info = NodeInfo {
                id: Some(id as i64),
                peer_address: Some(node.address),
                voter: Some(is_voter),
                ..NodeInfo::default()
            };
            info.problem = match sightings.get(&id) {
                Some(Ok(Sighting { said, wall_clock, .. })) => {
                    info.applied_entry = Some(said.applied as i64);
                    info.version = Some(said.version.clone());
                    info.clock_ahead = Some(wire_duration(self.clock.lead_of(wall_clock)));
                    if voters.is_empty() {
                        None
                    } else if !is_voter {
                        Some(
                            "it has no vote yet; if no `cluster add` is under way, run that again"
                                .into(),
                        )
                    } else if said.rules < rules {
                        Some(format!(
                            "it keeps to rules {}, but the cluster already uses {rules}",
                            said.rules
                        ))
                    } else {
                        said.problem.clone()
                    }
                }
                Some(Err(problem)) => Some(problem.clone()),
                None => Some("it is being asked".into()),
            };
            info
        });
        ClusterInfo {
            node_id: Some(self.config.node_id as i64),
            cluster_id: self.peers.cluster_id.get().map(|id| format!("{id:016x}")),
            leader_id: self.leader_now().map(|leader| leader.id as i64),
            term: self.raft.get().map(|raft| raft.metrics().borrow_watched().current_term as i64),
            problem: self.problem(),
            rules_version: Some(rules.into()).filter(|rules| *rules > 0),
            nodes: nodes.collect(),
        }
    }
}
