//! A disk that fills up.

use std::{
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
};

use rustix::io::Errno;
use zset_proto::v1::*;
use zset_server::{Device, Space};
use zset_test_support::stock::*;

use crate::harness::{Site, contents::Contents, until_async, used_bytes};

const MEMBER_BYTES: usize = 32 << 10;

/// A file system that holds the data directory alone.
#[derive(Debug)]
struct Small {
    total: AtomicU64,
    ran_out: AtomicBool,
}

impl Small {
    fn under(site: &mut Site, total: u64) -> Arc<Self> {
        let disk = Arc::new(Self { total: total.into(), ran_out: false.into() });
        site.disk.device = disk.clone();
        disk
    }
}

impl Device for Small {
    fn write(&self, file: &File, path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let growth = (offset + bytes.len() as u64).saturating_sub(file.metadata()?.len());
        if growth > self.space(path.parent().unwrap())?.available {
            self.ran_out.store(true, SeqCst);
            return Err(Errno::NOSPC.into());
        }
        file.write_all_at(bytes, offset)
    }

    fn sync(&self, _: &File, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn space(&self, directory: &Path) -> io::Result<Space> {
        let total = self.total.load(SeqCst);
        Ok(Space { available: total.saturating_sub(used_bytes(directory)), total })
    }
}

/// Whether a large member could be added. If not, the reason must be the disk.
async fn grows(stub: &Stub, key: &str, number: usize) -> bool {
    let member = format!("{number}{}", "-".repeat(MEMBER_BYTES));
    let added = stub.clone().z_add(zadd(key, [entry(member, number as f64)])).await;
    let is_disk_full = |status: &tonic::Status| {
        assert_eq!(status.code(), tonic::Code::ResourceExhausted);
        assert_eq!(Error::from(status).reason(), "DISK_FULL");
    };
    added.inspect_err(is_disk_full).is_ok()
}

/// Returns how many members fitted.
async fn fill_up(stub: &Stub) -> i64 {
    let mut count = 0;
    while grows(stub, "z", count).await {
        count += 1;
    }
    count as i64
}

#[tokio::test]
async fn growth_is_refused_before_the_disk_is_full_and_deleting_makes_room() {
    for total in [1 << 20, 3 << 20, 12 << 20] {
        let mut site = Site::new();
        let disk = Small::under(&mut site, total);
        let (server, stub) = site.start();
        let count = fill_up(&stub).await;
        assert!(count as u64 * MEMBER_BYTES as u64 > total / 5, "only {count} members fitted");
        assert_eq!(zcard(&stub, "z").await, count);

        let popped = call(&stub, ZPopMinRequest { key: "z".into(), count: Some(1) }).await;
        assert_eq!(popped.entries.len(), 1);
        let range = Some(RankRange { start: Some(0), stop: Some(count * 2 / 3) });
        call(&stub, ZRemRangeByRankRequest { key: "z".into(), range }).await;
        until_async("growth is allowed again", async || grows(&stub, "y", 0).await).await;
        assert!(!disk.ran_out.load(SeqCst), "a disk of {total} bytes ran out");

        let contents = Contents::of(&stub).await;
        drop(server);
        contents.assert_on(&site.start().1).await;
    }
}

/// Removals are logged too, so they must not use up the room that is kept for them.
#[tokio::test]
async fn a_nearly_full_disk_can_be_emptied_member_by_member() {
    for total in [1 << 20, 6 << 20] {
        let mut site = Site::new();
        Small::under(&mut site, total);
        let (_server, stub) = site.start();
        fill_up(&stub).await;
        for entry in entries(&stub, "z").await {
            let removal = ZRemRequest { key: "z".into(), members: vec![entry.member().into()] };
            until_async("removed", async || stub.clone().z_rem(removal.clone()).await.is_ok())
                .await;
        }
        until_async("growth is allowed again", async || grows(&stub, "y", 0).await).await;
    }
}

#[tokio::test]
async fn overwriting_never_fills_a_disk_that_is_smaller_than_snapshot_after() {
    let mut site = Site::new();
    Small::under(&mut site, 1 << 20);
    let (_server, stub) = site.start();
    for _ in 0..64 {
        until_async("overwritten", async || grows(&stub, "z", 0).await).await;
    }
}

#[tokio::test]
async fn a_disk_that_others_have_filled_serves_reads_restarts_and_recovers() {
    let mut site = Site::new();
    let disk = Small::under(&mut site, 1 << 30);
    let (server, stub) = site.start();
    assert!(grows(&stub, "first", 0).await);
    disk.total.store(0, SeqCst);
    let count = fill_up(&stub).await;
    assert_eq!(zcard(&stub, "z").await, count);
    assert_eq!(call(&stub, DelRequest { keys: strings(&["first"]) }).await.count(), 1);
    let contents = Contents::of(&stub).await;
    server.shut_down().await;

    let (_server, stub) = site.start();
    contents.assert_on(&stub).await;
    disk.total.store(1 << 30, SeqCst);
    until_async("growth is allowed again", async || grows(&stub, "y", 0).await).await;
}
