//! When the log is synced, and what may happen before that.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use futures_util::future::join_all;
use rustix::io::Errno;
use tokio::select;
use zset_proto::v1::*;
use zset_test_support::{Fsync, TestServer, stock::*};

use crate::harness::{
    Site, assert_mentions,
    hooked::{Action, Gate, Hooked},
    layout::{frames, log_name},
    ledger::Ledger,
    until_async,
    volatile::Volatile,
};

/// Enough round trips for a reply that was sent to arrive.
const READS: usize = 20;

/// With an entry in the log, so that the next ones need no growth, whose sync comes first.
async fn start_gated(fsync: Fsync) -> (Site, Arc<Gate>, TestServer, Stub) {
    let (mut site, (gate, disk)) = (Site::new(), Gate::before(Action::Sync, "log-"));
    (site.disk.device, site.disk.fsync) = (disk, fsync);
    let (server, stub) = site.start();
    call(&stub, zadd("first", [entry("a", 1.0)])).await;
    (site, gate, server, stub)
}

#[tokio::test]
async fn no_reply_reader_or_waiter_tells_of_a_write_before_its_sync() {
    let (site, gate, _server, stub) = start_gated(Fsync::Always).await;
    let mut waiter = stub.clone();
    let mut pop = pin!(waiter.bz_pop_min(BzPopMinRequest { keys: strings(&["z"]), timeout: None }));
    let mut write = pin!(call(&stub, zadd("z", [entry("a", 1.0)])));

    let closed = gate.close();
    let reads = async {
        gate.reached().await;
        assert_eq!(frames(&site.files()[&log_name(1)]).len(), 2, "synced before it was written");
        for _ in 0..READS {
            assert_eq!(zcard(&stub, "z").await, 0);
            assert_eq!(keys(&stub).await, ["first"]);
        }
    };
    select! {
        _ = &mut pop => panic!("popped before the sync"),
        _ = &mut write => panic!("replied before the sync"),
        () = reads => drop(closed),
    }
    assert_eq!(write.await.added(), 1);
    assert_eq!(pop.await.unwrap().into_inner().entry, Some(entry("a", 1.0)));
}

#[tokio::test]
async fn writes_that_wait_share_a_sync() {
    const WRITES: usize = 20;
    let (site, gate, _server, stub) = start_gated(Fsync::Always).await;
    let closed = gate.close();
    let writes = (0..WRITES).map(|member| call(&stub, sadd("s", [member])));
    tokio::join!(join_all(writes), async {
        gate.reached().await;
        for _ in 0..READS {
            zcard(&stub, "first").await;
        }
        drop(closed);
    });
    assert!(frames(&site.files()[&log_name(1)]).len() < WRITES / 2);
}

#[tokio::test]
async fn fsync_interval_replies_while_a_sync_is_stuck() {
    let (_site, gate, _server, stub) = start_gated(Fsync::Interval).await;
    let _closed = gate.close();
    call(&stub, sadd("s", ["before"])).await;
    gate.reached().await;
    assert_eq!(call(&stub, sadd("s", ["during"])).await.count(), 1);
}

#[tokio::test]
async fn fsync_interval_syncs_by_itself() {
    let (mut site, mut ledger) = (Site::new(), Ledger::new("", 1000));
    site.disk.fsync = Fsync::Interval;
    let disk = Volatile::under(&mut site);
    let (_server, stub) = site.start();
    for _ in 0..2 {
        ledger.steps(&stub, 2).await;
        until_async("the writes are stored", async || disk.is_all_stored()).await;
        ledger.resume(&Site::holding(&disk.cut().files).start().1).await;
    }
}

#[tokio::test]
async fn a_failed_sync_stops_the_server_and_is_never_tried_again() {
    for fsync in [Fsync::Always, Fsync::Interval] {
        let (mut site, mut ledger) = (Site::new(), Ledger::new("", 0));
        let counts = Arc::new((AtomicBool::new(false), AtomicUsize::new(0)));
        let ((is_broken, failures), seen) = (&*counts, Arc::clone(&counts));
        site.disk.fsync = fsync;
        site.disk.device = Hooked::new(move |action, _| {
            if action == Action::Sync && seen.0.load(SeqCst) {
                seen.1.fetch_add(1, SeqCst);
                return Err(Errno::IO.into());
            }
            Ok(())
        });
        let (server, stub) = site.start();
        ledger.steps(&stub, 1).await;
        is_broken.store(true, SeqCst);
        let outcome = ledger.step(&stub).await;
        if fsync == Fsync::Always {
            assert_eq!(outcome.unwrap_err().reason(), "OUTCOME_UNKNOWN");
        }
        let message = format!("{:#}", server.ended().await.unwrap_err());
        assert_mentions(&message, &["cannot sync", &log_name(1)]);
        assert_eq!(failures.load(SeqCst), 1);
    }
}
