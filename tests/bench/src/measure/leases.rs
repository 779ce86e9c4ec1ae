//! Claims, and then commands that need their tokens. Each is a pass of its own, so that no request
//! is built inside the timed part.

use anyhow::{Result, bail, ensure};

use super::{Timing, pipelined, untimed};
use crate::{
    check,
    host::Server,
    rows::PIPELINED,
    wire::{Answer, Wire},
    work::Operation,
};

/// Stands for the member and the token of a claim.
const CLAIM: &str = "JOB TOKEN";

/// `operations` are threes: a claim, a command with [`CLAIM`] in it, and an untimed refill.
pub async fn run<W: Wire>(
    server: &Server,
    operations: &[Operation],
) -> Result<(Timing, Vec<Answer>)> {
    let pass = |first| operations[first..].iter().step_by(3).cloned().collect::<Vec<_>>();
    let (claiming, claims) = pipelined::run::<W>(server, &pass(0), PIPELINED).await?;
    let follow_ups = pass(1).into_iter().zip(&claims).map(|(it, claim)| with_claim(it, claim));
    let follow_ups = follow_ups.collect::<Result<Vec<_>>>()?;
    let (following, held) = pipelined::run::<W>(server, &follow_ups, PIPELINED).await?;
    for (operation, answer) in follow_ups.iter().zip(&held) {
        let holds = check::values(answer) == [Answer::Integer(1)];
        ensure!(holds, "{operation} gave {}", check::preview(answer));
    }
    let refills = untimed::<W>(server, &pass(2)).await?;
    let answers = claims.into_iter().zip(held).zip(refills);
    Ok((claiming + following, answers.flat_map(|((a, b), c)| [a, b, c]).collect()))
}

fn with_claim(operation: Operation, claim: &Answer) -> Result<Operation> {
    let [Answer::BulkString(job), Answer::BulkString(token), ..] = &check::values(claim)[..] else {
        bail!("a claim gave {}", check::preview(claim));
    };
    let words = format!("{} {}", str::from_utf8(job)?, str::from_utf8(token)?);
    Ok(Operation(operation.0.replace(CLAIM, &words)))
}
