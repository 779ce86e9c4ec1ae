//! The command line.

use std::{net::TcpListener, path::PathBuf, sync::Arc};

use anyhow::Context;
use bytesize::ByteSize;
use clap::{Parser, Subcommand, builder::BoolishValueParser};
use zset_server::{
    AccessConfig, CapacityConfig, Config, DiskConfig, Fsync, TlsConfig, ZiplistLimits,
};

use crate::cluster_args::ClusterArgs;

const DEFAULT_DATA_DIR: &str = "./zset-data";

/// Redis's sorted sets and sets as a gRPC service.
#[derive(Parser)]
#[command(name = "zset-server", version)]
pub struct Args {
    #[command(subcommand)]
    pub tool: Option<Tool>,

    /// The address to serve on; port 0 picks a free one
    #[arg(long, env = "ZSET_LISTEN", value_name = "ADDR", default_value = zset_proto::DEFAULT_ADDRESS)]
    pub listen: String,

    /// Where the data is kept [default: ./zset-data]
    #[arg(long, env = "ZSET_DATA_DIR", value_name = "DIR", global = true)]
    data_dir: Option<PathBuf>,

    /// Keep nothing on disk: the data is gone when the server stops
    #[arg(long, env = "ZSET_IN_MEMORY", value_parser = BoolishValueParser::new())]
    in_memory: bool,

    /// When writes are synced to disk [default: always]
    #[arg(long, env = "ZSET_FSYNC", value_name = "WHEN", ignore_case = true)]
    fsync: Option<Fsync>,

    /// Start from a file made by `zset-cli backup`; the data directory must hold no data
    #[arg(long, env = "ZSET_RESTORE", value_name = "FILE")]
    restore: Option<PathBuf>,

    /// Take a snapshot when the log is larger than both this and the data
    #[arg(long, env = "ZSET_SNAPSHOT_AFTER", value_name = "SIZE")]
    #[arg(default_value_t = ByteSize(DiskConfig::DEFAULT_SNAPSHOT_AFTER_BYTES))]
    snapshot_after: ByteSize,

    /// Refuse growth unless this much disk would stay free beside one more snapshot [default: an
    /// eighth of the disk, up to 128 MiB]
    #[arg(long, env = "ZSET_MIN_FREE_DISK", value_name = "SIZE")]
    min_free_disk: Option<ByteSize>,

    /// The most members that a set may have in the small encoding
    #[arg(long, env = "ZSET_MAX_ZIPLIST_ENTRIES", value_name = "N")]
    #[arg(default_value_t = ZiplistLimits::DEFAULT.max_entries)]
    zset_max_ziplist_entries: usize,

    /// The longest member that a set may have in the small encoding
    #[arg(long, env = "ZSET_MAX_ZIPLIST_VALUE", value_name = "BYTES")]
    #[arg(default_value_t = ZiplistLimits::DEFAULT.max_value_bytes)]
    zset_max_ziplist_value: usize,

    /// What to log to standard error: a level, or directives such as `info,h2=debug`
    #[arg(long, env = "ZSET_LOG", value_name = "FILTER", default_value = "info")]
    pub log: String,

    /// How to write the log
    #[arg(
        long,
        env = "ZSET_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    pub log_format: LogFormat,

    /// Log calls that take longer than this
    #[arg(long, env = "ZSET_SLOW_CALL", value_name = "TIME", default_value = "100ms")]
    slow_call: humantime::Duration,

    /// Serve Prometheus metrics at http://ADDR/metrics, to anyone who can reach it
    #[arg(long, env = "ZSET_METRICS_LISTEN", value_name = "ADDR")]
    metrics_listen: Option<String>,

    #[command(flatten, next_help_heading = "Access")]
    access: AccessArgs,

    #[command(flatten, next_help_heading = "Limits")]
    limits: LimitArgs,

    #[command(flatten, next_help_heading = "Cluster")]
    cluster: ClusterArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
struct AccessArgs {
    /// Require a bearer token from this file: one a line, then any of `read-only`, `prefix=TEXT`, `admin`
    #[arg(long, env = "ZSET_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Serve TLS with this certificate chain (PEM)
    #[arg(long, env = "ZSET_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key (PEM)
    #[arg(long, env = "ZSET_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Require client certificates from these authorities (PEM)
    #[arg(long, env = "ZSET_TLS_CLIENT_CA", value_name = "FILE", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,

    /// Listen beyond loopback without tokens or client certificates
    #[arg(long, env = "ZSET_ALLOW_ANONYMOUS", value_parser = BoolishValueParser::new())]
    allow_anonymous: bool,

    /// Take tokens without TLS beyond loopback, because a proxy provides it
    #[arg(long, env = "ZSET_BEHIND_TLS_PROXY", value_parser = BoolishValueParser::new())]
    behind_tls_proxy: bool,
}

#[derive(clap::Args)]
struct LimitArgs {
    /// Refuse growth at this much memory, such as 4GiB [default: 55% of the container's or machine's]
    #[arg(long, env = "ZSET_MAX_MEMORY", value_name = "SIZE")]
    max_memory: Option<ByteSize>,

    /// The most open connections
    #[arg(long, env = "ZSET_MAX_CONNECTIONS", value_name = "N")]
    #[arg(default_value_t = CapacityConfig::DEFAULT.max_connections)]
    max_connections: usize,

    /// The most open pipelines, backups and long replies
    #[arg(long, env = "ZSET_MAX_STREAMS", value_name = "N")]
    #[arg(default_value_t = CapacityConfig::DEFAULT.max_streams)]
    max_streams: usize,

    /// The most calls that wait for members
    #[arg(long, env = "ZSET_MAX_WAITERS", value_name = "N")]
    #[arg(default_value_t = CapacityConfig::DEFAULT.max_waiters)]
    max_waiters: usize,

    /// The most open ZWatch calls
    #[arg(long, env = "ZSET_MAX_WATCHERS", value_name = "N")]
    #[arg(default_value_t = CapacityConfig::DEFAULT.max_watchers)]
    max_watchers: usize,

    /// Cut off a stream whose replies are not read for this long
    #[arg(long, env = "ZSET_STALL_TIMEOUT", value_name = "TIME", default_value = "60s")]
    stall_timeout: humantime::Duration,
}

#[derive(Subcommand)]
pub enum Tool {
    /// Make a damaged data directory usable again, and say what was lost
    Repair {
        /// Leave out this log entry, one that crashes the start; may be repeated
        #[arg(long, env = "ZSET_SKIP_ENTRY", value_name = "INDEX", value_delimiter = ',')]
        skip_entry: Vec<u64>,
        /// Make a node's directory a single server's, when its cluster is gone for good
        #[arg(long, env = "ZSET_LEAVE_CLUSTER", value_parser = BoolishValueParser::new())]
        leave_cluster: bool,
    },
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

impl Args {
    pub fn data_dir(&self) -> PathBuf {
        self.data_dir.clone().unwrap_or_else(|| DEFAULT_DATA_DIR.into())
    }

    pub fn config(&self) -> anyhow::Result<Config> {
        // Not left to clap, for which ZSET_IN_MEMORY=false would conflict too.
        anyhow::ensure!(
            !self.in_memory || self.data_dir.is_none() && self.fsync.is_none(),
            "--in-memory keeps nothing on disk, so it cannot be used with --data-dir or --fsync"
        );
        let disk = (!self.in_memory).then(|| DiskConfig {
            fsync: self.fsync.unwrap_or(Fsync::Always),
            snapshot_after_bytes: self.snapshot_after.0,
            min_free_bytes: self.min_free_disk.map(|size| size.0),
            ..DiskConfig::new(self.data_dir())
        });
        let ziplist = ZiplistLimits {
            max_entries: self.zset_max_ziplist_entries,
            max_value_bytes: self.zset_max_ziplist_value,
        };
        let bind = |address| {
            TcpListener::bind(address).with_context(|| format!("cannot serve metrics on {address}"))
        };
        Ok(Config {
            disk,
            restore: self.restore.clone(),
            cluster: self.cluster.config()?,
            ziplist,
            access: self.access.config(),
            capacity: self.limits.config()?,
            metrics_listener: self.metrics_listen.as_ref().map(bind).transpose()?.map(Arc::new),
            slow_call: *self.slow_call,
            stall_timeout: *self.limits.stall_timeout,
            ..Config::default()
        })
    }
}

impl AccessArgs {
    fn config(&self) -> AccessConfig {
        let (token_file, client_ca) = (self.token_file.clone(), self.tls_client_ca.clone());
        let pair = self.tls_cert.clone().zip(self.tls_key.clone());
        let tls = pair.map(|(certificate, key)| TlsConfig { certificate, key, client_ca });
        let Self { allow_anonymous, behind_tls_proxy, .. } = *self;
        AccessConfig { token_file, tls, allow_anonymous, behind_tls_proxy }
    }
}

impl LimitArgs {
    fn config(&self) -> anyhow::Result<CapacityConfig> {
        // Less is a missing unit, or Redis's 0 for no limit.
        const LEAST: ByteSize = ByteSize::mib(16);
        anyhow::ensure!(
            self.max_memory.is_none_or(|size| size >= LEAST),
            "--max-memory must be at least {LEAST}"
        );
        // Elsewhere 0 means no limit; here it would refuse everything.
        anyhow::ensure!(self.max_connections > 0, "--max-connections must be at least 1");
        anyhow::ensure!(!self.stall_timeout.is_zero(), "--stall-timeout must be more than 0");
        let Self { max_connections, max_streams, max_waiters, max_watchers, .. } = *self;
        let max_memory_bytes = self.max_memory.map(|size| size.0 as usize);
        Ok(CapacityConfig {
            max_memory_bytes,
            max_connections,
            max_streams,
            max_waiters,
            max_watchers,
        })
    }
}
