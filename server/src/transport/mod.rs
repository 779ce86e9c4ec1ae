//! Connections: accepting them, and bounding what each can make the server hold.
//!
//! tonic's own transport can neither cap connections, nor shrink or free their send buffers, so its
//! gRPC layer runs on hyper directly.

mod connection;
mod incoming;
mod outgoing;
mod patience;

use std::{pin::pin, sync::Arc, time::Duration};

use tokio::{net::TcpListener, sync::watch, task::JoinSet, time::MissedTickBehavior};

pub(crate) use self::incoming::RequestBody;
use crate::{capacity::Pressure, rpc::Router};

const SHED_INTERVAL: Duration = Duration::from_millis(250);
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);
/// Under overload, connections must not arrive faster than they can be shed.
const OVERLOADED_ACCEPT_INTERVAL: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq)]
enum CallKind {
    /// Needs no token.
    Health,
    /// May rest between its requests for as long as it likes.
    Conversation,
    OneRequest,
}

impl CallKind {
    fn at(path: &str) -> Self {
        if path.starts_with("/grpc.health.") {
            Self::Health
        } else if path.ends_with("/Pipeline") || path.ends_with("/ServerReflectionInfo") {
            Self::Conversation
        } else {
            Self::OneRequest
        }
    }
}

/// Serves until the server stops and its connections have ended. Dropping this closes them.
pub(crate) async fn serve(listener: TcpListener, router: Arc<Router>) {
    let (capacity, mut connections) = (&router.capacity, JoinSet::new());
    let (shed, _) = watch::channel(());
    let mut ticks = tokio::time::interval(SHED_INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut refused, mut slack) = (0_u64, pin!(capacity.memory.keep_slack_down()));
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
            () = &mut slack => continue,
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
                if capacity.memory.pressure() == Pressure::Overloaded {
                    tokio::time::sleep(OVERLOADED_ACCEPT_INTERVAL).await;
                }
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
