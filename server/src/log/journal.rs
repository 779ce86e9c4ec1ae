//! What "durable" means: nothing in memory, a sync on disk, and in a cluster a majority's.

use std::{
    io,
    time::{Duration, Instant},
};

use anyhow::Context;
use tokio::task::{JoinError, JoinHandle, spawn_blocking};
use zset_proto::Reason;

use super::{
    Group, Sequencer,
    disk::{AppendError, DiskLog},
};
use crate::error::Error;

/// With `--fsync interval`. It leaves half a second for the tick and the sync itself.
const SYNC_INTERVAL: Duration = Duration::from_millis(500);
const LOG_FAILED: &str =
    "the log failed. Mend the disk, then start again to recover all that was synced";

/// An error from any method stops the server.
pub(crate) trait Journal: Send + 'static {
    const IS_DURABLE: bool = true;
    /// A group takes no more submissions once it has this size.
    const MAX_ENTRY_BYTES: Option<usize> = None;

    /// Called between entries, and several times a second while there are none.
    fn look_after(&mut self) -> impl Future<Output = anyhow::Result<()>> + Send;

    /// Logs and applies the group, or refuses it. Either leaves it empty.
    fn commit(&mut self, group: &mut Group) -> impl Future<Output = anyhow::Result<()>> + Send;

    fn close(self) -> impl Future<Output = anyhow::Result<()>> + Send;
}

pub(crate) struct InMemory(pub Sequencer);

impl Journal for InMemory {
    const IS_DURABLE: bool = false;

    async fn look_after(&mut self) -> anyhow::Result<()> {
        Ok(())
    }

    async fn commit(&mut self, group: &mut Group) -> anyhow::Result<()> {
        self.0.apply(group, None);
        Ok(())
    }

    async fn close(self) -> anyhow::Result<()> {
        Ok(())
    }
}

pub(crate) struct OnDisk {
    sequencer: Sequencer,
    /// `None` while it is lent.
    log: Option<Box<DiskLog>>,
    /// With `--fsync interval`: the sync under way, and when the next may start.
    syncing: Option<JoinHandle<io::Result<()>>>,
    next_sync: Instant,
}

impl OnDisk {
    pub fn new(sequencer: Sequencer, log: DiskLog) -> Self {
        Self { sequencer, log: Some(Box::new(log)), syncing: None, next_sync: Instant::now() }
    }

    /// Lends the log to a thread that may block, so that calls go on arriving meanwhile.
    async fn lend<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut DiskLog) -> T + Send + 'static,
    ) -> T {
        let mut log = self.log.take().expect("it is lent once at a time");
        let lent = spawn_blocking(move || (work(&mut log), log)).await;
        let (result, log) = match lent.map_err(JoinError::try_into_panic) {
            Ok(returned) => returned,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and drops this task next.
            Err(Err(_)) => std::future::pending().await,
        };
        self.log = Some(log);
        result
    }
}

impl Journal for OnDisk {
    async fn look_after(&mut self) -> anyhow::Result<()> {
        let Some(log) = &self.log else { return Ok(()) };
        if let Some(sync) = self.syncing.take_if(|sync| sync.is_finished()) {
            sync.await?.context(LOG_FAILED)?;
        }
        if self.syncing.is_none()
            && let Some(syncer) = log.unsynced()
            && Instant::now() >= self.next_sync
        {
            self.next_sync = Instant::now() + SYNC_INTERVAL;
            self.syncing = Some(spawn_blocking(move || syncer.sync()));
        }
        if log.needs_maintenance() {
            let info = self.lend(|log| log.maintain().map(|()| log.info())).await;
            self.sequencer.set_disk_info(info.context(LOG_FAILED)?);
        }
        Ok(())
    }

    async fn commit(&mut self, group: &mut Group) -> anyhow::Result<()> {
        let (buffer, work_bytes) = (group.to_frame(), group.long_work_bytes());
        match self.lend(move |log| log.append(buffer, work_bytes)).await {
            Ok(()) => self.sequencer.apply(group, None),
            Err(AppendError::NoSpace(error)) => {
                tracing::debug!(%error, "refused a group of writes");
                self.sequencer.refuse(group, &Error::disk_full());
            }
            Err(AppendError::Failed(error)) => {
                let message = "the disk failed; after a restart this write may be applied";
                self.sequencer.refuse(group, &Error::new(Reason::OutcomeUnknown, message));
                return Err(error).context(LOG_FAILED);
            }
        }
        Ok(())
    }

    async fn close(mut self) -> anyhow::Result<()> {
        let Some(log) = self.log.take() else { return Ok(()) };
        spawn_blocking(|| log.close()).await?.context("cannot seal the log")
    }
}
