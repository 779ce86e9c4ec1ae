//! The `zset-server` command.

mod args;
mod cluster_args;

use std::{io::IsTerminal, pin::pin, process::ExitCode};

use anyhow::Context;
use clap::{CommandFactory, Parser};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tracing_subscriber::EnvFilter;
use zset_server::{RepairOptions, Server};

use self::args::{Args, LogFormat, Tool};

#[global_allocator]
static ALLOCATOR: zset_server::Allocator = zset_server::Allocator;

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> anyhow::Result<()> {
    // openraft reports every missed heartbeat. What matters of it, the server says itself.
    let filter = format!("openraft=off,{}", args.log);
    let logs = tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_new(filter).context("--log is not a valid filter")?)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal());
    match args.log_format {
        LogFormat::Text => logs.init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
    match &args.tool {
        Some(Tool::Repair { skip_entry, leave_cluster }) => {
            let options =
                RepairOptions { skip_entries: skip_entry.clone(), leave_cluster: *leave_cluster };
            println!("{}", zset_server::repair(&args.data_dir(), &options)?.join("\n"));
            Ok(())
        }
        Some(Tool::Completions { shell }) => {
            clap_complete::generate(
                *shell,
                &mut Args::command(),
                "zset-server",
                &mut std::io::stdout(),
            );
            Ok(())
        }
        None => {
            // The usual soft limit of 1,024 files would cap connections. If it stays, it does.
            let files = getrlimit(Resource::Nofile);
            _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });
            let runtime = tokio::runtime::Runtime::new()?;
            let served = runtime.block_on(serve(args));
            // Waits neither for a load that a signal cut short, nor for the data to be freed.
            runtime.shutdown_background();
            served
        }
    }
}

async fn serve(args: &Args) -> anyhow::Result<()> {
    let config = args.config()?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut shutdown = pin!(async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    });

    let listener = (TcpListener::bind(&args.listen).await)
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    let address = listener.local_addr()?;
    let server = tokio::select! {
        server = Server::start(listener, config) => server?,
        () = &mut shutdown => return Ok(()),
    };
    println!("zset-server {} listening on {address}", env!("CARGO_PKG_VERSION"));
    server.run_until(shutdown).await
}
