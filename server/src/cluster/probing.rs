//! Every node asks every other how it is doing, a few times a second. Raft's safety rests on none
//! of this: it serves forming, the clock, upgrades and the operator.

use std::{collections::BTreeMap, convert::Infallible};

use futures_util::future::join_all;
use tokio::time::{sleep, timeout};
use tonic::ConnectError;
use zset_proto::peer::{ProbeRequest, ProbeResponse, peer_service_client::PeerServiceClient};

use super::{
    Cluster, Lane,
    clock::{Offsets, median},
    types::{Node, NodeId},
};
use crate::clock::{Clock, Millis};

#[derive(Clone)]
pub(super) struct Sighting {
    pub said: ProbeResponse,
    /// Where it was looked for first, and where it was found.
    pub logged_address: String,
    pub address: String,
    pub wall_clock: Offsets,
    cluster_clock: Option<Offsets>,
}

/// For each member, this one too, its last answer or why there is none.
pub(super) type Sightings = BTreeMap<NodeId, Result<Sighting, String>>;

impl Cluster {
    pub(super) fn introduce(&self) -> ProbeResponse {
        ProbeResponse {
            node_id: self.config.node_id,
            lineage: self.log.files.lineage,
            cluster_id: self.peers.cluster_id.get().copied().unwrap_or_default(),
            has_data: self.has_data,
            rules: self.config.max_rules,
            version: env!("CARGO_PKG_VERSION").into(),
            applied: *self.applied.borrow(),
            nodes: self.nodes(),
            problem: self.problem(),
            wall_time: self.clock.wall.now(),
            cluster_time: self.clock.is_set().then(|| self.clock.now()),
        }
    }

    /// The members, or before any are known, the nodes of `--cluster`, whose lineage is 0.
    pub(super) fn nodes(&self) -> BTreeMap<NodeId, Node> {
        let listed = |address: &String| Node { address: address.clone(), ..Node::default() };
        let members = self.membership();
        match members.nodes().next() {
            Some(_) => members.nodes().map(|(id, node)| (*id, node.clone())).collect(),
            None => self.config.nodes.iter().map(|(id, address)| (*id, listed(address))).collect(),
        }
    }

    pub(super) async fn keep_probing(&self) -> anyhow::Result<Infallible> {
        loop {
            let sightings = self.probe_all().await;
            self.set_clock(&sightings);
            let before = std::mem::replace(&mut *self.sightings.lock(), sightings.clone());
            for (node, sighting) in sightings {
                match (before.get(&node).and_then(|it| it.as_ref().err()), sighting) {
                    (None, Err(problem)) => tracing::warn!(node, problem, "a node is not there"),
                    (Some(_), Ok(_)) => tracing::info!(node, "a node is there"),
                    _ => {}
                }
            }
            let members = self.nodes().into_values().map(|node| node.address);
            self.peers
                .retain(&members.chain(self.config.nodes.values().cloned()).collect::<Vec<_>>());
            sleep(self.election_timeout() / if self.clock.is_set() { 2 } else { 10 }).await;
        }
    }

    pub(super) async fn probe_all(&self) -> Sightings {
        let probes =
            self.nodes().into_iter().map(async |(id, node)| (id, self.find(id, &node).await));
        join_all(probes).await.into_iter().collect()
    }

    /// Looks where the log says, and then where `--cluster` says: if a majority has moved, there is
    /// no leader to record that. The lineage shows whether it is the same node.
    async fn find(&self, id: NodeId, node: &Node) -> Result<Sighting, String> {
        let moved = self.config.nodes.get(&id).filter(|listed| **listed != node.address);
        let is_own = id == self.config.node_id;
        let own = || self.recognise(id, node, self.clock.steady(), self.introduce());
        if is_own && moved.is_none() {
            return own();
        }
        let mut found = self.probe(id, node).await;
        if let (Err(_), Some(address)) = (&found, moved) {
            let there = self.probe(id, &Node { address: address.clone(), ..node.clone() }).await;
            found =
                there.map(|it| Sighting { logged_address: node.address.clone(), ..it }).or(found);
        }
        self.peers.divert(&node.address, found.as_ref().map_or(&node.address, |it| &it.address));
        found.or_else(|problem| if is_own { own() } else { Err(problem) })
    }

    /// Goes over the network, even to this node.
    pub(super) async fn probe(&self, id: NodeId, node: &Node) -> Result<Sighting, String> {
        let (address, asked) = (&node.address, self.clock.steady());
        let asking = async {
            PeerServiceClient::new(self.peers.channel_to(address, Lane::Control)?)
                .probe(ProbeRequest {})
                .await
        };
        match timeout(self.election_timeout(), asking).await {
            Ok(Ok(said)) => self.recognise(id, node, asked, said.into_inner()),
            Ok(Err(status)) => {
                let error = anyhow::Error::new(status);
                let cause = error.root_cause();
                let is_absent = error.chain().any(|it| it.is::<ConnectError>())
                    && cause
                        .downcast_ref::<std::io::Error>()
                        .is_some_and(|it| it.kind() != std::io::ErrorKind::InvalidData);
                let hint = if is_absent {
                    ""
                } else {
                    "; is that its peer port, with the same TLS flags?"
                };
                Err(format!("{address} does not answer ({cause}){hint}"))
            }
            Err(_) => Err(format!("{address} does not answer in time")),
        }
    }

    /// Fails unless the node that answered is the one that is meant.
    fn recognise(
        &self,
        id: NodeId,
        node: &Node,
        asked: Millis,
        said: ProbeResponse,
    ) -> Result<Sighting, String> {
        let own_cluster = self.peers.cluster_id.get().copied();
        if said.node_id != id {
            Err(format!("the node at {} has the id {}", node.address, said.node_id))
        } else if said.cluster_id != 0 && own_cluster.is_some_and(|own| own != said.cluster_id) {
            Err("it belongs to another cluster".into())
        } else if node.lineage != 0 && node.lineage != said.lineage {
            Err("it has lost its data directory: remove it from the cluster, then add it".into())
        } else {
            let wall_clock = self.clock.offsets(said.wall_time, asked);
            let cluster_clock = said.cluster_time.map(|time| self.clock.offsets(time, asked));
            Ok(Sighting {
                said,
                logged_address: node.address.clone(),
                address: node.address.clone(),
                wall_clock,
                cluster_clock,
            })
        }
    }

    fn set_clock(&self, sightings: &Sightings) {
        let seen = |id: NodeId| sightings.get(&id)?.as_ref().ok();
        let leader = self.raft_leader().filter(|id| *id != self.config.node_id);
        if let Some(leaders) = leader.and_then(|id| seen(id)?.cluster_clock.as_ref()) {
            return self.clock.correct(leaders);
        }
        let voters: Vec<_> = self.membership().voter_ids().collect();
        let walls = voters.iter().filter_map(|id| Some(seen(*id)?.wall_clock.clone()));
        let Some(median) = median(&walls.collect::<Vec<_>>(), voters.len()) else { return };
        if !self.clock.is_set() {
            // Where clocks disagree and no node has kept the time, the earliest lets nothing expire
            // too soon.
            let running = voters.iter().filter_map(|id| seen(*id)?.cluster_clock.clone());
            let earliest = *median.start()..=*median.start();
            self.clock.correct(&running.min_by_key(|it| *it.start()).unwrap_or(earliest));
        }
        self.clock.correct(&median);
    }
}
