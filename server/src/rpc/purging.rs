//! Asks the sequencer to remove what has expired, in slices that let other writes in between.

use std::{sync::Arc, time::Duration};

use super::Executor;
use crate::{error::Result, log::Batch};

const PURGE_INTERVAL: Duration = Duration::from_millis(100);

impl Executor {
    /// Frees what expires without being touched.
    pub async fn keep_purging(self: Arc<Self>) {
        loop {
            // What a full disk refuses is tried again in the next round.
            if self.cluster.as_ref().is_none_or(|cluster| cluster.is_leading()) {
                _ = self.purge_due().await;
                // Any entry forgets a slice of them.
                while self.store.receipts().has_due(self.clock.now())
                    && self.sequencer.purge(Vec::new()).await.is_ok()
                {}
            }
            tokio::time::sleep(PURGE_INTERVAL).await;
        }
    }

    /// A write purges its keys in one step. Where that would be long, this does it in slices first.
    pub(super) async fn purge_ahead(&self, batch: &Batch) -> Result<()> {
        for command in batch.admitted() {
            while let keys = self.store.long_purges(command, || self.clock.now())
                && !keys.is_empty()
            {
                Box::pin(self.sequencer.purge(keys)).await?;
            }
        }
        Ok(())
    }

    /// Purges all that is due by now.
    pub(super) async fn purge_due(&self) -> Result<()> {
        let start = self.clock.now();
        loop {
            let keys = self.store.due_keys(start.min(self.clock.now()));
            if keys.is_empty() {
                return Ok(());
            }
            self.sequencer.purge(keys).await?;
            tokio::task::yield_now().await;
        }
    }
}
