//! Measures zset against Redis and Valkey. README.md beside this crate gives the method.
//!
//! `rows` says what to run and `work` turns that into commands. `run` starts each server (`host`),
//! times it (`measure`) over its own protocol (`wire`), compares the replies (`check`) and hands
//! the samples to `report`.

mod check;
mod host;
mod measure;
mod options;
mod report;
mod rows;
mod run;
mod wire;
mod work;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Result, bail, ensure};
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

use crate::{host::Host, options::Options, report::Report, rows::Scene};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "local")]
async fn main() -> ExitCode {
    let Err(error) = until_signal(Options::parse()).await else { return ExitCode::SUCCESS };
    eprintln!("zset-bench: {error:#}");
    ExitCode::FAILURE
}

async fn until_signal(options: Options) -> Result<()> {
    if let Some(address) = options.empty_server {
        return tokio::task::spawn_blocking(move || host::empty::serve(address)).await?;
    }
    let scenes = rows::select(&options.filters, options.scale())?;
    if options.list {
        for row in scenes.iter().flat_map(|scene| &scene.rows) {
            writeln!(io::stdout(), "{:<40} {row}", row.name)?;
        }
        return Ok(());
    }

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let mut benchmark = tokio::task::spawn_local(benchmark(options, scenes));
    tokio::select! {
        outcome = &mut benchmark => return outcome?,
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        _ = hangup.recv() => {}
    }
    // The task owns the child processes, and dropping it kills them.
    benchmark.abort();
    let _ = benchmark.await;
    bail!("interrupted")
}

async fn benchmark(options: Options, scenes: Vec<Scene>) -> Result<()> {
    let host = Host::prepare(&options, &scenes).await?;
    let mut report = Report::new(&host, &options).await?;
    for scene in &scenes {
        report.extend(run::scene(scene, &host, options.rounds()).await);
    }
    write!(io::stdout(), "{report}")?;
    ensure!(report.failures() == 0, "{} of the rows failed", report.failures());
    Ok(())
}
