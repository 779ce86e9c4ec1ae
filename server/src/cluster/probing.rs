//! Every node asks every other how it is doing, a few times a second. Raft's safety rests on none
//! of this: it serves forming, the clock, upgrades and the operator.

use std::{collections::BTreeMap, convert::Infallible};

use futures_util::future::join_all;
use tokio::time::{sleep, timeout};
use zset_proto::peer::{ProbeRequest, ProbeResponse};

use super::{
    Cluster, Lane,
    clock::{Offsets, median},
    types::{Node, NodeId},
};
use crate::clock::{Clock, Millis};

#[derive(Clone)]
pub(super) struct Sighting {
    pub said: ProbeResponse,
    pub wall_clock: Offsets,
    cluster_clock: Offsets,
}

/// For each member, this one too, its last answer or what is wrong with it.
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
            wall_time: self.clock.wall.now(),
            cluster_time: self.clock.now(),
            nodes: self.nodes(),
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
            let nodes = self.nodes();
            let probes =
                nodes.iter().map(async |(id, node)| (*id, self.probe_node(*id, node).await));
            let sightings: Sightings = join_all(probes).await.into_iter().collect();
            self.set_clock(&sightings);
            let before = std::mem::replace(&mut *self.sightings.lock(), sightings.clone());
            for (node, sighting) in sightings {
                match (before.get(&node).and_then(|it| it.as_ref().err()), sighting) {
                    (None, Err(problem)) => tracing::warn!(node, problem, "a node is not there"),
                    (Some(_), Ok(_)) => tracing::info!(node, "a node is there"),
                    _ => {}
                }
            }
            self.peers.retain(|address| nodes.values().any(|node| node.address == address));
            sleep(if self.clock.is_set() { self.lease() / 2 } else { self.lease() / 10 }).await;
        }
    }

    pub(super) async fn probe_node(&self, id: NodeId, node: &Node) -> Result<Sighting, String> {
        if id != self.config.node_id {
            return self.probe_at(id, node).await;
        }
        let asked = self.clock.steady();
        self.recognise(id, node, asked, self.introduce())
    }

    /// Goes over the network, even to this node.
    pub(super) async fn probe_at(&self, id: NodeId, node: &Node) -> Result<Sighting, String> {
        let asked = self.clock.steady();
        self.recognise(id, node, asked, self.ask(&node.address).await?)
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
            let cluster_clock = self.clock.offsets(said.cluster_time, asked);
            Ok(Sighting { said, wall_clock, cluster_clock })
        }
    }

    async fn ask(&self, address: &str) -> Result<ProbeResponse, String> {
        let asked = async { self.peers.stub(address, Lane::Control)?.probe(ProbeRequest {}).await };
        match timeout(self.lease(), asked).await {
            Ok(Ok(said)) => Ok(said.into_inner()),
            Ok(Err(status)) => Err(format!(
                "{address} does not answer: {}",
                anyhow::Error::new(status).root_cause()
            )),
            Err(_) => Err(format!("{address} does not answer in time")),
        }
    }

    fn set_clock(&self, sightings: &Sightings) {
        let seen = |id: NodeId| sightings.get(&id)?.as_ref().ok();
        let offsets = match self.raft_leader().filter(|id| *id != self.config.node_id) {
            Some(leader) => seen(leader).map(|leader| leader.cluster_clock.clone()),
            None => {
                let voters: Vec<_> = self.membership().voter_ids().collect();
                let clocks = voters.iter().filter_map(|id| Some(seen(*id)?.wall_clock.clone()));
                median(&clocks.collect::<Vec<_>>(), voters.len())
            }
        };
        offsets.inspect(|offsets| self.clock.correct(offsets));
    }
}
