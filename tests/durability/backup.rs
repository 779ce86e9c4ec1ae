//! The Backup RPC, and starting from its file.

use std::cell::Cell;

use futures_util::future::join_all;
use rustix::{io::Errno, process::Signal};
use tonic::Streaming;
use zset_proto::v1::{admin_service_client::AdminServiceClient, *};
use zset_test_support::{Config, TestServer, stock::*};

use crate::harness::{
    Site, assert_mentions,
    contents::Contents,
    endpoint, layout,
    ledger::Ledger,
    process::{Process, failure, output},
    shuffle::Shuffle,
    volatile::{Fault, Volatile},
};

/// With a small window, so that the server cannot run far ahead of the reader.
async fn begin(server: &TestServer) -> Streaming<BackupResponse> {
    let channel = endpoint(&server.address()).initial_stream_window_size(1 << 14).connect_lazy();
    AdminServiceClient::new(channel).backup(BackupRequest {}).await.unwrap().into_inner()
}

async fn finish(mut chunks: Streaming<BackupResponse>) -> Vec<u8> {
    let (mut file, mut more) = (Vec::new(), true);
    while let Some(chunk) = chunks.message().await.unwrap() {
        assert!(more, "a chunk after the last");
        file.extend(chunk.data());
        more = chunk.more;
    }
    assert!(!more, "no last chunk");
    file
}

async fn small_backup() -> (Vec<u8>, Ledger) {
    let (server, mut ledger) = (TestServer::start(), Ledger::new("", 0));
    ledger.steps(&connect(&server.address()).await, 3).await;
    (finish(begin(&server).await).await, ledger)
}

#[tokio::test]
async fn a_backup_shows_none_of_the_writes_made_while_it_is_read() {
    let (site, shuffle) = (Site::new(), Shuffle { keys: 100 });
    let (server, stub) = site.start();
    shuffle.fill(&stub).await;
    let ballast = |key| sadd(&format!("ballast {key}"), ["-".repeat(32 << 10)]).into();
    pipeline(&stub, (0..64).map(ballast)).await;
    let before = Contents::of(&stub).await;
    let first = begin(&server).await;
    shuffle.run(&stub, 400).await;
    let between = Contents::of(&stub).await;
    let second = begin(&server).await;
    shuffle.run(&stub, 400).await;

    for (chunks, expected) in [(second, between), (first, before)] {
        expected.assert_on(&Site::restoring(&finish(chunks).await).start().1).await;
    }
}

#[tokio::test]
async fn backups_beside_concurrent_transactions_hold_whole_ones() {
    let site = Site::new();
    let (server, stub) = site.start();
    let ledgers: Vec<_> = (0..3).map(|name| Ledger::new(format!("{name}:"), 100)).collect();
    let is_done = Cell::new(false);
    let writers = ledgers.clone().into_iter().map(async |mut ledger| {
        while !is_done.get() {
            ledger.burst(&stub, 8).await.unwrap();
        }
    });
    let backups = async {
        for _ in 0..6 {
            let (_server, restored) = Site::restoring(&finish(begin(&server).await).await).start();
            join_all(ledgers.iter().map(|ledger| ledger.read(&restored))).await;
        }
        is_done.set(true);
    };
    tokio::join!(join_all(writers), backups);
}

#[tokio::test]
async fn a_restored_directory_stands_alone_and_is_never_restored_over() {
    let (backup, mut ledger) = small_backup().await;
    let site = Site::restoring(&backup);
    let (process, stub) = Process::start(&site, "--data-dir data --restore backup.zset").await;
    ledger.resume(&stub).await;
    ledger.steps(&stub, 2).await;
    process.end(Signal::KILL).await;

    assert_mentions(&site.refusal(), &["already holds data", "without --restore"]);
    ledger.resume(&Site { restore: None, ..site }.start().1).await;
}

#[tokio::test]
async fn a_backup_starts_a_server_in_memory() {
    let (backup, mut ledger) = small_backup().await;
    let site = Site::restoring(&backup);
    ledger.resume(&Process::start(&site, "--in-memory --restore backup.zset").await.1).await;
    assert_eq!(site.root.path().read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn the_commands_in_the_manual_work() {
    let (backup, mut ledger) = small_backup().await;
    let site = Site::new();
    std::fs::write(site.root.path().join("today.zset"), backup).unwrap();
    Process::start(&site, "").await.0.end(Signal::TERM).await;

    let lines = include_str!("../../docs/durability.md").lines();
    let examples: Vec<_> = lines.filter_map(|line| line.strip_prefix("zset-server ")).collect();
    let [repair, restores @ ..] = &examples[..] else { panic!("no examples") };
    assert_mentions(&output(&site, repair).await, &["needs no repair"]);
    assert!(!restores.is_empty());
    for restore in restores {
        ledger.resume(&Process::start(&site, restore).await.1).await;
    }
}

#[tokio::test]
async fn an_empty_server_has_a_backup_too() {
    let server = TestServer::start();
    let site = Site::restoring(&finish(begin(&server).await).await);
    assert_eq!(keys(&site.start().1).await, [""; 0]);
}

#[tokio::test]
async fn a_damaged_newer_or_missing_backup_is_refused() {
    let (backup, _) = small_backup().await;
    let flipped = |offset: usize| {
        let mut file = backup.clone();
        file[offset] ^= 4;
        file
    };
    let damaged = (0..backup.len()).step_by(7).flat_map(|at| [backup[..at].to_vec(), flipped(at)]);
    for file in damaged.chain([[&backup[..], b"\n"].concat()]) {
        let site = Site::restoring(&file);
        let in_memory = TestServer::try_start(Config { disk: None, ..site.config() });
        for message in [site.refusal(), in_memory.err().unwrap().to_string()] {
            assert_mentions(
                &message,
                &["backup.zset is damaged at offset", "Nothing was restored"],
            );
        }
    }
    let mut newer = backup;
    layout::set_format_version(&mut newer, 2);
    assert_mentions(&Site::restoring(&newer).refusal(), &["newer zset-server"]);
    assert_mentions(&failure(&Site::new(), "--restore absent").await, &["cannot open absent"]);
}

#[tokio::test]
async fn a_restore_that_the_disk_failed_can_be_run_again() {
    let (backup, mut ledger) = small_backup().await;
    for after in 0.. {
        let mut site = Site::restoring(&backup);
        let disk = Volatile::under(&mut site);
        disk.inject(Fault { after, error: Errno::NOSPC, lasts: true });
        if site.try_start().is_ok() {
            break;
        }
        println!("struck {:?}", disk.mend());
        drop(site.start());
        ledger.resume(&Site::holding(&disk.cut().files).start().1).await;
    }
}
