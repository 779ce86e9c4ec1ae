//! The one task that writes. It handles a group at a time: gather, log, apply, reply.

use std::{
    io,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use anyhow::Context;
use tokio::task::{JoinError, JoinHandle, spawn_blocking};
use tokio_util::task::AbortOnDropHandle;
use zset_proto::{Reason, v1::command::Kind};

use super::{
    Sequencer, SnapshotWriter,
    disk::{AppendError, DiskLog},
    format::{entry::EntryWriter, header::random_id},
    group::{Submission, Work},
    waiters::WaiterId,
};
use crate::{
    clock::{Clock, Millis},
    error::Error,
    store::{Stamp, keys_of},
};

/// How often an idle log is looked after.
const TICK: Duration = Duration::from_millis(100);
/// With `--fsync interval`. It leaves half a second for the tick and the sync itself.
const SYNC_INTERVAL: Duration = Duration::from_millis(500);
/// What a member of a long command weighs in the log, for the time that it takes to replay.
const REPLAY_BYTES_A_MEMBER: u64 = 8;

#[derive(Default)]
struct Group {
    pops: Vec<(WaiterId, Kind)>,
    submissions: Vec<Submission>,
}

pub(crate) struct Writer {
    sequencer: Sequencer,
    clock: Arc<dyn Clock>,
    /// `None` in memory, where an entry is as durable as it gets once it has its place.
    disk: Option<Box<DiskLog>>,
    /// With `--fsync interval`: the sync under way, and when the next may start.
    syncing: Option<JoinHandle<io::Result<()>>>,
    next_sync: Instant,
}

impl Writer {
    pub fn new(sequencer: Sequencer, clock: Arc<dyn Clock>, disk: Option<DiskLog>) -> Self {
        Self {
            sequencer,
            clock,
            disk: disk.map(Box::new),
            syncing: None,
            next_sync: Instant::now(),
        }
    }

    /// Ends once the sequencer is closed, or with an error if the log fails.
    pub async fn run(mut self) -> anyhow::Result<()> {
        let shared = Arc::clone(&self.sequencer.shared);
        let _ticks = self.disk.is_some().then(|| {
            AbortOnDropHandle::new(tokio::spawn(async move {
                loop {
                    tokio::time::sleep(TICK).await;
                    shared.has_work.notify_one();
                }
            }))
        });
        let ended = self.write_until_closed().await;
        self.sequencer.refuse_all();
        ended.context(
            "the log failed. Mend the disk, then start again to recover all that was synced",
        )?;
        match self.disk.take() {
            Some(disk) => spawn_blocking(|| disk.close()).await?.context("cannot seal the log"),
            None => Ok(()),
        }
    }

    async fn write_until_closed(&mut self) -> io::Result<()> {
        let mut group = Group::default();
        loop {
            self.look_after_disk().await?;
            if self.disk.is_some() {
                // Calls that have arrived get to join this group, and so share its sync.
                tokio::task::yield_now().await;
            }
            let now = self.clock.now();
            let (closed, next_due) = self.gather(now, &mut group);
            if !group.pops.is_empty() || !group.submissions.is_empty() {
                let stamp = Stamp { now, seed: fastrand::u64(..) };
                match self.log(stamp, &group).await {
                    Ok(()) => self.apply(stamp, &mut group),
                    Err(AppendError::NoSpace(error)) => {
                        tracing::debug!(%error, "refused a group of writes");
                        self.refuse(&mut group, &Error::disk_full());
                    }
                    Err(AppendError::Failed(error)) => {
                        let message = "the disk failed; after a restart this write may be applied";
                        self.refuse(&mut group, &Error::new(Reason::OutcomeUnknown, message));
                        return Err(error);
                    }
                }
                tokio::task::coop::consume_budget().await;
            } else if closed {
                return Ok(());
            } else if let Some(due) = next_due {
                // Never long, as the clock may jump.
                let time = Duration::from_millis(due.abs_diff(now)).min(TICK);
                _ = tokio::time::timeout(time, self.sequencer.shared.has_work.notified()).await;
            } else {
                self.sequencer.shared.has_work.notified().await;
            }
        }
    }

    /// Returns whether the sequencer is closed, and when the next job is due that someone waits for.
    fn gather(&self, now: Millis, group: &mut Group) -> (bool, Option<Millis>) {
        let Sequencer { shared, store } = &self.sequencer;
        let (mut waiters, mut queue) = (shared.waiters.lock(), shared.queue.lock());
        for backup in queue.backups.drain(..) {
            // A backup starts a history of its own.
            _ = backup.send(SnapshotWriter::new(store.capture(), random_id(), 0));
        }
        queue.take_group(&mut group.submissions);
        // A long purge is left to the purger, whose slices let other writes in between.
        let is_held = |key: &str| queue.is_reserved(key) || store.has_long_purge(key, now);
        group.pops = waiters.propose(store, now, is_held);
        if waiters.has_news(is_held) {
            shared.has_work.notify_one();
        }
        (queue.closed, waiters.next_due())
    }

    async fn log(&mut self, stamp: Stamp, group: &Group) -> Result<(), AppendError> {
        if self.disk.is_none() {
            return Ok(());
        }
        let (mut entry, mut long_work) = (EntryWriter::new(stamp), 0);
        group.pops.iter().for_each(|(_, pop)| entry.command(pop));
        for Submission { work, .. } in &group.submissions {
            work.commands().for_each(|command| entry.command(command));
            match work {
                Work::Purge(keys) => entry.purge_slices(keys),
                Work::Prepared(_, prepared) => {
                    long_work += prepared.as_ref().map_or(0, |it| it.work as u64)
                }
                Work::Commands(_) => {}
            }
        }
        let buffer = entry.into_buffer();
        self.on_disk(move |disk| disk.append(buffer, long_work * REPLAY_BYTES_A_MEMBER)).await
    }

    fn apply(&self, stamp: Stamp, group: &mut Group) {
        // Half an applied command must never be read, and these locks are not poisoned.
        let _abort = scopeguard::guard_on_unwind((), |()| std::process::abort());
        let Sequencer { shared, store } = &self.sequencer;
        let mut applier = store.applier(stamp);
        for (id, pop) in group.pops.drain(..) {
            let result = applier.apply(&pop, None);
            shared.waiters.lock().settle(id, result);
            self.announce(|| keys_of(&pop).into_iter());
        }
        for Submission { mut work, reply } in group.submissions.drain(..) {
            let results = work.apply(store, &mut applier);
            self.announce(|| work.keys());
            // The caller may have gone.
            _ = reply.send(Ok(results));
        }
    }

    /// Tells waiters and watchers that these keys may have changed.
    fn announce<'a, K: Iterator<Item = &'a str>>(&self, keys: impl Fn() -> K) {
        let shared = &self.sequencer.shared;
        if let mut waiters = shared.waiters.lock()
            && !waiters.is_empty()
        {
            keys().for_each(|key| waiters.stir(key));
        }
        shared.watchers.lock().notify(keys());
    }

    fn refuse(&self, group: &mut Group, error: &Error) {
        for (id, _) in group.pops.drain(..) {
            self.sequencer.shared.waiters.lock().settle(id, Err(error.clone()));
        }
        for submission in group.submissions.drain(..) {
            _ = submission.reply.send(Err(error.clone()));
        }
    }

    async fn look_after_disk(&mut self) -> io::Result<()> {
        let Some(disk) = &self.disk else { return Ok(()) };
        if let Some(sync) = self.syncing.take_if(|sync| sync.is_finished()) {
            sync.await??;
        }
        if self.syncing.is_none()
            && let Some(syncer) = disk.unsynced()
            && Instant::now() >= self.next_sync
        {
            self.next_sync = Instant::now() + SYNC_INTERVAL;
            self.syncing = Some(spawn_blocking(move || syncer.sync()));
        }
        if disk.needs_maintenance() {
            let info = self.on_disk(|disk| disk.maintain().map(|()| disk.info())).await?;
            self.sequencer.shared.is_disk_short.store(info.short_of_space(), Relaxed);
            *self.sequencer.shared.disk_info.lock() = Some(info);
        }
        Ok(())
    }

    /// Lends the log to a thread that may block, so that calls go on arriving meanwhile.
    async fn on_disk<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut DiskLog) -> T + Send + 'static,
    ) -> T {
        let mut disk = self.disk.take().expect("only a log on disk is lent");
        let lent = spawn_blocking(move || (work(&mut disk), disk)).await;
        let (result, disk) = match lent.map_err(JoinError::try_into_panic) {
            Ok(returned) => returned,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and drops this task next.
            Err(Err(_)) => std::future::pending().await,
        };
        self.disk = Some(disk);
        result
    }
}
