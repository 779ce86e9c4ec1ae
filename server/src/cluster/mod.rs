//! Several servers as one. openraft decides what the log holds; this module gives it our files and
//! our network, and tells the rest of the server who leads.
//!
//! A node is known by its id *and* its data directory's lineage, and every call between nodes names
//! both, with the cluster's id. So a wiped node is a stranger, whatever id it is started with.

mod barrier;
mod changes;
mod clock;
mod formation;
mod journal;
mod leaving;
mod net;
mod probing;
mod progress;
mod status;
mod storage;
mod types;
mod upkeep;
mod view;

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, atomic::AtomicUsize},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::sync::{SetOnce, watch};
use tokio_util::sync::CancellationToken;

use self::{
    barrier::Barrier,
    clock::ClusterClock,
    net::Peers,
    probing::Sightings,
    storage::{LogStore, Machine, Parked, Snapshots},
    types::Raft,
    view::View,
};
pub(crate) use self::{
    journal::Replicated,
    net::{Lane, serve_peers},
    types::Leader,
};
use crate::{
    clock::Clock,
    config::{AccessConfig, ClusterConfig, DiskConfig},
    log::{Sequencer, random_id},
};

pub(crate) struct Cluster {
    config: ClusterConfig,
    /// Whether the directory held anything at the start.
    has_data: bool,
    pub peers: Arc<Peers>,
    /// Set once this node has joined.
    raft: SetOnce<Raft>,
    /// Until then, what it is waiting for.
    awaited: Mutex<String>,
    log: LogStore,
    snapshots: Arc<Snapshots>,
    sequencer: Sequencer,
    parked: Arc<Parked>,
    /// How many entries are applied.
    applied: watch::Receiver<u64>,
    barrier: Barrier,
    pub clock: Arc<ClusterClock>,
    sightings: Mutex<Sightings>,
    view: watch::Sender<View>,
    /// Held over both steps of a change of members.
    changing: tokio::sync::Mutex<()>,
    /// Snapshots on their way to other nodes.
    transfers: Arc<AtomicUsize>,
    /// This process, in the calls that it forwards.
    pub forwarder: u64,
    departures: Mutex<HashMap<u64, CancellationToken>>,
}

impl Cluster {
    /// Loads the newest snapshot. Nothing runs until [`Replicated::start`].
    pub fn open(
        config: ClusterConfig,
        access: &AccessConfig,
        (disk, backup): (&DiskConfig, Option<&Path>),
        wall: Arc<dyn Clock>,
        sequencer: Sequencer,
    ) -> anyhow::Result<(Arc<Self>, Machine)> {
        anyhow::ensure!(
            config.nodes.contains_key(&config.node_id),
            "the cluster's nodes lack this one"
        );
        let peers = Arc::new(Peers::new(&config, access)?);
        let (log, machine) = storage::open(disk, backup, sequencer.clone())?;
        if let Some(member) = log.member() {
            anyhow::ensure!(
                member.node_id == config.node_id,
                "{} belongs to node {}, but --node-id is {}",
                disk.directory.display(),
                member.node_id,
                config.node_id
            );
            _ = peers.cluster_id.set(member.cluster_id);
        }
        let cluster = Self {
            config,
            has_data: log.last().is_some(),
            peers,
            raft: SetOnce::new(),
            awaited: Mutex::new("this node has not joined a cluster yet".into()),
            log,
            snapshots: Arc::clone(&machine.snapshots),
            sequencer,
            parked: Arc::clone(&machine.parked),
            applied: machine.applied.subscribe(),
            barrier: Barrier::default(),
            clock: Arc::new(ClusterClock::new(wall)),
            sightings: Mutex::default(),
            view: watch::Sender::new(View::new()),
            changing: Default::default(),
            transfers: Arc::default(),
            forwarder: random_id(),
            departures: Mutex::default(),
        };
        Ok((Arc::new(cluster), machine))
    }

    /// How long a silent leader is believed in. Every other time is a multiple of it.
    fn election_timeout(&self) -> Duration {
        self.config.election_timeout
    }

    /// How long a call waits for a leader: time for an election and its repeat.
    pub fn patience(&self) -> Duration {
        self.election_timeout() * 4
    }

    /// How long a node may make no headway, as under a long command, before it counts as stuck.
    fn stall_time(&self) -> Duration {
        self.patience() * 5
    }
}
