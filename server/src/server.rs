//! Starts the parts, and stops them in order.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::task::AbortOnDropHandle;
use tonic_health::{ServingStatus, server::HealthReporter};

use crate::{
    Config,
    access::Access,
    capacity::Capacity,
    cluster::{Cluster, serve_peers},
    loading::{Loaded, load},
    observe::{Metrics, serve_metrics},
    rpc::{Executor, HEALTH_NAMES, Router},
    transport,
};

/// How long calls under way may take once the server is told to stop.
const DRAIN_TIME: Duration = Duration::from_secs(5);
const HEALTH_INTERVAL: Duration = Duration::from_millis(50);

/// A running server. Dropping it stops it as a crash would. Needs tokio's multi-threaded runtime.
pub struct Server {
    transport: AbortOnDropHandle<()>,
    writer: AbortOnDropHandle<anyhow::Result<()>>,
    _chores: JoinSet<()>,
    executor: Arc<Executor>,
    health: HealthReporter,
    reporting: Option<AbortOnDropHandle<()>>,
}

impl Server {
    /// Returns once the data is loaded. Until then health is NOT_SERVING, and calls wait. A node
    /// of a cluster is SERVING only once it has a leader and has caught up.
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

        let stall_timeout = config.stall_timeout;
        let Loaded { sequencer, clock, cluster, writer } = load(config).await?;
        let (store, writer) = (sequencer.store.clone(), spawn(writer));
        let (capacity, metrics) = (Arc::clone(&router.capacity), Arc::clone(&router.metrics));
        let stopping = router.stopping.clone();
        let executor = Arc::new(Executor {
            store,
            sequencer,
            clock,
            cluster,
            capacity,
            metrics,
            stopping,
            stall_timeout,
            started,
        });
        chores.spawn(Arc::clone(&executor).keep_purging());
        _ = router.executor.set(Arc::clone(&executor));
        let mut reporting = None;
        if let Some(cluster) = &executor.cluster {
            let answer = move |request, caller| Arc::clone(&router).call_forwarded(request, caller);
            chores.spawn(serve_peers(Arc::clone(cluster), answer)?);
            reporting = Some(spawn(keep_reporting(health.clone(), Arc::clone(cluster))));
        } else {
            report(&health, ServingStatus::Serving).await;
        }
        Ok(Self { transport, writer, _chores: chores, executor, health, reporting })
    }

    /// Serves until `shutdown` completes or the log fails, then drains.
    pub async fn run_until(mut self, shutdown: impl Future<Output = ()>) -> anyhow::Result<()> {
        let failure = tokio::select! {
            () = shutdown => None,
            ended = &mut self.writer => Some(ended),
        };
        tracing::info!("shutting down");
        drop(self.reporting);
        report(&self.health, ServingStatus::NotServing).await;
        if let (Some(cluster), None) = (&self.executor.cluster, &failure) {
            // Spares the others an election. A follower has nothing to hand over.
            _ = cluster.hand_over(None).await;
        }
        for name in HEALTH_NAMES {
            // Ends health watches, which would keep their connections open.
            self.health.clear_service_status(name).await;
        }
        self.executor.stopping.cancel();
        if let Some(cluster) = &self.executor.cluster {
            cluster.announce_departure().await;
        }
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

/// A load balancer should pass over a node that has no leader or is catching up.
async fn keep_reporting(health: HealthReporter, cluster: Arc<Cluster>) {
    let mut was_serving = false;
    loop {
        let is_serving = cluster.problem().is_none();
        if std::mem::replace(&mut was_serving, is_serving) != is_serving {
            report(
                &health,
                if is_serving { ServingStatus::Serving } else { ServingStatus::NotServing },
            )
            .await;
        }
        tokio::time::sleep(HEALTH_INTERVAL).await;
    }
}
