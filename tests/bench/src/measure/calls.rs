//! Commands sent one at a time by each caller: for zset, by their own RPCs.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures_util::future::try_join_all;
use tokio::{time::sleep, try_join};

use super::{Sample, Timing};
use crate::{
    check,
    host::Server,
    wire::{Answer, Wire},
    work::Operation,
};

/// Probing without a pause would take the server's one core from the command under test.
const PROBE_PAUSE: Duration = Duration::from_millis(1);
const CALLS_A_TURN: usize = 200;

/// Each caller gets an equal share of `operations`.
pub async fn run<W: Wire>(
    server: &Server,
    operations: &[Operation],
    callers: usize,
) -> Result<(Timing, Vec<Answer>)> {
    let share = operations.len().div_ceil(callers);
    let calls = encode::<W>(operations)?;
    let mut wires = warm::<W>(server, callers).await?;
    let timing = Timing::of(server, async {
        let mut callers = Vec::new();
        for (wire, calls) in wires.iter_mut().zip(calls.chunks(share)) {
            callers.push(in_turn(wire, calls));
        }
        Ok(try_join_all(callers).await?.concat())
    })
    .await?;
    let mut answers = Vec::new();
    for (wire, operations) in wires.iter_mut().zip(operations.chunks(share)) {
        answers.extend(wire.answers(operations)?);
    }
    Ok((timing, answers))
}

/// The latencies are those of `probe`, sent again and again while `operations` run.
pub async fn stall<W: Wire>(
    server: &Server,
    operations: &[Operation],
    probe: &Operation,
) -> Result<(Timing, Vec<Answer>)> {
    let (calls, probe_call) = (encode::<W>(operations)?, W::encode_call(probe)?);
    let (mut worker, mut prober) = warm_pair::<W>(server).await?;
    let done = Cell::new(false);
    let work = async {
        in_turn(&mut worker, &calls).await?;
        done.set(true);
        Ok(())
    };
    let probes = async {
        let mut latencies = Vec::new();
        while latencies.is_empty() || !done.get() {
            latencies.push(timed(&mut prober, &probe_call).await?);
            sleep(PROBE_PAUSE).await;
        }
        anyhow::Ok(latencies)
    };
    let timing = Timing::of(server, async { Ok(try_join!(work, probes)?.1) }).await?;
    let probes = vec![probe.clone(); timing.latencies.len()];
    check::ensure_no_errors(&probes, &prober.answers(&probes)?)?;
    Ok((timing, worker.answers(operations)?))
}

/// The median call over that to an empty tonic server. The two take turns, so that whatever else
/// the machine does weighs on both.
pub async fn over_empty<W: Wire>(
    server: &Server,
    operations: &[Operation],
) -> Result<(Sample, Vec<Answer>)> {
    let (calls, empty) = (encode::<W>(operations)?, server.empty_twin().await?);
    let (mut ours, mut theirs) = (warm_pair::<W>(server).await?.0, warm_pair::<W>(&empty).await?.0);
    let (mut latencies, mut floor) = (Vec::new(), Vec::new());
    for calls in calls.chunks(CALLS_A_TURN) {
        latencies.extend(in_turn(&mut ours, calls).await?);
        floor.extend(in_turn(&mut theirs, calls).await?);
    }
    Ok((Sample::slowdown(latencies, floor, 50)?, ours.answers(operations)?))
}

pub(super) fn encode<W: Wire>(operations: &[Operation]) -> Result<Vec<W::Call>> {
    operations.iter().map(W::encode_call).collect()
}

/// Callers whose connections have answered once, so that no handshake is timed.
async fn warm<W: Wire>(server: &Server, callers: usize) -> Result<Vec<W>> {
    let ping = ["PING".into()];
    let call = W::encode_call(&ping[0])?;
    let mut wires = W::connect(server.address, callers).await?;
    for wire in &mut wires {
        wire.call(&call).await?;
        check::ensure_no_errors(&ping, &wire.answers(&ping)?)?;
    }
    Ok(wires)
}

pub(super) async fn warm_pair<W: Wire>(server: &Server) -> Result<(W, W)> {
    let mut wires = warm::<W>(server, 2).await?;
    Ok((wires.remove(0), wires.remove(0)))
}

pub(super) async fn in_turn<W: Wire>(wire: &mut W, calls: &[W::Call]) -> Result<Vec<Duration>> {
    let mut latencies = Vec::with_capacity(calls.len());
    for call in calls {
        latencies.push(timed(wire, call).await?);
    }
    Ok(latencies)
}

pub(super) async fn timed<W: Wire>(wire: &mut W, call: &W::Call) -> Result<Duration> {
    let sent = Instant::now();
    wire.call(call).await?;
    Ok(sent.elapsed())
}
