//! The servers that a client may call, and which of them it calls now.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use http::Uri;
use tonic::transport::{Channel, ClientTlsConfig, Endpoint};

use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Lets a wait or a watch notice that the server's machine is gone.
const TCP_KEEPALIVE: Duration = Duration::from_secs(60);
/// Where there is another node to turn to, one that is silent for this long is left.
const FAILOVER_TIME: Duration = Duration::from_secs(2);
/// How far the server may run ahead of the reader of one reply.
const STREAM_WINDOW_BYTES: u32 = 4 << 20;
/// Room for many streams' windows, so that replies nobody reads do not hold up other calls.
const CONNECTION_WINDOW_BYTES: u32 = 1 << 30;
/// A chunk of a reply fits in one frame.
const MAX_FRAME_BYTES: u32 = 256 << 10;

pub(crate) struct Target {
    /// As the user wrote it.
    pub address: Arc<str>,
    pub uri: Uri,
    pub tls: Option<ClientTlsConfig>,
}

#[derive(Debug)]
pub(crate) struct Nodes {
    all: Vec<(Arc<str>, Channel)>,
    current: AtomicUsize,
}

/// One of them, as a call found it.
#[derive(Clone)]
pub(super) struct Node {
    nodes: Arc<Nodes>,
    position: usize,
}

impl Nodes {
    /// Connects to the first that can be reached. The others are connected to when they are needed.
    pub async fn connect(targets: Vec<Target>) -> Result<Arc<Self>, Error> {
        let (mut all, mut current, mut failures) = (Vec::new(), None, Vec::new());
        for target in &targets {
            let endpoint = target.endpoint(targets.len() > 1)?;
            let channel = match current {
                Some(_) => endpoint.connect_lazy(),
                None => match endpoint.connect().await {
                    Ok(channel) => {
                        current = Some(all.len());
                        channel
                    }
                    Err(error) => {
                        failures.push(Error::unreachable(&target.address, &error).to_string());
                        endpoint.connect_lazy()
                    }
                },
            };
            all.push((Arc::clone(&target.address), channel));
        }
        let current = current.ok_or_else(|| Error::not_sent(failures.join("; ")))?;
        Ok(Arc::new(Self { all, current: current.into() }))
    }

    pub(super) fn are_several(&self) -> bool {
        self.all.len() > 1
    }

    pub(super) fn current(self: &Arc<Self>) -> Node {
        Node { nodes: Arc::clone(self), position: self.current.load(Relaxed) }
    }
}

impl Node {
    pub fn address(&self) -> &str {
        &self.nodes.all[self.position].0
    }

    pub fn channel(&self) -> Channel {
        self.nodes.all[self.position].1.clone()
    }

    /// Sends later calls to the next node, unless another call has seen to that.
    pub fn leave(&self) {
        let next = (self.position + 1) % self.nodes.all.len();
        _ = self.nodes.current.compare_exchange(self.position, next, Relaxed, Relaxed);
    }
}

impl Target {
    fn endpoint(&self, has_others: bool) -> Result<Endpoint, Error> {
        let timeout = if has_others { FAILOVER_TIME } else { CONNECT_TIMEOUT };
        let mut endpoint = Endpoint::from(self.uri.clone())
            .connect_timeout(timeout)
            .tcp_nodelay(true)
            .tcp_keepalive(Some(TCP_KEEPALIVE))
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .max_frame_size(MAX_FRAME_BYTES);
        if has_others {
            endpoint = endpoint.http2_keep_alive_interval(timeout / 2).keep_alive_timeout(timeout);
        }
        let Some(tls) = self.tls.clone() else { return Ok(endpoint) };
        endpoint.tls_config(tls.timeout(timeout)).map_err(|error| Error::bad_tls(&error))
    }
}
