//! Connections: accepting them, and bounding what each can make the server hold.
//!
//! tonic's own transport can neither cap connections, nor shrink or free their send buffers, so its
//! gRPC layer runs on hyper directly.

mod connection;
mod incoming;
mod outgoing;

use std::{sync::Arc, time::Duration};

use tokio::{net::TcpListener, sync::watch, task::JoinSet, time::MissedTickBehavior};

pub(crate) use self::incoming::RequestBody;
use crate::{capacity::Pressure, rpc::Router};

const SHED_INTERVAL: Duration = Duration::from_millis(250);
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

/// Serves until the server stops and its connections have ended. Dropping this closes them.
pub(crate) async fn serve(listener: TcpListener, router: Arc<Router>) {
    let (capacity, mut connections) = (&router.capacity, JoinSet::new());
    let (shed, _) = watch::channel(());
    let mut ticks = tokio::time::interval(SHED_INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut refused = 0_u64;
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            Some(_) = connections.join_next() => continue,
            _ = ticks.tick() => {
                if refused > 0 || capacity.memory.pressure() == Pressure::Overloaded {
                    shed.send_replace(());
                }
                if refused > 0 {
                    tracing::warn!(refused, limit = capacity.connections.limit, "too many connections");
                    refused = 0;
                }
                continue;
            }
            () = router.stopping.cancelled() => break,
        };
        match (accepted, capacity.connections.take()) {
            (Ok((socket, _)), Ok(slot)) => {
                connections.spawn(connection::serve(
                    socket,
                    Arc::clone(&router),
                    shed.subscribe(),
                    slot,
                ));
            }
            (Ok(_), Err(_)) => refused += 1,
            (Err(error), _) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_BACKOFF).await;
            }
        }
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}
