//! Starts the parts, and stops them in order.

use std::time::Duration;

use tokio::net::TcpListener;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tonic::transport::{Server, server::TcpIncoming};
use tonic_health::ServingStatus;

use crate::{
    Config,
    log::Sequencer,
    rpc::{self, Cutoff, Executor, HEALTH_NAMES, Service},
    store::Store,
};

/// How long calls under way may take once the server is told to stop.
const DRAIN_TIME: Duration = Duration::from_secs(5);

/// Serves on `listener` until `shutdown` completes. Needs tokio's multi-threaded runtime.
pub async fn serve(
    listener: TcpListener,
    config: Config,
    shutdown: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let store = Store::new(config.ziplist);
    let (sequencer, writer) = Sequencer::new(store.clone(), config.clock.clone());
    let writer = AbortOnDropHandle::new(tokio::spawn(writer.run()));
    let executor = Executor { store, sequencer: sequencer.clone(), clock: config.clock };
    let _purger = AbortOnDropHandle::new(tokio::spawn(executor.clone().keep_purging()));

    let stopping = CancellationToken::new();
    let cutoff = Cutoff { stall_timeout: config.stall_timeout, shutdown: stopping.clone() };
    let (routes, mut health) = rpc::routes(Service { executor, cutoff })?;
    for name in HEALTH_NAMES {
        health.set_service_status(name, ServingStatus::Serving).await;
    }

    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    let serving = Server::builder()
        .add_routes(routes)
        .serve_with_incoming_shutdown(incoming, stopping.cancelled());
    let drained = async {
        shutdown.await;
        tracing::info!("shutting down");
        for name in HEALTH_NAMES {
            health.set_service_status(name, ServingStatus::NotServing).await;
            // Ends health watches, which would keep their connections open.
            health.clear_service_status(name).await;
        }
        stopping.cancel();
        tokio::time::sleep(DRAIN_TIME).await;
    };
    tokio::select! {
        served = serving => served?,
        () = drained => tracing::warn!("closing connections that did not finish in time"),
    }

    sequencer.close();
    Ok(writer.await?)
}
