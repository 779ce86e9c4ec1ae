//! `kill -9` of the real binary, at random moments of concurrent writes and snapshots.

use std::time::Duration;

use futures_util::future::join_all;
use rustix::process::Signal;
use tokio::{join, time::sleep};
use zset_test_support::stock::*;

use crate::harness::{
    Site,
    ledger::Ledger,
    process::{Process, command},
    until,
    worker::Worker,
};

const ROUNDS_VARIABLE: &str = "ZSET_TEST_KILL_ROUNDS";
const DEFAULT_ROUNDS: usize = 4;
const WRITERS: usize = 6;
/// Makes a snapshot take several frames.
const BALLAST: usize = 6000;

#[tokio::test]
async fn nothing_acknowledged_is_lost_with_fsync_always() {
    kill_rounds("always").await;
}

/// The kernel outlives the server, so only a power cut can lose anything.
#[tokio::test]
async fn nothing_acknowledged_is_lost_with_fsync_interval() {
    kill_rounds("interval").await;
}

async fn kill_rounds(fsync: &str) {
    let rounds = std::env::var(ROUNDS_VARIABLE).map_or(DEFAULT_ROUNDS, |it| it.parse().unwrap());
    let site = Site::new();
    let arguments = format!("--data-dir data --snapshot-after 64KiB --fsync {fsync}");
    let mut ledgers: Vec<_> = (0..WRITERS).map(|n| Ledger::new(format!("{n}:"), 4000)).collect();
    let mut worker = Worker::default();
    let (mut process, mut stub) = Process::start(&site, &arguments).await;
    fill(&stub, "ballast", BALLAST).await;

    let mut in_snapshots = 0;
    for round in 0..rounds {
        let writers = ledgers.iter_mut().enumerate().map(async |(number, ledger)| match number {
            0 => while ledger.burst(&stub, 16).await.is_ok() {},
            _ => while ledger.step(&stub).await.is_ok() {},
        });
        let killer = async {
            if round % 2 == 0 {
                until("a snapshot is begun", || site.names("log-").len() > 1).await;
            }
            sleep(Duration::from_micros(fastrand::u64(..[10_000, 300_000][round % 2]))).await;
            process.end(Signal::KILL).await;
        };
        join!(join_all(writers), async { while worker.step(&stub).await.is_ok() {} }, killer);
        in_snapshots += usize::from(site.names("log-").len() > 1);

        let mut recovering = command(&site, &arguments).spawn().unwrap();
        sleep(Duration::from_micros(fastrand::u64(..50_000))).await;
        recovering.kill().await.unwrap();

        (process, stub) = Process::start(&site, &arguments).await;
        join_all(ledgers.iter_mut().map(|ledger| ledger.resume(&stub))).await;
        worker.resume(&stub).await;
        assert!(entries(&stub, "ballast").await.into_iter().eq((0..BALLAST).map(numbered)));
    }
    let steps: u64 = ledgers.iter().map(|ledger| ledger.acked).sum();
    println!("--fsync {fsync}: {rounds} kills, {in_snapshots} in snapshots, {steps} transactions");
    assert!(steps > 0);
}
