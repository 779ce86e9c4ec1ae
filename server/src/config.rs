//! What a server can be told.

use std::{collections::BTreeMap, net::TcpListener, path::PathBuf, sync::Arc, time::Duration};

use zset_engine::ZiplistLimits;

use crate::{
    clock::{Clock, SystemClock},
    log::{Device, RULES_VERSION, RealDevice},
};

#[derive(Debug, Clone)]
pub struct Config {
    /// `None` keeps the data in memory alone.
    pub disk: Option<DiskConfig>,
    /// A backup to start from. The data directory must hold no data.
    pub restore: Option<PathBuf>,
    /// Needs `disk`, with [`Fsync::Always`].
    pub cluster: Option<ClusterConfig>,
    pub ziplist: ZiplistLimits,
    pub access: AccessConfig,
    pub capacity: CapacityConfig,
    /// Where to serve Prometheus metrics.
    pub metrics_listener: Option<Arc<TcpListener>>,
    /// Calls that take longer are logged.
    pub slow_call: Duration,
    /// How long a stream waits for its reader before it is cut off and its view released.
    pub stall_timeout: Duration,
    pub clock: Arc<dyn Clock>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            disk: None,
            restore: None,
            cluster: None,
            ziplist: ZiplistLimits::DEFAULT,
            access: AccessConfig::default(),
            capacity: CapacityConfig::DEFAULT,
            metrics_listener: None,
            slow_call: Duration::from_millis(100),
            stall_timeout: Duration::from_secs(60),
            clock: Arc::new(SystemClock),
        }
    }
}

#[derive(Debug, Clone)]
pub struct ClusterConfig {
    pub node_id: u64,
    /// Peer addresses by id, this node's among them. They count only until it has joined.
    pub nodes: BTreeMap<u64, String>,
    /// The peer port.
    pub listener: Arc<TcpListener>,
    pub tls: Option<PeerTlsConfig>,
    pub election_timeout: Duration,
    /// The newest rules for commands that this node lets the cluster use.
    pub max_rules: u32,
}

impl ClusterConfig {
    pub const DEFAULT_ELECTION_TIMEOUT: Duration = Duration::from_millis(500);

    pub fn new(node_id: u64, nodes: BTreeMap<u64, String>, listener: TcpListener) -> Self {
        Self {
            node_id,
            nodes,
            listener: Arc::new(listener),
            tls: None,
            election_timeout: Self::DEFAULT_ELECTION_TIMEOUT,
            max_rules: RULES_VERSION,
        }
    }
}

/// Paths of PEM files. Whoever has a certificate from `ca` counts as a node.
#[derive(Debug, Clone)]
pub struct PeerTlsConfig {
    pub certificate: PathBuf,
    pub key: PathBuf,
    pub ca: PathBuf,
}

/// Who may call. The default lets anyone in, and so is refused beyond loopback.
#[derive(Debug, Clone, Default)]
pub struct AccessConfig {
    pub token_file: Option<PathBuf>,
    pub tls: Option<TlsConfig>,
    /// Allows listening beyond loopback with neither tokens nor client certificates.
    pub allow_anonymous: bool,
    /// Allows tokens without TLS beyond loopback.
    pub behind_tls_proxy: bool,
}

/// Paths of PEM files.
#[derive(Debug, Clone)]
pub struct TlsConfig {
    pub certificate: PathBuf,
    pub key: PathBuf,
    /// If given, every client needs a certificate from one of these authorities.
    pub client_ca: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy)]
pub struct CapacityConfig {
    /// `None` is 55% of the container's or machine's memory. Connections, requests and views count
    /// only in a program that allocates through [`crate::Allocator`].
    pub max_memory_bytes: Option<usize>,
    pub max_connections: usize,
    /// Pipelines, backups and replies of more than one chunk.
    pub max_streams: usize,
    pub max_waiters: usize,
    pub max_watchers: usize,
}

impl CapacityConfig {
    pub const DEFAULT: Self = Self {
        max_memory_bytes: None,
        max_connections: 20_000,
        max_streams: 20_000,
        max_waiters: 50_000,
        max_watchers: 20_000,
    };
}

#[derive(Debug, Clone)]
pub struct DiskConfig {
    pub directory: PathBuf,
    pub fsync: Fsync,
    /// A snapshot is taken when the log is larger than both this and the data.
    pub snapshot_after_bytes: u64,
    /// Growth is refused unless this much would stay free beside one more snapshot. `None` is an
    /// eighth of the file system, up to 128 MiB.
    pub min_free_bytes: Option<u64>,
    pub device: Arc<dyn Device>,
}

impl DiskConfig {
    pub const DEFAULT_SNAPSHOT_AFTER_BYTES: u64 = 32 << 20;

    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            fsync: Fsync::Always,
            snapshot_after_bytes: Self::DEFAULT_SNAPSHOT_AFTER_BYTES,
            min_free_bytes: None,
            device: Arc::new(RealDevice),
        }
    }
}

/// When the log is synced to disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Fsync {
    /// Before each reply: no acknowledged write is ever lost
    Always,
    /// Twice a second: a power cut can lose the last second, a crash of the server nothing
    Interval,
}

/// Whether `text` is `HOST:PORT`, with a port that others can call.
pub fn is_peer_address(text: &str) -> bool {
    let address = text.parse::<hyper::http::uri::Authority>();
    address.is_ok_and(|it| !it.host().is_empty() && it.port_u16() > Some(0) && !text.contains('@'))
}
