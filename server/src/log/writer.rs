//! The one task that writes. It handles a group at a time: gather it, then let the journal log it,
//! apply it and reply.

use std::{sync::Arc, time::Duration};

use tokio_util::task::AbortOnDropHandle;

use super::{Group, Journal, Sequencer};
use crate::{
    clock::{Clock, Millis},
    store::Stamp,
};

/// How often an idle log is looked after.
const TICK: Duration = Duration::from_millis(100);

/// Ends once the sequencer is closed, or with an error if the log fails.
pub(crate) async fn write<J: Journal>(
    sequencer: Sequencer,
    clock: Arc<dyn Clock>,
    mut journal: J,
) -> anyhow::Result<()> {
    let shared = Arc::clone(&sequencer.shared);
    let _ticks = J::IS_DURABLE.then(|| {
        AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                tokio::time::sleep(TICK).await;
                shared.has_work.notify_one();
            }
        }))
    });
    let ended = write_until_closed(&sequencer, &*clock, &mut journal).await;
    sequencer.refuse_all();
    ended?;
    journal.close().await
}

async fn write_until_closed<J: Journal>(
    sequencer: &Sequencer,
    clock: &dyn Clock,
    journal: &mut J,
) -> anyhow::Result<()> {
    let mut group = Group::default();
    loop {
        if J::IS_DURABLE {
            journal.look_after().await?;
            // Calls that have arrived get to join this group, and so share its sync.
            tokio::task::yield_now().await;
        }
        let now = clock.now();
        let (closed, next_due) = gather(sequencer, now, J::MAX_ENTRY_BYTES, &mut group);
        if !group.is_empty() {
            group.stamp = Stamp { now, seed: fastrand::u64(..) };
            journal.commit(&mut group).await?;
            tokio::task::coop::consume_budget().await;
        } else if closed {
            return Ok(());
        } else if let Some(due) = next_due {
            // Never long, as the clock may jump.
            let time = Duration::from_millis(due.abs_diff(now)).min(TICK);
            _ = tokio::time::timeout(time, sequencer.shared.has_work.notified()).await;
        } else {
            sequencer.shared.has_work.notified().await;
        }
    }
}

/// Returns whether the sequencer is closed, and when the next job is due that someone waits for.
fn gather(
    Sequencer { shared, store }: &Sequencer,
    now: Millis,
    max_bytes: Option<usize>,
    group: &mut Group,
) -> (bool, Option<Millis>) {
    let (mut waiters, mut queue) = (shared.waiters.lock(), shared.queue.lock());
    queue.take_group(max_bytes, &mut group.submissions);
    // A long purge is left to the purger, whose slices let other writes in between.
    let is_held = |key: &str| queue.is_reserved(key) || store.has_long_purge(key, now);
    group.pops = waiters.propose(store, now, is_held);
    if waiters.has_news(is_held) {
        shared.has_work.notify_one();
    }
    (queue.closed, waiters.next_due())
}
