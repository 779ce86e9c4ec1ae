//! Nodes of a cluster in this process. A stopped node keeps its peer port, and so is silent there.

use std::{collections::BTreeMap, net::TcpListener, path::PathBuf, time::Duration};

use tempfile::TempDir;
use zset_proto::v1::{ClusterInfo, InfoRequest, admin_service_client::AdminServiceClient};

use crate::{ClusterConfig, Config, DiskConfig, TestServer, eventually};

pub struct TestCluster {
    running: BTreeMap<u64, TestServer>,
    ports: BTreeMap<u64, TcpListener>,
    founders: u64,
    /// For the calls that this makes itself.
    pub admin_token: String,
    pub root: TempDir,
}

impl TestCluster {
    /// Long enough that a busy machine causes no election.
    pub const ELECTION_TIMEOUT: Duration = Duration::from_secs(1);

    /// Nothing is started yet. The nodes `1..=founders` are those of `--cluster`.
    pub fn new(founders: u64) -> Self {
        let ports = (1..=founders + 2).map(|id| (id, TcpListener::bind("127.0.0.1:0").unwrap()));
        let root = tempfile::tempdir().unwrap();
        Self {
            running: BTreeMap::new(),
            ports: ports.collect(),
            founders,
            admin_token: "none".into(),
            root,
        }
    }

    pub async fn of_three() -> Self {
        Self::new(3).start_all(|_, _| {}).await
    }

    pub async fn start_all(mut self, adjust: impl Fn(u64, &mut Config)) -> Self {
        for id in 1..=self.founders {
            self.start_with(id, |config| adjust(id, config));
        }
        self.leader().await;
        self
    }

    pub fn config(&self, id: u64) -> Config {
        let nodes = (1..=self.founders).chain([id]).map(|id| (id, self.peer_address(id)));
        let cluster = ClusterConfig {
            election_timeout: Self::ELECTION_TIMEOUT,
            ..ClusterConfig::new(id, nodes.collect(), self.ports[&id].try_clone().unwrap())
        };
        Config {
            disk: Some(DiskConfig::new(self.directory(id))),
            cluster: Some(cluster),
            ..Config::default()
        }
    }

    pub fn start(&mut self, id: u64) {
        self.start_with(id, |_| {});
    }

    pub fn start_with(&mut self, id: u64, adjust: impl FnOnce(&mut Config)) {
        let mut config = self.config(id);
        adjust(&mut config);
        self.running.insert(id, TestServer::start_with(config));
    }

    /// Dropping the result is a crash.
    pub fn take(&mut self, id: u64) -> TestServer {
        self.running.remove(&id).unwrap()
    }

    pub fn directory(&self, id: u64) -> PathBuf {
        self.root.path().join(id.to_string())
    }

    pub fn address(&self, id: u64) -> String {
        self.running[&id].address()
    }

    pub fn peer_address(&self, id: u64) -> String {
        self.ports[&id].local_addr().unwrap().to_string()
    }

    pub fn running(&self) -> Vec<u64> {
        self.running.keys().copied().collect()
    }

    pub async fn info(&self, id: u64) -> ClusterInfo {
        let mut admin =
            AdminServiceClient::connect(format!("http://{}", self.address(id))).await.unwrap();
        let mut request = tonic::Request::new(InfoRequest {});
        request
            .metadata_mut()
            .insert("authorization", format!("Bearer {}", self.admin_token).parse().unwrap());
        admin.info(request).await.unwrap().into_inner().cluster.unwrap()
    }

    /// Waits until all running nodes serve under one of them.
    pub async fn leader(&self) -> u64 {
        let mut leaders = Vec::new();
        eventually("all nodes have the same leader", async || {
            leaders.clear();
            for id in self.running() {
                let info = self.info(id).await;
                leaders.push(info.leader_id.filter(|_| info.problem.is_none()).unwrap_or(0) as u64);
            }
            leaders.dedup();
            leaders.len() == 1 && self.running.contains_key(&leaders[0])
        })
        .await;
        leaders[0]
    }

    /// The leader, then two followers.
    pub async fn roles(&self) -> [u64; 3] {
        let (leader, mut ids) = (self.leader().await, self.running());
        ids.sort_by_key(|id| *id != leader);
        [ids[0], ids[1], ids[2]]
    }
}
