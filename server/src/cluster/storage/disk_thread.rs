//! The thread that writes a replica's log, strictly in the order in which it is asked to.

use std::{
    io,
    sync::{Arc, mpsc},
    thread::JoinHandle,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::log::ReplicaLog;

type Work = Box<dyn FnOnce(&mut ReplicaLog) -> io::Result<()> + Send>;
type Done = Box<dyn FnOnce(io::Result<()>) + Send>;
type Job = (Work, Done);
type Since = Mutex<Option<Instant>>;

pub(super) struct DiskThread {
    /// `None` only while dropping.
    running: Option<(mpsc::Sender<Job>, JoinHandle<()>)>,
    busy_since: Arc<Since>,
}

impl DiskThread {
    pub fn spawn(log: ReplicaLog) -> Self {
        let (sender, jobs) = mpsc::channel();
        let busy_since = Arc::<Since>::default();
        let noted = Arc::clone(&busy_since);
        Self {
            running: Some((sender, std::thread::spawn(move || serve(log, &jobs, &noted)))),
            busy_since,
        }
    }

    /// How long the jobs in hand have taken so far.
    pub fn busy_for(&self) -> Duration {
        self.busy_since.lock().map(|since| since.elapsed()).unwrap_or_default()
    }

    /// `done` is called once `work` is durable.
    pub fn submit(
        &self,
        work: impl FnOnce(&mut ReplicaLog) -> io::Result<()> + Send + 'static,
        done: impl FnOnce(io::Result<()>) + Send + 'static,
    ) {
        let Some((jobs, _)) = &self.running else { return };
        if let Err(mpsc::SendError((_, done))) = jobs.send((Box::new(work), Box::new(done))) {
            done(Err(ended()));
        }
    }

    pub async fn run(
        &self,
        work: impl FnOnce(&mut ReplicaLog) -> io::Result<()> + Send + 'static,
    ) -> io::Result<()> {
        let (sender, result) = oneshot::channel();
        self.submit(work, |result| _ = sender.send(result));
        result.await.map_err(|_| ended())?
    }
}

fn ended() -> io::Error {
    io::Error::other("the log's thread has ended")
}

/// Jobs that wait together share a sync. After a failure, every job fails with it.
fn serve(mut log: ReplicaLog, jobs: &mpsc::Receiver<Job>, busy_since: &Since) {
    let mut health = Ok(());
    while let Ok(first) = jobs.recv() {
        let (works, dones): (Vec<_>, Vec<_>) = [first].into_iter().chain(jobs.try_iter()).unzip();
        *busy_since.lock() = Some(Instant::now());
        health = health
            .and_then(|()| works.into_iter().try_for_each(|work| work(&mut log)))
            .and_then(|()| log.sync());
        *busy_since.lock() = None;
        for done in dones {
            done(health.as_ref().copied().map_err(|it| io::Error::new(it.kind(), it.to_string())));
        }
    }
}

impl Drop for DiskThread {
    /// The directory's lock must not outlive the server.
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.running.take() {
            drop(jobs);
            _ = thread.join();
        }
    }
}
