//! ZADDs through zset-client, as a program would write them.

use std::time::Instant;

use anyhow::{Result, bail};
use futures_util::future::try_join_all;
use zset_client::Client;

use super::Timing;
use crate::{host::Server, wire::Answer, work::Operation};

pub async fn run(server: &Server, operations: &[Operation]) -> Result<(Timing, Vec<Answer>)> {
    let arguments = operations.iter().map(zadd_arguments).collect::<Result<Vec<_>>>()?;
    let client = Client::connect(&server.address.to_string()).await?;
    let mut answers = Vec::with_capacity(operations.len());
    let timing = Timing::of(server, async {
        let adds = arguments.iter().map(|&(key, entry)| client.zadd(key, [entry]));
        let mut results = client.pipeline_stream(adds);
        while let Some(added) = results.next().await {
            answers.push(Answer::Integer(added?.try_into()?));
        }
        // The client cuts its own batches, so there is no latency to take.
        Ok(Vec::new())
    })
    .await?;
    Ok((timing, answers))
}

/// Each caller is a task with an equal share of `operations`, and awaits one plain call at a time.
pub async fn auto_pipelined(
    server: &Server,
    operations: &[Operation],
    callers: usize,
) -> Result<(Timing, Vec<Answer>)> {
    let client = Client::connect(&server.address.to_string()).await?.auto_pipelined();
    client.ping().await?;
    let mut tasks = Vec::new();
    for share in operations.chunks(operations.len().div_ceil(callers)) {
        let (client, mut adds) = (client.clone(), Vec::new());
        for operation in share {
            let (key, (member, score)) = zadd_arguments(operation)?;
            adds.push((key.to_owned(), member.to_owned(), score));
        }
        tasks.push(async move {
            let mut results = Vec::with_capacity(adds.len());
            for (key, member, score) in adds {
                let sent = Instant::now();
                results.push((client.zadd(key, [(member, score)]).await?, sent.elapsed()));
            }
            anyhow::Ok(results)
        });
    }
    let mut answers = Vec::with_capacity(operations.len());
    let timing = Timing::of(server, async {
        let mut latencies = Vec::with_capacity(operations.len());
        for results in try_join_all(tasks.into_iter().map(tokio::spawn)).await? {
            for (added, latency) in results? {
                answers.push(Answer::Integer(added.try_into()?));
                latencies.push(latency);
            }
        }
        Ok(latencies)
    })
    .await?;
    Ok((timing, answers))
}

pub(super) fn zadd_arguments(operation: &Operation) -> Result<(&str, (&str, f64))> {
    match operation.commands().next().as_deref() {
        Some(&["ZADD", key, score, member]) => Ok((key, (member, score.parse()?))),
        _ => bail!("{operation} is not a ZADD of one member"),
    }
}
