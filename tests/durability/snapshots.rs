//! Snapshots show one point in time, and keep the directory small.

use zset_proto::v1::*;
use zset_test_support::stock::*;

use crate::harness::{
    Site,
    contents::Contents,
    hooked::{Action, Gate, Hooked},
    layout::{log_name, snapshot_name},
    ledger::Ledger,
    shuffle::Shuffle,
    until, used_bytes,
};

const SNAPSHOT_AFTER_BYTES: u64 = 64 << 10;

#[tokio::test]
async fn a_snapshot_shows_none_of_the_writes_made_while_it_is_taken() {
    let (mut site, shuffle) = (Site::new(), Shuffle { keys: 200 });
    let (server, stub) = site.start();
    shuffle.fill(&stub).await;
    fill(&stub, "large", 10_000).await;
    server.shut_down().await;

    let (gate, disk) = Gate::before(Action::Write, "snapshot-");
    (site.disk.device, site.disk.snapshot_after_bytes) = (disk, SNAPSHOT_AFTER_BYTES);
    let (server, stub) = site.start();
    let (before, closed) = (Contents::of(&stub).await, gate.close());
    site.provoke_snapshot(&stub).await;
    gate.reached().await;
    shuffle.run(&stub, 1200).await;
    let moves = (0..10_000).step_by(10).map(|rank| entry(numbered(rank).member(), -1.0));
    call(&stub, zadd("large", moves)).await;
    drop(closed);
    site.settle().await;

    let [name] = site.names("snapshot-").try_into().unwrap();
    before.assert_on(&Site::restoring(&site.files()[&name]).start().1).await;
    let after = Contents::of(&stub).await;
    drop(server);
    after.assert_on(&site.start().1).await;
}

#[tokio::test]
async fn disk_use_follows_the_data_up_and_down() {
    const MEMBERS: usize = 200;
    const MEMBER_BYTES: usize = 1000;
    let mut site = Site::new();
    site.disk.snapshot_after_bytes = SNAPSHOT_AFTER_BYTES;
    let (_server, stub) = site.start();
    let stays_near = async |members: usize| {
        let limit = 4 * SNAPSHOT_AFTER_BYTES.max((members * MEMBER_BYTES) as u64);
        until("the directory is small", || used_bytes(site.path()) <= limit).await;
    };
    for score in 0..20 {
        let write = |at| zadd("z", [entry(format!("{at:MEMBER_BYTES$}"), score.into())]).into();
        pipeline(&stub, (0..MEMBERS).map(write)).await;
        stays_near(MEMBERS).await;
    }

    // Neither copying nor deleting writes much to the log.
    let copies: Vec<_> = (0..10).map(|number| format!("copy {number}")).collect();
    for destination in copies.clone() {
        call(&stub, CopyRequest { source: "z".into(), destination, replace: false }).await;
    }
    site.settle().await;
    site.provoke_snapshot(&stub).await;
    site.settle().await;
    assert!(used_bytes(site.path()) > (10 * MEMBERS * MEMBER_BYTES) as u64);
    call(&stub, DelRequest { keys: copies }).await;
    stays_near(MEMBERS).await;
    call(&stub, expire("z", 1)).await;
    site.clock.advance(1);
    stays_near(0).await;
}

#[tokio::test]
async fn a_clean_shutdown_leaves_a_snapshot_and_an_empty_log() {
    let (site, mut ledger) = (Site::new(), Ledger::new("", 0));
    for steps in [3, 0] {
        let (server, stub) = site.start();
        ledger.resume(&stub).await;
        ledger.steps(&stub, steps).await;
        server.shut_down().await;
        assert_eq!(site.names(""), [log_name(4), snapshot_name(3)]);
    }
}

#[tokio::test]
async fn writes_go_on_while_snapshots_fail() {
    let (mut site, mut ledger) = (Site::new(), Ledger::new("", 1000));
    (site.disk.device, site.disk.snapshot_after_bytes) = (Hooked::failing("snapshot-"), 1);
    let (server, stub) = site.start();
    ledger.steps(&stub, 30).await;
    drop(server);
    assert!(site.names("log-").len() > 1 && site.names("snapshot-").is_empty());

    site.disk.device = Hooked::idle();
    let (_server, stub) = site.start();
    site.settle().await;
    ledger.resume(&stub).await;
}
