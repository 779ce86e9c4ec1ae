//! Backups, and what a full or failing disk looks like to a caller.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    path::Path,
    sync::{Arc, OnceLock},
};

use futures_util::TryStreamExt;
use tempfile::{TempDir, tempdir};
use zset_client::{Client, Error, Reason};
use zset_server::Device;
use zset_test_support::{Config, DiskConfig, TestServer};

use crate::{Outcome, start, start_with};

/// Fails every write from the moment that it is given a fault.
#[derive(Debug, Default)]
struct Faulty(OnceLock<io::ErrorKind>);

impl Device for Faulty {
    fn write(&self, file: &File, _path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.get().map_or_else(|| file.write_all_at(bytes, offset), |&kind| Err(kind.into()))
    }
}

async fn start_with_fault(fault: io::ErrorKind) -> (TempDir, TestServer, Client) {
    let (directory, device) = (tempdir().unwrap(), Arc::new(Faulty::default()));
    let disk = Some(DiskConfig { device: device.clone(), ..DiskConfig::new(directory.path()) });
    let (server, client) = start_with(Config { disk, ..Config::default() }).await;
    client.zadd("z", [("a", 1)]).await.unwrap();
    device.0.set(fault).unwrap();
    (directory, server, client)
}

#[tokio::test]
async fn a_full_disk_refuses_by_every_route() -> Outcome {
    let (_directory, _server, client) = start_with_fault(io::ErrorKind::StorageFull).await;
    // Too large for the room that the log has already taken.
    let write = || client.zadd("z", [("a".into(), 2), ("b".repeat(1 << 20), 2)]);
    for result in [write().await, client.pipeline(write()).await, client.transaction(write()).await]
    {
        let error = result.unwrap_err();
        assert!(matches!(error, Error::Refused(_)), "{error:?}");
        assert_eq!(error.reason(), Some(Reason::DiskFull));
    }
    assert_eq!(client.zscore("z", "a").await?, Some(1.0));
    Ok(())
}

#[tokio::test]
async fn a_failed_disk_leaves_the_outcome_unknown() {
    for pipelined in [false, true] {
        let (_directory, _server, client) = start_with_fault(io::ErrorKind::Other).await;
        let write = client.zincrby("z", "a", 1.0);
        let error = if pipelined { client.pipeline(write).await } else { write.await }.unwrap_err();
        assert!(matches!(error, Error::OutcomeUnknown(_)), "{error:?}");
        assert_eq!(error.reason(), Some(Reason::OutcomeUnknown));
    }
}

#[tokio::test]
async fn a_backup_restores() -> Outcome {
    let (_server, client) = start().await;
    client.zadd("z", (0..100_000).map(|n| (format!("player{n}"), n))).await?;
    let backup = client.backup().await?;
    assert!(backup.estimated_size > 0);
    let typed: Vec<_> = backup.chunks.try_collect().await?;
    let raw: Vec<_> =
        client.raw().backup().await?.map_ok(|chunk| chunk.data.unwrap()).try_collect().await?;

    for chunks in [typed, raw] {
        assert!(chunks.len() > 1);
        let directory = tempdir().unwrap();
        let file = directory.path().join("backup");
        fs::write(&file, chunks.concat()).unwrap();
        let (_copy, restored) =
            start_with(Config { restore: Some(file), ..Config::default() }).await;
        assert!(restored.zrange("z", ..).await? == client.zrange("z", ..).await?);
    }
    Ok(())
}
