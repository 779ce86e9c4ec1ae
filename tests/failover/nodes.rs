//! The processes.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    process::Stdio,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU16, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpListener,
    process::{Child, Command},
    task::JoinSet,
};
use zset_client::Client;
use zset_test_support::eventually;

use crate::network::Network;

/// No test has more nodes.
pub const IDS: std::ops::RangeInclusive<u32> = 1..=5;

/// A client for each node that is or is becoming a member.
pub type Clients = Arc<Mutex<BTreeMap<u32, Client>>>;

struct Addresses {
    clients: String,
    peers: String,
    proxy: String,
}

pub struct Nodes {
    pub network: Arc<Network>,
    pub clients: Clients,
    addresses: BTreeMap<u32, Addresses>,
    running: BTreeMap<u32, Child>,
    flags: &'static str,
    _proxies: JoinSet<()>,
    root: TempDir,
}

/// Below the range that the system hands out, so that it is still free after a restart.
fn lasting_address() -> String {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| fastrand::u16(10_000..30_000).into());
    let addresses = std::iter::repeat_with(|| format!("127.0.0.1:{}", NEXT.fetch_add(1, Relaxed)));
    addresses.into_iter().find(|address| std::net::TcpListener::bind(address).is_ok()).unwrap()
}

impl Nodes {
    /// Starts nodes 1 to 3.
    pub async fn start(flags: &'static str) -> Self {
        let (network, mut proxies, mut addresses) =
            (Arc::<Network>::default(), JoinSet::new(), BTreeMap::new());
        for id in IDS {
            let (listener, peers) =
                (TcpListener::bind("127.0.0.1:0").await.unwrap(), lasting_address());
            let proxy = listener.local_addr().unwrap().to_string();
            proxies.spawn(Arc::clone(&network).proxy(listener, id, peers.clone()));
            addresses.insert(id, Addresses { clients: lasting_address(), peers, proxy });
        }
        let (clients, running, root) =
            (Clients::default(), BTreeMap::new(), tempfile::tempdir().unwrap());
        let mut nodes =
            Self { network, clients, addresses, running, flags, _proxies: proxies, root };
        for id in 1..=3 {
            nodes.run(id).await;
        }
        nodes.leader().await;
        nodes
    }

    pub async fn run(&mut self, id: u32) {
        let binary =
            std::env::var("ZSET_TEST_SERVER").unwrap_or(env!("CARGO_BIN_EXE_zset-server").into());
        let listed = IDS
            .filter(|other| *other <= 3 || id > 3)
            .map(|id| format!("{id}={}", self.addresses[&id].proxy));
        let (Addresses { clients, peers, .. }, cluster) =
            (&self.addresses[&id], listed.collect::<Vec<_>>().join(","));
        let flags = format!(
            "--node-id {id} --data-dir {id} --listen {clients} --peer-listen {peers} --cluster {cluster} {}",
            self.flags
        );
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.root.path().join(format!("{id}.log")));
        let mut command = Command::new(binary);
        command.args(flags.split_whitespace()).current_dir(&self.root).kill_on_drop(true);
        let mut child = command.stdout(Stdio::piped()).stderr(log.unwrap()).spawn().unwrap();
        self.network.processes.lock().insert(id, child.id().unwrap());
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await;
        assert!(line.unwrap().is_some(), "node {id} did not start");
        let client = Client::connect(clients).await.unwrap();
        self.clients.lock().insert(id, client);
        self.running.insert(id, child);
    }

    pub fn members(&self) -> Vec<u32> {
        self.clients.lock().keys().copied().collect()
    }

    pub fn client(&self, id: u32) -> Client {
        self.clients.lock()[&id].clone()
    }

    pub async fn client_of_all(&self) -> Client {
        let addresses = self.members().into_iter().map(|id| self.addresses[&id].clients.as_str());
        Client::connect(&addresses.collect::<Vec<_>>().join(",")).await.unwrap()
    }

    pub fn signal(&self, id: u32, signal: Signal) {
        kill_process(Pid::from_raw(self.running[&id].id().unwrap() as i32).unwrap(), signal)
            .unwrap();
    }

    /// Fails if the node had ended by itself.
    pub async fn stop(&mut self, id: u32, signal: Signal) {
        self.signal(id, signal);
        let status = self.running.remove(&id).unwrap().wait().await.unwrap();
        let expected = if signal == Signal::KILL { 9 } else { 0 };
        assert_eq!(std::os::unix::process::ExitStatusExt::into_raw(status), expected, "node {id}");
    }

    /// The call that adds a running node, and can be repeated until it succeeds.
    pub async fn try_to_add(&self, id: u32) -> bool {
        let helper = self.members().into_iter().find(|other| *other != id).unwrap();
        self.client(helper).add_node(id, &self.addresses[&id].proxy).await.is_ok()
    }

    pub async fn retire(&mut self, id: u32) {
        self.stop(id, Signal::KILL).await;
        self.clients.lock().remove(&id);
        fs::remove_dir_all(self.root.path().join(id.to_string())).unwrap();
    }

    /// Waits until all members serve under one leader.
    pub async fn leader(&self) -> u32 {
        let mut leaders = Vec::new();
        eventually("all nodes have the same leader", async || {
            leaders.clear();
            for id in self.members() {
                let info = self.client(id).with_timeout(Duration::from_secs(5)).info().await;
                leaders.push(
                    info.ok()
                        .and_then(|it| it.cluster)
                        .filter(|it| it.problem.is_none())
                        .and_then(|it| it.leader_id),
                );
            }
            leaders.dedup();
            matches!(leaders[..], [Some(leader)] if self.members().contains(&(leader as u32)))
        })
        .await;
        leaders[0].unwrap() as u32
    }

    pub async fn assert_same_data(&self) {
        let mut digests = Vec::new();
        eventually("all nodes have applied the same entry", async || {
            let members = self.members();
            let asked = members.iter().map(async |id| self.client(*id).digest().await.unwrap());
            digests = futures_util::future::join_all(asked).await;
            digests.iter().all(|digest| digest.applied_entry == digests[0].applied_entry)
        })
        .await;
        assert!(digests.iter().all(|digest| *digest == digests[0]), "{digests:?}");
        println!(
            "{} nodes: digest {} after entry {}",
            digests.len(),
            digests[0].digest(),
            digests[0].applied_entry()
        );
    }

    pub fn has_whole_log(&self, id: u32) -> bool {
        self.root.path().join(format!("{id}/log-{:020}", 1)).exists()
    }

    pub fn count_in_logs(&self, text: &str) -> usize {
        IDS.map(|id| self.log(id).matches(text).count()).sum()
    }

    fn log(&self, id: u32) -> String {
        fs::read_to_string(self.root.path().join(format!("{id}.log"))).unwrap_or_default()
    }
}

impl Drop for Nodes {
    fn drop(&mut self) {
        for id in IDS.filter(|_| std::thread::panicking()) {
            let log = self.log(id);
            let lines: Vec<_> = log.lines().filter(|line| !line.contains("slow call")).collect();
            println!("--- node {id}\n{}", lines[lines.len().saturating_sub(25)..].join("\n"));
        }
    }
}
