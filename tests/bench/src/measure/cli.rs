//! Each product's own command line, from its start to its end, reading commands from a file.

use std::fs::{self, File};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::Timing;
use crate::{
    host::{Product, Server},
    wire::{Answer, Resp, Wire},
    work::Operation,
};

/// With `pipe`, the peers get ready-made RESP and print only a count. zset-cli has one mode: it
/// parses text and prints every reply.
pub async fn run(
    server: &Server,
    operations: &[Operation],
    pipe: bool,
) -> Result<(Timing, Vec<Answer>)> {
    let peer_pipe = pipe && server.product != Product::Zset;
    let input = server.directory().join("commands");
    let output = server.directory().join("replies");
    if peer_pipe {
        fs::write(&input, Resp::encode_batch(operations)?.bytes)?;
    } else {
        fs::write(&input, operations.iter().flat_map(|it| [&it.0, "\n"]).collect::<String>())?;
    }

    let (ip, port) = (server.address.ip(), server.address.port());
    let arguments = match server.product {
        Product::Zset => format!("--addr {} --json", server.address),
        _ if pipe => format!("-h {ip} -p {port} --pipe"),
        _ => format!("-h {ip} -p {port} -2 --json"),
    };
    let mut command = Command::new(&server.cli);
    command.args(arguments.split(' ')).kill_on_drop(true);
    command.stdin(File::open(&input)?).stdout(File::create(&output)?);
    let program = server.cli.display();
    let timing = Timing::of(server, async {
        let status = command.status().await.with_context(|| format!("cannot run {program}"))?;
        ensure!(status.success(), "{program} ended with {status}");
        Ok(Vec::new())
    })
    .await?;

    let printed = fs::read_to_string(&output)?;
    if peer_pipe {
        let summary = format!("errors: 0, replies: {}\n", operations.len());
        ensure!(printed.ends_with(&summary), "{program} printed {printed:?}");
        return Ok((timing, vec![Answer::Null; operations.len()]));
    }
    let answer = |line: &str| match line {
        _ if line.starts_with("error:") => Answer::Error(line.to_owned()),
        // The peers printed nothing to compare with.
        _ if pipe => Answer::Null,
        _ => Answer::BulkString(line.into()),
    };
    Ok((timing, printed.lines().map(answer).collect()))
}
