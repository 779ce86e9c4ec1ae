//! Starts the parts, and stops them in order.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{
    net::TcpListener,
    task::{JoinSet, spawn_blocking},
};
use tokio_util::task::AbortOnDropHandle;
use tonic_health::{ServingStatus, server::HealthReporter};

use crate::{
    Config,
    access::Access,
    capacity::Capacity,
    log::{DiskLog, Sequencer, Writer, load_backup},
    observe::{Metrics, serve_metrics},
    rpc::{Executor, HEALTH_NAMES, Router},
    store::Store,
    transport,
};

/// How long calls under way may take once the server is told to stop.
const DRAIN_TIME: Duration = Duration::from_secs(5);

/// A running server. Dropping it stops it as a crash would. Needs tokio's multi-threaded runtime.
pub struct Server {
    transport: AbortOnDropHandle<()>,
    writer: AbortOnDropHandle<anyhow::Result<()>>,
    _chores: JoinSet<()>,
    executor: Arc<Executor>,
    health: HealthReporter,
}

impl Server {
    /// Returns once the data is loaded. Until then health is NOT_SERVING, and calls wait.
    pub async fn start(listener: TcpListener, config: Config) -> anyhow::Result<Self> {
        let started = Instant::now();
        let access = Access::new(&config.access, listener.local_addr()?)?;
        let (router, health) =
            Router::new(access, Capacity::new(config.capacity)?, Metrics::new(config.slow_call)?)?;
        let (router, mut chores) = (Arc::new(router), JoinSet::new());
        report(&health, ServingStatus::NotServing).await;
        let transport = spawn(transport::serve(listener, Arc::clone(&router)));
        if let Some(listener) = &config.metrics_listener {
            tracing::info!("metrics at http://{}/metrics", listener.local_addr()?);
            listener.set_nonblocking(true)?;
            chores.spawn(serve_metrics(
                TcpListener::from_std(listener.try_clone()?)?,
                Arc::clone(&router),
            ));
        }

        let (clock, stall_timeout) = (Arc::clone(&config.clock), config.stall_timeout);
        let (store, disk) = spawn_blocking(|| load(config)).await??;
        let sequencer = Sequencer::new(store.clone());
        let writer = spawn(Writer::new(sequencer.clone(), Arc::clone(&clock), disk).run());
        let (capacity, metrics) = (Arc::clone(&router.capacity), Arc::clone(&router.metrics));
        let stopping = router.stopping.clone();
        let executor = Arc::new(Executor {
            store,
            sequencer,
            clock,
            capacity,
            metrics,
            stopping,
            stall_timeout,
            started,
        });
        chores.spawn(Arc::clone(&executor).keep_purging());
        _ = router.executor.set(Arc::clone(&executor));
        report(&health, ServingStatus::Serving).await;
        Ok(Self { transport, writer, _chores: chores, executor, health })
    }

    /// Serves until `shutdown` completes or the log fails, then drains.
    pub async fn run_until(mut self, shutdown: impl Future<Output = ()>) -> anyhow::Result<()> {
        let failure = tokio::select! {
            () = shutdown => None,
            ended = &mut self.writer => Some(ended),
        };
        tracing::info!("shutting down");
        report(&self.health, ServingStatus::NotServing).await;
        for name in HEALTH_NAMES {
            // Ends health watches, which would keep their connections open.
            self.health.clear_service_status(name).await;
        }
        self.executor.stopping.cancel();
        if tokio::time::timeout(DRAIN_TIME, self.transport).await.is_err() {
            tracing::warn!("closing connections that did not finish in time");
        }
        self.executor.sequencer.close();
        match failure {
            Some(failure) => failure?,
            None => self.writer.await?,
        }
    }
}

fn spawn<T: Send + 'static>(
    task: impl Future<Output = T> + Send + 'static,
) -> AbortOnDropHandle<T> {
    AbortOnDropHandle::new(tokio::spawn(task))
}

async fn report(health: &HealthReporter, status: ServingStatus) {
    for name in HEALTH_NAMES {
        health.set_service_status(name, status).await;
    }
}

fn load(Config { disk, restore, ziplist, .. }: Config) -> anyhow::Result<(Store, Option<DiskLog>)> {
    let (store, started) = (Store::new(ziplist), Instant::now());
    let Some(disk) = disk else {
        restore.map(|backup| load_backup(&backup, &store)).transpose()?;
        tracing::info!(
            keys = store.key_count(),
            "in memory: the data is gone when the server stops"
        );
        return Ok((store, None));
    };
    let (directory, fsync) = (disk.directory.display().to_string(), disk.fsync);
    let log = DiskLog::open(disk, restore.as_deref(), store.clone())?;
    tracing::info!(directory, ?fsync, keys = store.key_count(), took = ?started.elapsed(), "loaded");
    Ok((store, Some(log)))
}
