//! How a node comes to belong to a cluster, which happens once in the life of its directory.
//!
//! The lowest id in `--cluster` founds the cluster, once every listed node answers, belongs to none
//! and was given the same ids. Any other node waits to be called by a leader that knows its lineage.

use std::{collections::BTreeMap, io, sync::Arc};

use anyhow::Context;
use openraft::{LogIdOptionExt, SnapshotPolicy, entry::RaftEntry, storage::RaftLogStorageExt};
use zset_proto::peer::Envelope;

use super::{
    Cluster,
    net::Network,
    storage::Machine,
    types::{Entry, LogId, Membership, Node, NodeId, Raft},
};
use crate::log::random_id;

pub(super) const HOLDS_DATA: &str = "holds data of its own, which only the lowest id of a new cluster may. \
    To keep that data, found a cluster with it; if it is not wanted, empty its directory";

impl Cluster {
    pub(super) async fn join(&self) -> io::Result<()> {
        let cluster_id = loop {
            if let Some(id) = self.peers.cluster_id.get() {
                break *id;
            }
            match self.founding_members() {
                Ok(members) if self.peers.cluster_id.set(random_id()).is_ok() => {
                    self.found(members).await?
                }
                Ok(_) => {}
                Err(awaited) => {
                    if std::mem::replace(&mut *self.awaited.lock(), awaited.clone()) != awaited {
                        tracing::info!("{awaited}");
                    }
                    _ = tokio::time::timeout(
                        self.election_timeout() / 10,
                        self.peers.cluster_id.wait(),
                    )
                    .await;
                }
            }
        };
        self.log.join(self.config.node_id, cluster_id).await?;
        tracing::info!(cluster = format!("{cluster_id:016x}"), "joined a cluster");
        Ok(())
    }

    /// Refuses a call that is meant for another node. The first that is not makes this one join.
    pub(super) async fn admit(&self, envelope: &Envelope) -> Result<(), String> {
        let id = self.config.node_id;
        if (envelope.node_id, envelope.lineage) != (id, self.log.files.lineage) {
            return Err(format!(
                "the call has reached node {id}, with another data directory than it is meant for"
            ));
        } else if !self.has_data && envelope.cluster_id != 0 {
            _ = self.peers.cluster_id.set(envelope.cluster_id);
        }
        match self.peers.cluster_id.get() {
            Some(own) if *own == envelope.cluster_id => Ok(()),
            Some(_) => Err(format!("node {id} belongs to another cluster")),
            None => Err(format!("node {id} {HOLDS_DATA}")),
        }
    }

    /// Applies the log as far as it is known to be committed, and takes part from then on.
    pub(super) async fn start_raft(&self, machine: Machine) -> anyhow::Result<()> {
        let millis = self.election_timeout().as_millis() as u64;
        let config = openraft::Config {
            heartbeat_interval: millis / 6,
            election_timeout_min: millis / 2,
            election_timeout_max: millis,
            enable_pre_vote: Some(true),
            enable_leader_restore: Some(false),
            // A leader that can send but not hear falls silent, so that the others replace it.
            quorum_loss_probe_interval: Some(millis * 2),
            // Snapshots and purges go by bytes, in `upkeep`.
            snapshot_policy: SnapshotPolicy::Never,
            max_in_snapshot_log_to_keep: u64::MAX,
            // A long command, or a large snapshot, must not keep this node from answering.
            enable_unbounded_state_machine_buffer: Some(true),
            broadcast_submitted_on_append: Some(true),
            ..Default::default()
        };
        let network =
            Network { peers: Arc::clone(&self.peers), transfers: Arc::clone(&self.transfers) };
        let raft = Raft::new(
            self.config.node_id,
            config.validate()?.into(),
            network,
            self.log.clone(),
            machine,
        );
        _ = self.raft.set(raft.await.context("cannot start from the log")?);
        Ok(())
    }

    /// openraft initialises only an empty log, so its first entry is made here, after whatever a
    /// single server has written.
    async fn found(&self, members: BTreeMap<NodeId, Node>) -> io::Result<()> {
        let id = LogId::new_term_index(0, self.log.last().next_index());
        let entry = Entry::new_membership(id, Membership::from(members));
        self.log.clone().blocking_append([entry]).await.map_err(io::Error::other)
    }

    /// The members if this node is to found the cluster now, or else what it waits for.
    fn founding_members(&self) -> Result<BTreeMap<NodeId, Node>, String> {
        let (own, listed, sightings) =
            (self.config.node_id, &self.config.nodes, self.sightings.lock());
        let founder = listed.keys().next().copied().unwrap_or(own);
        let mut answers = sightings.values().flatten().map(|sighting| &sighting.said);
        if let Some(member) = answers.find(|said| said.cluster_id != 0) {
            return Err(match member.nodes.get(&own).map(|node| node.lineage) {
                _ if self.has_data => format!("this node {HOLDS_DATA}"),
                Some(lineage) if [0, self.log.files.lineage].contains(&lineage) => {
                    "this node waits for the leader's call".into()
                }
                Some(_) => format!(
                    "node {own} of this cluster had another data directory, and this one cannot take over its vote. \
                     Run `zset-cli cluster remove {own}`, then `zset-cli cluster add {own} {}`",
                    listed[&own]
                ),
                None => {
                    format!("this node waits for `zset-cli cluster add {own} {}`", listed[&own])
                }
            });
        }
        let mut members = BTreeMap::new();
        for (id, address) in listed {
            let awaited = |problem: &str| {
                format!("the cluster cannot form yet, because of node {id}: {problem}")
            };
            let said = &sightings
                .get(id)
                .ok_or_else(|| awaited("it is being asked"))?
                .as_ref()
                .map_err(|it| awaited(it))?
                .said;
            if said.has_data && *id != founder {
                return Err(awaited(&format!("it {HOLDS_DATA}")));
            } else if !said.nodes.keys().eq(listed.keys()) {
                return Err(awaited("its --cluster lists other ids"));
            }
            members.insert(
                *id,
                Node { address: address.clone(), lineage: said.lineage, rules: said.rules },
            );
        }
        if own == founder {
            Ok(members)
        } else {
            Err(format!("this node waits for node {founder} to found the cluster"))
        }
    }
}
