//! The handle through which calls reach the writer.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use zset_proto::v1::{DiskInfo, Reply, command::Kind};

use super::{
    Batch,
    group::{Submission, Work},
    queue::Queue,
    waiters::Waiters,
    watchers::{Changes, Watchers},
};
use crate::{
    error::{Error, Result},
    store::{IdempotencyToken, Store, keys_of, output::Output},
    work,
};

#[derive(Default)]
pub(super) struct Shared {
    /// Taken after `waiters`, where both are needed.
    pub queue: Mutex<Queue>,
    pub waiters: Mutex<Waiters>,
    pub watchers: Mutex<Watchers>,
    pub has_work: Notify,
    /// Held while an entry is applied, and taken before any other lock.
    pub applied: Mutex<Option<u64>>,
    disk_info: Mutex<Option<DiskInfo>>,
    is_disk_short: AtomicBool,
    keys_released: Notify,
}

#[derive(Clone)]
pub(crate) struct Sequencer {
    pub(super) shared: Arc<Shared>,
    pub store: Store,
}

impl Sequencer {
    pub fn new(store: Store) -> Self {
        Self { shared: Arc::default(), store }
    }

    pub fn disk_info(&self) -> Option<DiskInfo> {
        self.shared.disk_info.lock().clone()
    }

    pub fn set_disk_info(&self, info: DiskInfo) {
        self.shared.is_disk_short.store(info.short_of_space(), Relaxed);
        *self.shared.disk_info.lock() = Some(info);
    }

    /// Whether writes that grow the data are to be refused.
    #[inline]
    pub fn is_disk_short(&self) -> bool {
        self.shared.is_disk_short.load(Relaxed)
    }

    /// Logs and applies a batch, and gives a result for each command.
    pub async fn submit(&self, batch: Batch) -> Result<Vec<Result<Output>>> {
        self.send(Work::Commands(batch, None), Queue::push).await
    }

    /// Removes a slice of what has expired under each of `keys`.
    pub async fn purge(&self, keys: Vec<String>) -> Result<()> {
        self.send(Work::Purge(keys), Queue::push).await.map(drop)
    }

    /// Computes a long store command first, while others go on writing, and then submits it.
    /// The work starts once `turn` gives a guard.
    pub async fn submit_long(
        &self,
        batch: Batch,
        turn: impl Future<Output = Result<impl Sized>>,
    ) -> Result<Vec<Result<Output>>> {
        let command = batch.admitted().next().expect("a long store is admitted, and alone");
        let keys: Vec<_> = keys_of(command).into_iter().map(str::to_owned).collect();
        let _reservation = self.reserve(&keys).await;
        let _turn = turn.await?;
        // This also waits for the writes that were queued before the reservation.
        self.purge(keys.clone()).await?;
        let prepared =
            self.store.long_work(command).map(|it| Box::new(work::sized(usize::MAX, it)));
        self.send(Work::Commands(batch, prepared), Queue::push_past_reservations).await
    }

    /// Runs a pop, move or claim as soon as it finds members, or gives its empty reply after `give_up`.
    pub async fn wait(
        &self,
        pop: Kind,
        token: Option<IdempotencyToken>,
        give_up: impl Future<Output = ()>,
    ) -> Result<Reply> {
        let (sender, mut reply) = oneshot::channel();
        let id = match &mut *self.shared.waiters.lock() {
            _ if self.shared.queue.lock().closed => return Err(Error::shutting_down()),
            waiters => waiters.add(pop, token, sender),
        };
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

    /// Hears of every later write to `key`, once it is applied.
    pub fn watch(&self, key: &str) -> Changes {
        Watchers::subscribe(&self.shared, key)
    }

    /// Ends every wait for which no try is under way.
    pub fn evict_waiters(&self, error: impl Fn() -> Error) {
        self.shared.waiters.lock().evict(error);
    }

    /// Refuses further work. The writer ends after what is queued.
    pub fn close(&self) {
        self.shared.queue.lock().closed = true;
        self.shared.has_work.notify_one();
    }

    /// Closes, and refuses what is queued too.
    pub(super) fn refuse_all(&self) {
        self.shared.queue.lock().abandon();
        self.shared.waiters.lock().abandon();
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
        results.await.map_err(|_| Error::shutting_down())?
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
