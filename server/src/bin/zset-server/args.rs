//! The command line.

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::{Parser, Subcommand, builder::BoolishValueParser};
use zset_server::{Config, DiskConfig, Fsync, ZiplistLimits};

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
}

#[derive(Subcommand)]
pub enum Tool {
    /// Make a damaged data directory usable again, and say what was lost
    Repair {
        /// Leave out this log entry, one that crashes the start; may be repeated
        #[arg(long, env = "ZSET_SKIP_ENTRY", value_name = "INDEX", value_delimiter = ',')]
        skip_entry: Vec<u64>,
    },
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
        Ok(Config { disk, restore: self.restore.clone(), ziplist, ..Config::default() })
    }
}
