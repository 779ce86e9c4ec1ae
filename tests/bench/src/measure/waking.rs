//! How soon a caller that waits gets its reply.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};
use tokio::{time::sleep, try_join};

use super::{
    Timing,
    calls::{encode, warm_pair},
};
use crate::{
    check,
    host::Server,
    wire::{Answer, Wire},
    work::Operation,
};

/// Long enough for a waiter's request to arrive and block.
const BLOCK_PAUSE: Duration = Duration::from_millis(1);

/// When a latency starts, given when the waking command was sent and what the waiter got.
type Start = fn(SystemTime, &Answer) -> Result<SystemTime>;

pub fn sent(sent: SystemTime, _: &Answer) -> Result<SystemTime> {
    Ok(sent)
}

/// The server reads the same clock as this process.
pub fn due(_: SystemTime, claim: &Answer) -> Result<SystemTime> {
    let [_, _, Answer::Integer(due), ..] = check::values(claim)[..] else {
        bail!("a claim gave {}", check::preview(claim));
    };
    Ok(UNIX_EPOCH + Duration::from_millis(due.try_into()?))
}

/// `operations` are pairs: a command that blocks, and one that wakes it from another connection.
pub async fn run<W: Wire>(
    server: &Server,
    operations: &[Operation],
    start: Start,
) -> Result<(Timing, Vec<Answer>)> {
    ensure!(operations.len().is_multiple_of(2), "a wake-up row needs two commands");
    let calls = encode::<W>(operations)?;
    let (mut waiter, mut waker) = warm_pair::<W>(server).await?;
    let mut moments = Vec::new();
    let mut timing = Timing::of(server, async {
        for pair in calls.chunks(2) {
            let wait = async { waiter.call(&pair[0]).await.map(|()| SystemTime::now()) };
            let wake = async {
                sleep(BLOCK_PAUSE).await;
                let sent = SystemTime::now();
                waker.call(&pair[1]).await.map(|()| sent)
            };
            moments.push(try_join!(wait, wake)?);
        }
        Ok(Vec::new())
    })
    .await?;
    let side = |first| operations[first..].iter().step_by(2).cloned().collect::<Vec<_>>();
    let waited = waiter.answers(&side(0))?;
    for ((woken, sent), answer) in moments.into_iter().zip(&waited) {
        let latency = woken.duration_since(start(sent, answer)?);
        timing.latencies.push(latency.context("the waiter was answered too early")?);
    }
    let pairs = waited.into_iter().zip(waker.answers(&side(1))?);
    Ok((timing, pairs.flat_map(<[_; 2]>::from).collect()))
}
