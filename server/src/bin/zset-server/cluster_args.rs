//! The flags that make a server a node of a cluster.

use std::{collections::BTreeMap, net::TcpListener, path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use clap::value_parser;
use zset_server::{ClusterConfig, PeerTlsConfig, RULES_VERSION};

/// Less leaves no time for a sync between heartbeats; more is a missing unit.
const ELECTION_TIMEOUTS: std::ops::RangeInclusive<Duration> =
    Duration::from_millis(100)..=Duration::from_secs(60);

#[derive(clap::Args)]
pub struct ClusterArgs {
    /// This node's id in --cluster
    #[arg(long, env = "ZSET_NODE_ID", value_name = "ID", requires = "cluster")]
    node_id: Option<u32>,

    /// The nodes and their peer addresses, this one's too: 1=HOST:PORT,2=HOST:PORT,3=HOST:PORT
    #[arg(long, env = "ZSET_CLUSTER", value_name = "NODES", requires = "node_id")]
    #[arg(value_delimiter = ',', value_parser = node)]
    cluster: Vec<(u64, String)>,

    /// Where to listen for the other nodes [default: this node's address in --cluster]
    #[arg(long, env = "ZSET_PEER_LISTEN", value_name = "ADDR", requires = "cluster")]
    peer_listen: Option<String>,

    /// The certificate chain that this node shows to the others (PEM); needed beyond loopback
    #[arg(long, env = "ZSET_PEER_CERT", value_name = "FILE", requires_all = ["cluster", "peer_key", "peer_ca"])]
    peer_cert: Option<PathBuf>,

    /// The certificate's private key (PEM)
    #[arg(long, env = "ZSET_PEER_KEY", value_name = "FILE", requires = "peer_cert")]
    peer_key: Option<PathBuf>,

    /// The authority of the nodes' certificates, and of no others (PEM)
    #[arg(long, env = "ZSET_PEER_CA", value_name = "FILE", requires = "peer_cert")]
    peer_ca: Option<PathBuf>,

    /// How long a silent leader is believed in; give all nodes the same
    #[arg(long, env = "ZSET_ELECTION_TIMEOUT", value_name = "TIME")]
    #[arg(default_value_t = ClusterConfig::DEFAULT_ELECTION_TIMEOUT.into())]
    election_timeout: humantime::Duration,

    /// Keep the cluster to this version of the rules for commands, so that an upgrade can be undone
    #[arg(long, env = "ZSET_MAX_RULES", value_name = "VERSION", default_value_t = RULES_VERSION)]
    #[arg(requires = "cluster", value_parser = value_parser!(u32).range(1..=i64::from(RULES_VERSION)))]
    max_rules: u32,
}

fn node(text: &str) -> anyhow::Result<(u64, String)> {
    let (id, address) = text.split_once('=').context("write each node as ID=HOST:PORT")?;
    let id = id
        .trim()
        .parse::<u32>()
        .ok()
        .filter(|id| *id > 0)
        .context("an id is a whole number from 1")?;
    ensure!(zset_server::is_peer_address(address.trim()), "write the address as HOST:PORT");
    Ok((id.into(), address.trim().into()))
}

impl ClusterArgs {
    pub fn config(&self) -> anyhow::Result<Option<ClusterConfig>> {
        let Some(node_id) = self.node_id.map(u64::from) else { return Ok(None) };
        let mut nodes = BTreeMap::new();
        for (id, address) in &self.cluster {
            ensure!(!nodes.values().any(|it| it == address), "--cluster names {address} twice");
            ensure!(
                nodes.insert(*id, address.clone()).is_none(),
                "--cluster names node {id} twice"
            );
        }
        let own =
            nodes.get(&node_id).with_context(|| format!("--cluster lacks this node, {node_id}"))?;
        ensure!(
            ELECTION_TIMEOUTS.contains(&self.election_timeout),
            "--election-timeout must be from 100ms to 60s"
        );
        let address = self.peer_listen.as_ref().unwrap_or(own);
        let listener = TcpListener::bind(address)
            .with_context(|| format!("cannot listen for peers on {address}"))?;
        let files = self.peer_cert.clone().zip(self.peer_key.clone()).zip(self.peer_ca.clone());
        Ok(Some(ClusterConfig {
            tls: files.map(|((certificate, key), ca)| PeerTlsConfig { certificate, key, ca }),
            election_timeout: *self.election_timeout,
            max_rules: self.max_rules,
            ..ClusterConfig::new(node_id, nodes, listener)
        }))
    }
}
