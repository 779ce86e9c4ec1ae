//! Fills the store, and starts the writer on the kind of log that the server is set up for.

use std::{sync::Arc, time::Instant};

use anyhow::bail;
use futures_util::{FutureExt, future::BoxFuture};
use tokio::task::spawn_blocking;

use crate::{
    Config, Fsync,
    clock::Clock,
    cluster::{Cluster, Replicated},
    log::{DiskLog, InMemory, OnDisk, Sequencer, load_backup, write},
    store::Store,
};

pub(crate) struct Loaded {
    pub sequencer: Sequencer,
    pub clock: Arc<dyn Clock>,
    pub cluster: Option<Arc<Cluster>>,
    pub writer: BoxFuture<'static, anyhow::Result<()>>,
}

pub(crate) async fn load(config: Config) -> anyhow::Result<Loaded> {
    let Config { disk, restore, cluster, ziplist, access, clock, .. } = config;
    let (store, started) = (Store::new(ziplist), Instant::now());
    let (sequencer, filled) = (Sequencer::new(store.clone()), store.clone());
    let place = disk.as_ref().map(|disk| (disk.directory.display().to_string(), disk.fsync));
    let loaded = match (disk, cluster) {
        (None, None) => {
            spawn_blocking(move || restore.map(|backup| load_backup(&backup, &filled)).transpose())
                .await??;
            let writer = write(sequencer.clone(), Arc::clone(&clock), InMemory(sequencer.clone()));
            Loaded { sequencer, clock, cluster: None, writer: writer.boxed() }
        }
        (Some(disk), None) => {
            let log =
                spawn_blocking(move || DiskLog::open(disk, restore.as_deref(), filled)).await??;
            let writer =
                write(sequencer.clone(), Arc::clone(&clock), OnDisk::new(sequencer.clone(), log));
            Loaded { sequencer, clock, cluster: None, writer: writer.boxed() }
        }
        (Some(disk), Some(config)) if disk.fsync == Fsync::Always => {
            let applying = sequencer.clone();
            let open = move || {
                Cluster::open(config, &access, (&disk, restore.as_deref()), clock, applying)
            };
            let (cluster, machine) = spawn_blocking(open).await??;
            let journal = Replicated::start(Arc::clone(&cluster), machine).await?;
            let clock = Arc::clone(&cluster.clock) as Arc<dyn Clock>;
            let writer = write(sequencer.clone(), Arc::clone(&clock), journal);
            Loaded { sequencer, clock, cluster: Some(cluster), writer: writer.boxed() }
        }
        (_, Some(_)) => bail!(
            "a node must never forget what it has acknowledged, so --cluster cannot be used with \
             --in-memory or --fsync interval"
        ),
    };
    let keys = store.key_count();
    match place {
        Some((directory, fsync)) => {
            tracing::info!(directory, ?fsync, keys, took = ?started.elapsed(), "loaded")
        }
        None => tracing::info!(keys, "in memory: the data is gone when the server stops"),
    }
    Ok(loaded)
}
