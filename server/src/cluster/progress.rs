//! Whether this node keeps up. Heartbeats do not tell: they go on while a disk hangs.

use std::convert::Infallible;

use tokio::time::{Instant, sleep, timeout};

use super::Cluster;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Progress {
    /// It has not been up to date since it started.
    Starting,
    Current,
    Stuck,
}

impl Cluster {
    pub(super) async fn keep_checking_progress(&self) -> anyhow::Result<Infallible> {
        loop {
            if let Ok(needed) = self.committed().await {
                let (asked, mut applied) = (Instant::now(), self.applied.clone());
                match timeout(self.stall_time(), applied.wait_for(|it| *it >= needed))
                    .await
                    .map(drop)
                {
                    Ok(()) if asked.elapsed() < self.election_timeout() => {
                        self.set_progress(Progress::Current)
                    }
                    Ok(()) => {}
                    Err(_) => self.set_progress(Progress::Stuck),
                }
            }
            let is_current = self.view.borrow().progress == Progress::Current;
            sleep(self.election_timeout() / if is_current { 1 } else { 10 }).await;
        }
    }

    /// The others can commit without the leader's disk, while its memory holds all that is unsynced.
    pub(super) async fn keep_checking_disk(&self) -> anyhow::Result<Infallible> {
        let mut did_hang = false;
        loop {
            sleep(self.election_timeout()).await;
            let hangs = self.disk_hangs();
            if hangs && !did_hang {
                tracing::error!("the disk has not finished a write for {:?}", self.patience());
            }
            if hangs {
                _ = self.hand_over(None).await;
            }
            did_hang = hangs;
        }
    }

    pub(super) fn disk_hangs(&self) -> bool {
        self.log.busy_for() > self.patience()
    }

    fn set_progress(&self, progress: Progress) {
        self.view.send_if_modified(|view| {
            let before = std::mem::replace(&mut view.progress, progress);
            if (before, progress) == (Progress::Current, Progress::Stuck) {
                tracing::warn!("this node has fallen behind");
            }
            before != progress
        });
    }
}
