//! Batches over one connection. They keep their order, so every server must give the same replies.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;

use super::Timing;
use crate::{
    check,
    host::{Product, Server},
    rows::{Depth, PIPELINED, SCRATCH_KEY},
    wire::{Answer, Batch, Wire},
    work::Operation,
};

/// Loading commands are long; few at once keep connection buffers out of the memory figures.
const UNTIMED: Depth = Depth { in_flight: 2, ..PIPELINED };

/// The primary's disk and one replica's: a majority, which is what zset waits for.
const CONFIRMATION: &str = "WAITAOF 1 1 0";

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

pub async fn confirmed<W: Wire>(
    server: &Server,
    operations: &[Operation],
    depth: Depth,
) -> Result<(Timing, Vec<Answer>)> {
    let confirmation = (server.product != Product::Zset).then(|| Operation(CONFIRMATION.into()));
    if confirmation.is_some() {
        // New replicas take a second to start following.
        let steps =
            [format!("SADD {SCRATCH_KEY} m"), format!("DEL {SCRATCH_KEY}"), "WAITAOF 1 2 0".into()];
        untimed::<W>(server, &steps.map(Operation)).await?;
    }
    let shares = operations.chunks(operations.len().div_ceil(depth.in_flight));
    let mut callers = Vec::new();
    for (share, mut wire) in shares.zip(W::connect(server.address, depth.in_flight).await?) {
        let sent: Vec<_> =
            share.chunks(depth.batch).map(|it| [it, confirmation.as_slice()].concat()).collect();
        let batches =
            sent.iter().map(|batch| W::encode_batch(batch)).collect::<Result<Vec<_>>>()?;
        wire.open_pipeline().await?;
        callers.push((wire, batches, sent.concat()));
    }
    let driven = callers.iter_mut().map(|(wire, batches, _)| drive(wire, batches, 1));
    let timing = Timing::of(server, async { Ok(try_join_all(driven).await?.concat()) }).await?;

    let mut answers = Vec::new();
    for (mut wire, _, sent) in callers {
        for (operation, answer) in sent.iter().zip(wire.answers(&sent)?) {
            if operation.0 == CONFIRMATION {
                let copies = if let Answer::Array(copies) = &answer { &copies[..] } else { &[] };
                let is_majority = matches!(copies, [Answer::Integer(1), Answer::Integer(1..)]);
                ensure!(is_majority, "{CONFIRMATION} gave {}", check::preview(&answer));
            } else {
                answers.push(answer);
            }
        }
    }
    Ok((timing, answers))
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
