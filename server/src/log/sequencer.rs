//! The one task that writes, and the handle through which calls reach it.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use zset_proto::v1::{Reply, command::Kind};

use super::{
    group::{Batch, Submission, Work},
    queue::Queue,
    waiters::{WaiterId, Waiters},
};
use crate::{
    clock::Clock,
    error::{Error, Result},
    store::{Stamp, Store, keys_of, output::Output},
    work,
};

#[derive(Default)]
struct Shared {
    /// Taken after `waiters`, where both are needed.
    queue: Mutex<Queue>,
    waiters: Mutex<Waiters>,
    has_work: Notify,
    keys_released: Notify,
}

#[derive(Clone)]
pub(crate) struct Sequencer {
    shared: Arc<Shared>,
    store: Store,
}

impl Sequencer {
    pub fn new(store: Store, clock: Arc<dyn Clock>) -> (Self, SequencerTask) {
        let sequencer = Self { shared: Arc::default(), store };
        (sequencer.clone(), SequencerTask { sequencer, clock })
    }

    /// Logs and applies a batch, even if the caller goes away. Gives a result for each command.
    pub async fn submit(&self, batch: Batch) -> Result<Vec<Result<Output>>> {
        self.send(Work::Commands(batch), Queue::push).await
    }

    /// Removes what has expired under `keys`.
    pub async fn purge(&self, keys: Vec<String>) -> Result<()> {
        self.send(Work::Purge(keys), Queue::push).await.map(drop)
    }

    /// Computes a long store command first, while others go on writing, and then submits it.
    pub async fn submit_long(&self, command: Kind) -> Result<Vec<Result<Output>>> {
        let keys: Vec<_> = keys_of(&command).into_iter().map(str::to_owned).collect();
        let _reservation = self.reserve(&keys).await;
        // This also waits for the writes that were queued before the reservation.
        self.purge(keys.clone()).await?;
        let work = match self.store.long_work(&command) {
            Some(compute) => Work::Prepared(command, work::sized(usize::MAX, compute)),
            None => Work::Commands(vec![Ok(command)]),
        };
        self.send(work, Queue::push_past_reservations).await
    }

    /// Runs a pop as soon as it finds members, or gives its empty reply after `give_up`.
    pub async fn wait(&self, pop: Kind, give_up: impl Future<Output = ()>) -> Result<Reply> {
        let (sender, mut reply) = oneshot::channel();
        let id = self.shared.waiters.lock().add(pop, sender);
        let _leave = scopeguard::guard((), |()| self.shared.waiters.lock().cancel(id));
        self.shared.has_work.notify_one();
        let reply = tokio::select! {
            reply = &mut reply => reply,
            () = give_up => {
                self.shared.waiters.lock().expire(id);
                reply.await
            }
        };
        reply.unwrap_or_else(|_| Err(Error::shutting_down()))
    }

    /// Refuses further work. The task ends after what is queued.
    pub fn close(&self) {
        self.shared.queue.lock().closed = true;
        self.shared.has_work.notify_one();
    }

    async fn send(
        &self,
        work: Work,
        push: fn(&mut Queue, Submission),
    ) -> Result<Vec<Result<Output>>> {
        let (reply, results) = oneshot::channel();
        match &mut *self.shared.queue.lock() {
            queue if queue.closed => return Err(Error::shutting_down()),
            queue => push(queue, Submission { work, reply }),
        }
        self.shared.has_work.notify_one();
        results.await.map_err(|_| Error::shutting_down())
    }

    /// Holds back others' writes to `keys` until the guard is dropped.
    async fn reserve<'a>(&'a self, keys: &'a [String]) -> impl Sized + 'a {
        loop {
            let released = self.shared.keys_released.notified();
            if self.shared.queue.lock().try_reserve(keys) {
                break;
            }
            released.await;
        }
        scopeguard::guard((), |()| {
            self.shared.queue.lock().release(keys);
            self.shared.keys_released.notify_waiters();
            self.shared.has_work.notify_one();
        })
    }
}

pub(crate) struct SequencerTask {
    sequencer: Sequencer,
    clock: Arc<dyn Clock>,
}

impl SequencerTask {
    pub async fn run(self) {
        let shared = &self.sequencer.shared;
        let mut group = Vec::new();
        loop {
            let (pops, closed) = self.gather(&mut group);
            if !pops.is_empty() || !group.is_empty() {
                let stamp = Stamp { now: self.clock.now(), seed: fastrand::u64(..) };
                self.apply(stamp, pops, &mut group);
                tokio::task::coop::consume_budget().await;
            } else if closed {
                return;
            } else {
                shared.has_work.notified().await;
            }
        }
    }

    fn gather(&self, group: &mut Vec<Submission>) -> (Vec<(WaiterId, Kind)>, bool) {
        let Sequencer { shared, store } = &self.sequencer;
        let (mut waiters, mut queue) = (shared.waiters.lock(), shared.queue.lock());
        queue.take_group(group);
        (waiters.propose(store, |key| queue.is_reserved(key)), queue.closed)
    }

    fn apply(&self, stamp: Stamp, pops: Vec<(WaiterId, Kind)>, group: &mut Vec<Submission>) {
        // Half an applied command must never be read, and these locks are not poisoned.
        let _abort = scopeguard::guard_on_unwind((), |()| std::process::abort());
        let Sequencer { shared, store } = &self.sequencer;
        let mut applier = store.applier(stamp);
        for (id, pop) in pops {
            let result = applier.apply(&pop, None);
            shared.waiters.lock().settle(id, result);
        }
        for Submission { work, reply } in group.drain(..) {
            // Stirring ahead of the write is enough: pops are proposed only after this group.
            if let mut waiters = shared.waiters.lock()
                && !waiters.is_empty()
            {
                work.written_keys().for_each(|key| waiters.stir(key));
            }
            // The caller may have gone.
            _ = reply.send(work.apply(&mut applier));
        }
    }
}
