//! Times one round of a row on one server.

mod calls;
mod cli;
mod disk;
mod leases;
mod meter;
mod pipelined;
mod typed_client;
mod waking;

use std::time::Duration;

use anyhow::{Context, Result};

pub use self::{meter::Timing, pipelined::untimed};
use crate::{
    host::{Product, Server},
    rows::Measure,
    wire::{Answer, Wire},
    work::Operation,
};

/// Allocators give memory back a little after it is freed.
const MEMORY_REST: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    /// Commands a second; a transaction is one.
    Rate,
    Seconds,
    Bytes,
    /// How many times longer something takes.
    Slowdown,
}

impl Unit {
    pub fn of(measure: Measure) -> Self {
        match measure {
            Measure::Elapsed
            | Measure::Stall { .. }
            | Measure::WakeUp
            | Measure::Lateness
            | Measure::Restart { .. } => Self::Seconds,
            Measure::SnapshotSlowdown | Measure::OverEmptyHandler => Self::Slowdown,
            Measure::Memory => Self::Bytes,
            _ => Self::Rate,
        }
    }
}

/// The figures of a round, or their medians over the rounds. Times are in seconds.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sample {
    /// In the row's unit.
    pub value: f64,
    /// Of a batch where commands go in batches, otherwise of a call.
    pub p50: Option<f64>,
    pub p99: Option<f64>,
    /// For each command.
    pub server_cpu: Option<f64>,
    /// The share of its core that the load used. Near 1, the load is the limit.
    pub load_share: Option<f64>,
}

impl Sample {
    /// How many times longer `latencies` are than the `usual` ones, at a percent.
    fn slowdown(latencies: Vec<Duration>, usual: Vec<Duration>, percent: usize) -> Result<Self> {
        let (measured, usual) = (percentiles(latencies), percentiles(usual));
        let (slow, fast) = measured(percent).zip(usual(percent)).context("no calls")?;
        Ok(Self { value: slow / fast, p50: measured(50), p99: measured(99), ..Self::default() })
    }
}

/// Returns one answer for each operation.
pub async fn round<W: Wire>(
    server: &mut Server,
    measure: Measure,
    operations: &[Operation],
    size: usize,
) -> Result<(Sample, Vec<Answer>)> {
    let (timing, answers) = match measure {
        Measure::TypedClient(_) if server.product == Product::Zset => {
            typed_client::run(server, operations).await?
        }
        Measure::Pipelined(depth) | Measure::TypedClient(depth) => {
            pipelined::run::<W>(server, operations, depth).await?
        }
        Measure::Confirmed(depth) => pipelined::confirmed::<W>(server, operations, depth).await?,
        Measure::AutoPipelined { callers } if server.product == Product::Zset => {
            typed_client::auto_pipelined(server, operations, callers).await?
        }
        Measure::Calls { callers } | Measure::AutoPipelined { callers } => {
            calls::run::<W>(server, operations, callers).await?
        }
        Measure::Elapsed => calls::run::<W>(server, operations, 1).await?,
        Measure::Stall { probe } => calls::stall::<W>(server, operations, &probe.into()).await?,
        Measure::WakeUp => waking::run::<W>(server, operations, waking::sent).await?,
        Measure::Lateness => waking::run::<W>(server, operations, waking::due).await?,
        Measure::Leases => leases::run::<W>(server, operations).await?,
        Measure::OverEmptyHandler => return calls::over_empty::<W>(server, operations).await,
        Measure::Cli { pipe } => cli::run(server, operations, pipe).await?,
        Measure::Import if server.product == Product::Zset => {
            cli::import(server, operations).await?
        }
        Measure::Import => cli::run(server, operations, true).await?,
        Measure::Memory => return memory::<W>(server, operations, size).await,
        Measure::Restart { clean } => return disk::restart::<W>(server, operations, clean).await,
        Measure::SnapshotSlowdown => return disk::snapshot_slowdown::<W>(server, operations).await,
    };

    let percentile = percentiles(timing.latencies);
    let refills = if measure == Measure::Leases { operations.len() / 3 } else { 0 };
    let (count, wall) = ((operations.len() - refills) as f64, timing.wall.as_secs_f64());
    let value = match measure {
        Measure::Elapsed => wall / count,
        Measure::Stall { .. } => percentile(100).unwrap_or(f64::NAN),
        Measure::WakeUp => percentile(50).unwrap_or(f64::NAN),
        Measure::Lateness => percentile(99).unwrap_or(f64::NAN),
        _ => count / wall,
    };
    let sample = Sample {
        value,
        p50: percentile(50),
        p99: percentile(99),
        server_cpu: Some(timing.server_cpu.as_secs_f64() / count),
        load_share: Some(timing.load_cpu.as_secs_f64() / wall),
    };
    Ok((sample, answers))
}

/// Gives the latency, in seconds, at a percent.
fn percentiles(mut latencies: Vec<Duration>) -> impl Fn(usize) -> Option<f64> {
    latencies.sort_unstable();
    move |percent| {
        let rank = (latencies.len() * percent).div_ceil(100);
        latencies.get(rank.checked_sub(1)?).map(Duration::as_secs_f64)
    }
}

async fn memory<W: Wire>(
    server: &Server,
    churn: &[Operation],
    size: usize,
) -> Result<(Sample, Vec<Answer>)> {
    let answers = untimed::<W>(server, churn).await?;
    server.settle().await?;
    tokio::time::sleep(MEMORY_REST).await;
    let bytes = server.resident_bytes()?.saturating_sub(server.empty_bytes);
    Ok((Sample { value: bytes as f64 / size as f64, ..Sample::default() }, answers))
}
