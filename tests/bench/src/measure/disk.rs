//! What the files cost: the time of a restart, and latency during a snapshot.

use std::{fs, time::Duration};

use anyhow::Result;

use super::{
    Sample,
    calls::{encode, in_turn, timed, warm_pair},
    untimed,
};
use crate::{
    check,
    host::{Product, Server},
    rows::SCRATCH_KEY,
    wire::{Answer, Wire},
    work::Operation,
};

const PEER_DUMP: &str = "dump.rdb";
const FILLER_MEMBER_BYTES: usize = 1024;
const FILLER_MEMBERS: usize = 1024;
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The peers save once, so no row may change their data between restarts.
pub async fn restart<W: Wire>(
    server: &mut Server,
    reads: &[Operation],
    clean: bool,
) -> Result<(Sample, Vec<Answer>)> {
    if server.product != Product::Zset && !server.directory().join(PEER_DUMP).exists() {
        untimed::<W>(server, &["SAVE".into()]).await?;
    }
    let value = server.restart(clean).await?.as_secs_f64();
    let server_cpu = Some(server.cpu_time()?.as_secs_f64());
    Ok((Sample { value, server_cpu, ..Sample::default() }, untimed::<W>(server, reads).await?))
}

/// `writes` run once with no snapshot under way, then over and over for the length of one.
pub async fn snapshot_slowdown<W: Wire>(
    server: &Server,
    writes: &[Operation],
) -> Result<(Sample, Vec<Answer>)> {
    let calls = encode::<W>(writes)?;
    let (mut writer, mut filler) = warm_pair::<W>(server).await?;
    // A snapshot starts a new log file, and ends by deleting the one before.
    let is_snapshotting = || log_files(server).map(|files| files.len() > 1);
    while is_snapshotting()? {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    let quiet_log = log_files(server)?;
    let quiet = in_turn(&mut writer, &calls).await?;
    let answers = writer.answers(writes)?;
    anyhow::ensure!(log_files(server)? == quiet_log, "a snapshot began in the quiet part");

    // It is logged, but changes nothing and takes next to no time.
    let members = format!(" {}", "x".repeat(FILLER_MEMBER_BYTES)).repeat(FILLER_MEMBERS);
    let filling = W::encode_call(&Operation(format!("ZREM {SCRATCH_KEY}{members}")))?;
    while log_files(server)? == quiet_log {
        filler.call(&filling).await?;
    }

    let mut latencies = Vec::new();
    for call in calls.iter().cycle() {
        latencies.push(timed(&mut writer, call).await?);
        if !is_snapshotting()? {
            break;
        }
    }
    let sent: Vec<_> = writes.iter().cycle().take(latencies.len()).cloned().collect();
    check::ensure_no_errors(&sent, &writer.answers(&sent)?)?;
    Ok((Sample::slowdown(latencies, quiet, 99)?, answers))
}

fn log_files(server: &Server) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(server.directory())? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| name.starts_with("log-"));
    Ok(names)
}
