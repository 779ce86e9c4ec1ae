//! Keeps a node's log short.

use std::{
    convert::Infallible,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use openraft::{LogIdOptionExt, async_runtime::WatchReceiver};
use tokio::{task::spawn_blocking, time::sleep};

use super::Cluster;

const DISK_INTERVAL: Duration = Duration::from_millis(100);
/// How far a node that restarts without a leader may be behind where it was.
const COMMIT_SAVE_INTERVAL: Duration = Duration::from_secs(2);

impl Cluster {
    pub(super) async fn keep_log_short(&self) -> anyhow::Result<Infallible> {
        let mut purged = 0;
        loop {
            let (files, last) = (Arc::clone(&self.log.files), self.log.last().next_index());
            self.sequencer.set_disk_info(spawn_blocking(move || files.check(last)).await?);
            if let Some(raft) = self.raft.get() {
                if self.log.files.wants_snapshot() {
                    raft.trigger().snapshot().await?;
                }
                let known = raft.metrics().borrow_watched().snapshot.next_index();
                let needless = self.needless_entries().min(known);
                if needless > purged {
                    raft.trigger().purge_log(needless - 1).await?;
                    purged = needless;
                }
            }
            sleep(DISK_INTERVAL).await;
        }
    }

    /// The log is kept for members that lag, back to the last snapshot but one. One that is being
    /// sent a snapshot needs all that follows it, or it would never catch up.
    fn needless_entries(&self) -> u64 {
        let (previous, newest) = self.snapshots.last_two().into_inner();
        if self.log.files.is_tight() {
            return newest;
        } else if self.transfers.load(Relaxed) > 0 {
            return 0;
        }
        let sightings = self.sightings.lock();
        let applied = sightings.values().map(|it| it.as_ref().map_or(0, |it| it.said.applied));
        applied.min().unwrap_or(0).clamp(previous, newest)
    }

    pub(super) async fn keep_saving_commit(&self) -> anyhow::Result<Infallible> {
        loop {
            sleep(COMMIT_SAVE_INTERVAL).await;
            self.log.save_member().await?;
        }
    }
}
