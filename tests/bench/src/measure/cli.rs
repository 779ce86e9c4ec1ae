//! Each product's own command line, from its start to its end, reading commands from a file.

use std::{
    fmt::Write,
    fs::{self, File},
};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::{Timing, typed_client::zadd_arguments};
use crate::{
    host::{Product, Server},
    rows::SCRATCH_KEY,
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
    command.args(arguments.split(' '));
    command.stdin(File::open(&input)?).stdout(File::create(&output)?);
    let program = server.cli.display();
    let timing = time(server, command).await?;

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

/// Loads the members of the ZADDs, which must all be new, from a CSV file.
pub async fn import(server: &Server, operations: &[Operation]) -> Result<(Timing, Vec<Answer>)> {
    let (mut rows, file) =
        (String::from("key,member,score\n"), server.directory().join("rows.csv"));
    for operation in operations {
        let (key, (member, score)) = zadd_arguments(operation)?;
        writeln!(rows, "{key},{member},{score}")?;
    }
    fs::write(&file, rows)?;
    let summary = File::create(server.directory().join("summary"))?;
    let mut command = Command::new(&server.cli);
    command.args(["--addr", &server.address.to_string(), "import"]).arg(&file);
    command.stdout(summary.try_clone()?).stderr(summary);
    let timing = time(server, command).await?;

    let client = zset_client::Client::connect(&server.address.to_string()).await?;
    let loaded = client.zcard(SCRATCH_KEY).await?;
    ensure!(loaded == operations.len() as u64, "{loaded} of {} members came", operations.len());
    Ok((timing, vec![Answer::Null; operations.len()]))
}

async fn time(server: &Server, mut command: Command) -> Result<Timing> {
    let program = server.cli.display();
    Timing::of(server, async {
        let status = command.kill_on_drop(true).status().await;
        let status = status.with_context(|| format!("cannot run {program}"))?;
        ensure!(status.success(), "{program} ended with {status}");
        Ok(Vec::new())
    })
    .await
}
