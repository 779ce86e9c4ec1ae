//! ZADDs through zset-client, as a program would write them.

use anyhow::{Result, bail};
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

fn zadd_arguments(operation: &Operation) -> Result<(&str, (&str, f64))> {
    match operation.commands().next().as_deref() {
        Some(&["ZADD", key, score, member]) => Ok((key, (member, score.parse()?))),
        _ => bail!("{operation} is not a ZADD of one member"),
    }
}
