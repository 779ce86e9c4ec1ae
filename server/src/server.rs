//! Starts the parts, and stops them in order.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{net::TcpListener, sync::SetOnce, task::spawn_blocking};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tonic::transport::server::TcpIncoming;
use tonic_health::{ServingStatus, server::HealthReporter};

use crate::{
    Config,
    log::{DiskLog, Sequencer, Writer, load_backup},
    rpc::{self, Cutoff, Executor, HEALTH_NAMES, Service},
    store::Store,
};

/// How long calls under way may take once the server is told to stop.
const DRAIN_TIME: Duration = Duration::from_secs(5);

/// A running server. Dropping it stops it as a crash would. Needs tokio's multi-threaded runtime.
pub struct Server {
    transport: AbortOnDropHandle<Result<(), tonic::transport::Error>>,
    writer: AbortOnDropHandle<anyhow::Result<()>>,
    _purger: AbortOnDropHandle<()>,
    sequencer: Sequencer,
    health: HealthReporter,
    stopping: CancellationToken,
}

impl Server {
    /// Returns once the data is loaded. Until then health is NOT_SERVING, and calls wait.
    pub async fn start(listener: TcpListener, config: Config) -> anyhow::Result<Self> {
        let (stopping, loaded) = (CancellationToken::new(), Arc::new(SetOnce::new()));
        let cutoff = Cutoff { stall_timeout: config.stall_timeout, shutdown: stopping.clone() };
        let (routes, health) = rpc::routes(Service { executor: Arc::clone(&loaded), cutoff })?;
        report(&health, ServingStatus::NotServing).await;
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
        let transport = spawn(
            tonic::transport::Server::builder()
                .add_routes(routes)
                .serve_with_incoming_shutdown(incoming, stopping.clone().cancelled_owned()),
        );

        let clock = Arc::clone(&config.clock);
        let (store, disk) = spawn_blocking(|| load(config)).await??;
        let sequencer = Sequencer::new(store.clone());
        let writer = spawn(Writer::new(sequencer.clone(), Arc::clone(&clock), disk).run());
        let executor = Executor { store, sequencer: sequencer.clone(), clock };
        let _purger = spawn(executor.clone().keep_purging());
        _ = loaded.set(executor);
        report(&health, ServingStatus::Serving).await;
        Ok(Self { transport, writer, _purger, sequencer, health, stopping })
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
        self.stopping.cancel();
        if tokio::time::timeout(DRAIN_TIME, self.transport).await.is_err() {
            tracing::warn!("closing connections that did not finish in time");
        }
        self.sequencer.close();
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
