//! The `zset-server` command.

use std::io::IsTerminal;

use anyhow::Context;
use clap::Parser;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tracing_subscriber::EnvFilter;
use zset_server::{Config, ZiplistLimits};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Redis's sorted sets and sets as a gRPC service.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// The address to serve on; port 0 picks a free one
    #[arg(long, env = "ZSET_LISTEN", value_name = "ADDR", default_value = zset_proto::DEFAULT_ADDRESS)]
    listen: String,

    /// Keep nothing on disk: the data is gone when the server stops
    #[arg(long, env = "ZSET_IN_MEMORY", value_parser = clap::builder::BoolishValueParser::new())]
    in_memory: bool,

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
    log: String,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_new(&args.log).context("--log is not a valid filter")?)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .init();

    let ziplist = ZiplistLimits {
        max_entries: args.zset_max_ziplist_entries,
        max_value_bytes: args.zset_max_ziplist_value,
    };
    let config = Config { ziplist, ..Config::default() };

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let shutdown = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };

    let listener = (TcpListener::bind(&args.listen).await)
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    println!("zset-server {} listening on {}", env!("CARGO_PKG_VERSION"), listener.local_addr()?);
    zset_server::serve(listener, config, shutdown).await
}
