//! The command line.

use std::{net::SocketAddr, num::NonZeroUsize, path::PathBuf};

use crate::rows::Scale;

const DEFAULT_ROUNDS: usize = 3;

/// Measures zset against Redis and Valkey, and prints a Markdown table.
#[derive(Debug, clap::Parser)]
#[command(version)]
pub struct Options {
    /// Run only the rows whose name contains one of these [default: all rows]
    pub filters: Vec<String>,

    /// List the rows and their commands instead of running them
    #[arg(long)]
    pub list: bool,

    /// Run every row tiny, to check the replies; the figures mean nothing
    #[arg(long, env = "ZSET_BENCH_QUICK")]
    pub quick: bool,

    /// How many rounds each median is taken from [default: 3, or 1 with --quick]
    #[arg(long, env = "ZSET_BENCH_ROUNDS", value_name = "N")]
    rounds: Option<NonZeroUsize>,

    /// Send N times as many commands a round, for steadier figures or a longer profile
    #[arg(long, env = "ZSET_BENCH_LONGER", value_name = "N", default_value = "1")]
    longer: NonZeroUsize,

    /// Measure zset alone, for profiling
    #[arg(long, env = "ZSET_BENCH_NO_PEERS")]
    pub no_peers: bool,

    /// The cores of each server [default: the first one available]
    #[arg(long, env = "ZSET_BENCH_SERVER_CORES", value_name = "N,…", value_delimiter = ',')]
    pub server_cores: Vec<usize>,

    /// The core of the load [default: the last one available]
    #[arg(long, env = "ZSET_BENCH_LOAD_CORE", value_name = "N")]
    pub load_core: Option<usize>,

    /// Use this zset-server instead of building it
    #[arg(long, env = "ZSET_BENCH_ZSET_SERVER", value_name = "PATH")]
    pub zset_server: Option<PathBuf>,

    /// Use this zset-cli instead of building it
    #[arg(long, env = "ZSET_BENCH_ZSET_CLI", value_name = "PATH")]
    pub zset_cli: Option<PathBuf>,

    /// Use this redis-server, and the redis-cli beside it, instead of installing them
    #[arg(long, env = "ZSET_BENCH_REDIS_SERVER", value_name = "PATH")]
    pub redis_server: Option<PathBuf>,

    /// Use this valkey-server, and the valkey-cli beside it, instead of installing them
    #[arg(long, env = "ZSET_BENCH_VALKEY_SERVER", value_name = "PATH")]
    pub valkey_server: Option<PathBuf>,

    /// Be the empty tonic server that some rows start and compare zset with
    #[arg(long, hide = true, value_name = "ADDRESS")]
    pub empty_server: Option<SocketAddr>,
}

impl Options {
    pub fn rounds(&self) -> usize {
        self.rounds.map_or(if self.quick { 1 } else { DEFAULT_ROUNDS }, NonZeroUsize::get)
    }

    pub fn scale(&self) -> Scale {
        Scale { quick: self.quick, longer: self.longer.get() }
    }
}
