//! A failure of each write and sync in turn, and a power cut before each.

use std::{collections::BTreeSet, sync::Arc};

use rustix::io::Errno;
use zset_test_support::Fsync;

use crate::harness::{
    Files, Site, assert_mentions,
    ledger::Ledger,
    volatile::{Cut, Fault, Volatile},
};

/// Steps of up to several sectors, of which a few grow the log and a few more bring a snapshot.
const PADDING: u64 = 2500;
const SNAPSHOT_AFTER_BYTES: u64 = 6000;

struct Trial {
    site: Site,
    disk: Arc<Volatile>,
    ledger: Ledger,
}

impl Trial {
    fn new(mut site: Site, fsync: Fsync, ledger: Ledger) -> Self {
        (site.disk.fsync, site.disk.snapshot_after_bytes) = (fsync, SNAPSHOT_AFTER_BYTES);
        Self { disk: Volatile::under(&mut site), site, ledger }
    }

    fn fresh(fsync: Fsync) -> Self {
        Self::new(Site::new(), fsync, Ledger::new("", PADDING))
    }

    /// Goes on from what a power cut left.
    fn after(&self, Cut { files, promised }: Cut) -> Self {
        let mut ledger = self.ledger.clone();
        ledger.acked = promised;
        let trial = Self::new(Site::holding(&files), self.site.disk.fsync, ledger);
        trial.disk.promise(promised);
        trial
    }

    /// One server's life, which must start with every acknowledged step. Tells if it went well.
    async fn live(&mut self, steps: usize, ends_cleanly: bool) -> bool {
        let (server, stub) = match self.site.try_start() {
            Ok(started) => started,
            Err(error) => {
                assert_mentions(&format!("{error:#}"), &["cannot ", "os error"]);
                return false;
            }
        };
        if self.ledger.sent > self.ledger.acked || steps == 0 {
            self.ledger.resume(&stub).await;
        }
        // What a restart serves is on disk, whatever --fsync says.
        self.disk.promise(self.ledger.acked);
        for _ in 0..steps {
            match self.ledger.step(&stub).await {
                Ok(()) if self.site.disk.fsync == Fsync::Interval => {}
                Ok(()) => self.disk.promise(self.ledger.acked),
                Err(error) if error.reason() == "DISK_FULL" => self.ledger.sent -= 1,
                Err(_) => {
                    let message = format!("{:#}", server.ended().await.unwrap_err());
                    assert_mentions(
                        &message,
                        &["the log failed", self.site.path().to_str().unwrap()],
                    );
                    return false;
                }
            }
        }
        if ends_cleanly {
            if server.try_shut_down().await.is_err() {
                return false;
            }
            self.disk.promise(self.ledger.acked);
        }
        true
    }

    /// Growth, snapshots, a clean shutdown and a restart.
    async fn work(&mut self) {
        _ = self.live(7, true).await && self.live(2, false).await;
    }

    async fn assert_survives(&self, cut: Cut) {
        let _told = scopeguard::guard_on_unwind(cut.files.clone(), |files| describe(&files));
        let (_server, stub) = Site::holding(&cut.files).start();
        self.ledger.clone().resume_from(&stub, cut.promised).await;
    }

    /// With the disk sound again, a restart recovers, and what it writes then is safe too.
    async fn assert_recovers(&mut self) {
        self.assert_survives(self.disk.cut()).await;
        assert!(self.live(1, false).await);
        self.assert_survives(self.disk.cut()).await;
    }
}

fn describe(files: &Files) {
    files.iter().for_each(|(name, bytes)| println!("{name}: {} bytes", bytes.len()));
}

async fn fail_each_operation(fsync: Fsync, error: Errno) {
    let mut struck = BTreeSet::new();
    for after in 0.. {
        let (mut trial, fault) =
            (Trial::fresh(fsync), Fault { after, error, lasts: fastrand::bool() });
        trial.disk.inject(fault);
        trial.work().await;
        let Some(operation) = trial.disk.mend() else { break };
        println!("{fault:?} struck: {operation}");
        struck.insert(operation);
        trial.assert_recovers().await;
    }
    let all = [
        "sync directory",
        "sync log",
        "sync log draft",
        "sync parent",
        "sync snapshot draft",
        "write log",
        "write log draft",
        "write snapshot draft",
        "zero log",
    ];
    assert_eq!(struck, all.map(String::from).into());
}

#[tokio::test]
async fn eio_anywhere_loses_nothing_acknowledged() {
    fail_each_operation(Fsync::Always, Errno::IO).await;
}

#[tokio::test]
async fn enospc_anywhere_loses_nothing_acknowledged() {
    fail_each_operation(Fsync::Always, Errno::NOSPC).await;
}

#[tokio::test]
async fn eio_anywhere_loses_nothing_synced_with_fsync_interval() {
    fail_each_operation(Fsync::Interval, Errno::IO).await;
}

async fn cut_before_each_operation(fsync: Fsync) {
    let mut trial = Trial::fresh(fsync);
    trial.disk.record_cuts();
    trial.work().await;
    assert_eq!(trial.ledger.acked, 9);
    let mut cuts = 0;
    for cut in trial.disk.recorded_cuts() {
        let mut next = trial.after(cut);
        assert!(next.live(1, false).await);
        next.assert_survives(next.disk.cut()).await;
        cuts += 1;
    }
    println!("{fsync:?}: {cuts} power cuts, each followed by a second");
}

#[tokio::test]
async fn a_power_cut_anywhere_loses_nothing_acknowledged() {
    cut_before_each_operation(Fsync::Always).await;
}

#[tokio::test]
async fn a_power_cut_anywhere_leaves_the_first_writes_with_fsync_interval() {
    cut_before_each_operation(Fsync::Interval).await;
}

/// A power cut tears the log; each operation of the recovery fails in turn; the next start goes
/// through; and the power fails again before each of its operations.
#[tokio::test]
async fn recovery_survives_its_own_failures() {
    for fsync in [Fsync::Always, Fsync::Interval] {
        let (first, torn) = torn_directory(fsync).await;
        for after in 0.. {
            let mut trial = first.after(torn.clone());
            trial.disk.inject(Fault { after, error: Errno::IO, lasts: true });
            if trial.site.try_start().is_ok() {
                break;
            }
            println!("{fsync:?}: struck {:?}", trial.disk.mend());
            trial.disk.record_cuts();
            assert!(trial.live(0, true).await);
            for cut in trial.disk.recorded_cuts() {
                first.assert_survives(cut).await;
            }
        }
    }
}

async fn torn_directory(fsync: Fsync) -> (Trial, Cut) {
    for _ in 0..100 {
        let mut trial = Trial::new(Site::new(), fsync, Ledger::new("", 4 * PADDING));
        trial.site.disk.snapshot_after_bytes = u64::MAX / 4;
        trial.disk.record_cuts();
        assert!(trial.live(2, false).await);
        let is_torn = |cut: &Cut| {
            let site = Site::holding(&cut.files);
            drop(site.start());
            !site.names("torn-").is_empty()
        };
        if let Some(cut) =
            trial.disk.recorded_cuts().into_iter().chain([trial.disk.cut()]).rfind(is_torn)
        {
            return (trial, cut);
        }
    }
    panic!("no power cut left a torn write");
}
