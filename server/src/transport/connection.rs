//! One connection, from its handshake to its end.

use std::{
    convert::Infallible,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use hyper::{Request, body::Incoming, server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    sync::watch,
    time::{sleep, timeout},
};
use tokio_util::either::Either;
use tonic::Status;
use zset_proto::Reason;

use super::{CallKind, RequestBody, outgoing::ResponseBody};
use crate::{
    capacity::Slot,
    error::Error,
    limits::{CHUNK_BYTES, MAX_CALLS_A_CONNECTION, MAX_HEADER_BYTES},
    rpc::Router,
};

const TLS_HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// Pings find peers that have vanished, but start only after HTTP/2's handshake. A connection that
/// makes no call for this long is asked to leave, which a gRPC client takes in its stride.
const FIRST_CALL_TIME: Duration = Duration::from_secs(60);
const PING_INTERVAL: Duration = Duration::from_secs(60);
const PING_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a connection without calls has to leave.
const LEAVING_TIME: Duration = Duration::from_secs(1);
/// About three seconds. Being asked to leave can fail a call that is just starting, so a connection
/// that has made calls may pause for this many signals to shed.
const IDLE_SIGNALS: u32 = 12;
/// A connection that holds no more than this gets its calls in even when memory is short.
const MODEST_CALLS: usize = 16;
const MODEST_UNSENT_BYTES: usize = CHUNK_BYTES;
/// These need no token, so they must not let a stranger hold much.
const MAX_HEALTH_CALLS: usize = 16;

/// What a connection makes the server hold.
#[derive(Default)]
pub(super) struct Load {
    pub calls_begun: AtomicUsize,
    pub calls_ended: AtomicUsize,
    /// The open ones, which are in neither count: they do not keep a connection from being shed.
    pub health_calls: AtomicUsize,
    pub has_been_used: AtomicBool,
    /// Of replies large enough to matter.
    pub bytes_queued: AtomicUsize,
    pub bytes_sent: AtomicUsize,
}

impl Load {
    fn open_calls(&self) -> usize {
        self.calls_begun.load(Relaxed).saturating_sub(self.calls_ended.load(Relaxed))
    }

    fn unsent_bytes(&self) -> usize {
        self.bytes_queued.load(Relaxed).saturating_sub(self.bytes_sent.load(Relaxed))
    }
}

pub(super) async fn serve(
    socket: TcpStream,
    router: Arc<Router>,
    shed: watch::Receiver<()>,
    _slot: Slot,
) {
    let peer = socket.peer_addr().ok();
    let served = async {
        socket.set_nodelay(true)?;
        // The kernel would queue megabytes for a stalled reader, which a container is charged for.
        #[cfg(target_os = "linux")]
        socket2::SockRef::from(&socket).set_tcp_notsent_lowat(CHUNK_BYTES as u32)?;
        let stream = match &router.access.tls {
            Some(tls) => Either::Left(Box::new(
                timeout(TLS_HANDSHAKE_TIME, Box::pin(tls.accept(socket))).await??,
            )),
            None => Either::Right(socket),
        };
        anyhow::Ok(run(stream, &router, shed).await?)
    };
    if let Err(error) = served.await {
        tracing::debug!(?peer, %error, "a connection failed");
    }
}

async fn run(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: &Arc<Router>,
    mut shed: watch::Receiver<()>,
) -> hyper::Result<()> {
    let load = Arc::<Load>::default();
    let service = service_fn(|request: Request<Incoming>| {
        let is_modest =
            load.open_calls() < MODEST_CALLS && load.unsent_bytes() <= MODEST_UNSENT_BYTES;
        let kind = CallKind::at(request.uri().path());
        let is_one_too_many =
            kind == CallKind::Health && load.health_calls.load(Relaxed) >= MAX_HEALTH_CALLS;
        let (router, body) = (Arc::clone(router), ResponseBody::begin(&load, kind));
        async move {
            let request = request.map(|incoming| RequestBody::new(incoming, kind, &router));
            let response = match is_one_too_many {
                true => Status::from(too_many_health_calls()).into_http(),
                false => router.call(request, is_modest).await,
            };
            Ok::<_, Infallible>(response.map(|replies| body.of(replies)))
        }
    });
    let mut connection = pin!(
        http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT)
            .max_concurrent_streams(MAX_CALLS_A_CONNECTION)
            .max_header_list_size(MAX_HEADER_BYTES)
            .max_send_buf_size(CHUNK_BYTES)
            .auto_date_header(false)
            .serve_connection(TokioIo::new(stream), service)
    );

    // A task of its own, so that a busy connection does not poll all this for each frame.
    let mut verdict = tokio_util::task::AbortOnDropHandle::new(tokio::spawn({
        let (load, stopping) = (Arc::clone(&load), router.stopping.clone());
        async move {
            let unused = async {
                sleep(FIRST_CALL_TIME).await;
                if load.has_been_used.load(Relaxed) {
                    std::future::pending().await
                }
            };
            tokio::select! {
                () = stopping.cancelled() => Verdict::Leave,
                () = unused => Verdict::Leave,
                verdict = judge(&load, &mut shed) => verdict,
            }
        }
    }));
    tokio::select! {
        biased;
        ended = &mut connection => return ended,
        verdict = &mut verdict => if matches!(verdict, Ok(Verdict::Cut)) {
            tracing::warn!(unsent_bytes = load.unsent_bytes(), "cut off a connection that reads no replies");
            return Ok(());
        }
    }
    connection.as_mut().graceful_shutdown();
    loop {
        match timeout(LEAVING_TIME, &mut connection).await {
            Ok(ended) => return ended,
            Err(_) if load.open_calls() == 0 => return Ok(()),
            Err(_) => {}
        }
    }
}

fn too_many_health_calls() -> Error {
    let message = format_args!("a connection may have {MAX_HEALTH_CALLS} health calls open");
    Error::new(Reason::TooManyCalls, message)
}

enum Verdict {
    /// Finish the calls under way and start no more.
    Leave,
    Cut,
}

/// While the server is short of memory or connections, finds out whether this one has been idle,
/// or stuck with unread replies, from one signal to the next.
async fn judge(load: &Load, shed: &mut watch::Receiver<()>) -> Verdict {
    let (mut before, mut idle_signals) = (None, 0);
    loop {
        if shed.changed().await.is_err() {
            return Verdict::Leave;
        }
        let (calls, sent) = (load.calls_begun.load(Relaxed), load.bytes_sent.load(Relaxed));
        let unsent = load.unsent_bytes();
        match before.replace((calls, sent, unsent)) {
            Some((_, was_sent, was_unsent)) if was_sent == sent && was_unsent > 0 => {
                return Verdict::Cut;
            }
            Some((had_calls, ..)) if had_calls == calls && load.open_calls() == 0 => {
                idle_signals += 1;
                if calls == 0 || idle_signals >= IDLE_SIGNALS {
                    return Verdict::Leave;
                }
            }
            _ => idle_signals = 0,
        }
    }
}
