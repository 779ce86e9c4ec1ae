//! Batches over one connection. They keep their order, so every server must give the same replies.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::Timing;
use crate::{
    check,
    host::Server,
    rows::{Depth, PIPELINED},
    wire::{Answer, Batch, Wire},
    work::Operation,
};

/// Loading commands are long; few at once keep connection buffers out of the memory figures.
const UNTIMED: Depth = Depth { in_flight: 2, ..PIPELINED };

pub async fn run<W: Wire>(
    server: &Server,
    operations: &[Operation],
    depth: Depth,
) -> Result<(Timing, Vec<Answer>)> {
    let batches = operations.chunks(depth.batch).map(W::encode_batch);
    let batches = batches.collect::<Result<Vec<_>>>()?;
    let mut wire = W::connect_one(server.address).await?;
    wire.open_pipeline().await?;
    let timing = Timing::of(server, drive(&mut wire, &batches, depth.in_flight)).await?;
    Ok((timing, wire.answers(operations)?))
}

/// For loading and tidying. An error among the replies fails it.
pub async fn untimed<W: Wire>(server: &Server, operations: &[Operation]) -> Result<Vec<Answer>> {
    let (_, answers) = run::<W>(server, operations, UNTIMED).await?;
    check::ensure_no_errors(operations, &answers)?;
    Ok(answers)
}

/// Returns how long each batch took, from being queued until its last reply.
async fn drive(wire: &mut impl Wire, batches: &[Batch], in_flight: usize) -> Result<Vec<Duration>> {
    let mut latencies = Vec::with_capacity(batches.len());
    let mut unsent = batches.iter();
    // For each batch in flight: when it went, and the count of replies that completes it.
    let mut waiting = VecDeque::with_capacity(in_flight);
    let (mut expected, mut received) = (0, 0);
    while latencies.len() < batches.len() {
        for batch in unsent.by_ref().take(in_flight - waiting.len()) {
            expected += batch.replies;
            waiting.push_back((Instant::now(), expected));
            wire.queue(batch)?;
        }
        received += wire.exchange().await?;
        while let Some((sent, _)) = waiting.pop_front_if(|(_, end)| *end <= received) {
            latencies.push(sent.elapsed());
        }
    }
    Ok(latencies)
}
