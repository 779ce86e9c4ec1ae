//! Connections to the other nodes.

use std::{collections::HashMap, time::Duration};

use anyhow::Context;
use parking_lot::Mutex;
use prost::Message;
use tokio::sync::SetOnce;
use tonic::{
    Request, Status,
    metadata::MetadataValue,
    transport::{Channel, Endpoint, Server},
};
use zset_proto::peer::{Envelope, Forwarded, peer_service_client::PeerServiceClient};

use super::{CONNECTION_WINDOW_BYTES, ENVELOPE_HEADER, MAX_FRAME_BYTES, tls::PeerTls};
use crate::{
    cluster::types::{Node, NodeId},
    config::{AccessConfig, ClusterConfig},
};

/// How far the leader may run ahead of a client that reads through this node.
const REPLY_WINDOW_BYTES: u32 = 512 << 10;
/// How far it may run ahead with entries or a snapshot.
const REQUEST_WINDOW_BYTES: u32 = 8 << 20;

/// Each has a connection of its own, so that a heartbeat never queues behind bulk.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    Control,
    Log,
    Snapshot,
    Calls,
}

pub(crate) struct Peers {
    pub cluster_id: SetOnce<u64>,
    tls: Option<PeerTls>,
    /// For connecting, and for the answer to a ping.
    timeout: Duration,
    channels: Mutex<HashMap<(String, Lane), Channel>>,
    /// For a node's address in the log, where it is now.
    diversions: Mutex<HashMap<String, String>>,
}

impl Peers {
    pub fn new(config: &ClusterConfig, access: &AccessConfig) -> anyhow::Result<Self> {
        let (tls, timeout) = (PeerTls::load(config, access)?, config.election_timeout * 4);
        let peers = Self {
            cluster_id: SetOnce::new(),
            tls,
            timeout,
            channels: Mutex::default(),
            diversions: Mutex::default(),
        };
        peers.server()?;
        Ok(peers)
    }

    /// To the node that the log has at `address`.
    pub fn channel(&self, address: &str, lane: Lane) -> Result<Channel, Status> {
        self.channel_to(self.diversions.lock().get(address).map_or(address, String::as_str), lane)
    }

    pub fn divert(&self, from: &str, to: &str) {
        self.diversions.lock().insert(from.into(), to.into());
    }

    /// It connects on first use, and again after a failure.
    pub fn channel_to(&self, address: &str, lane: Lane) -> Result<Channel, Status> {
        let (mut channels, key) = (self.channels.lock(), (address.to_owned(), lane));
        if let Some(channel) = channels.get(&key) {
            return Ok(channel.clone());
        }
        let endpoint = self.endpoint(address).map_err(|error| Status::from_error(error.into()))?;
        Ok(channels.entry(key).or_insert(endpoint.connect_lazy()).clone())
    }

    pub fn stub(&self, address: &str, lane: Lane) -> Result<PeerServiceClient<Channel>, Status> {
        self.channel(address, lane).map(PeerServiceClient::new)
    }

    /// Closes the connections to former members.
    pub fn retain(&self, addresses: &[String]) {
        self.diversions.lock().retain(|address, _| addresses.contains(address));
        self.channels.lock().retain(|(address, _), _| addresses.contains(address));
    }

    /// Puts `message` into an envelope for one node.
    pub fn request<T>(
        &self,
        node_id: NodeId,
        node: &Node,
        forwarded: Option<Forwarded>,
        message: T,
    ) -> Request<T> {
        let cluster_id = self.cluster_id.get().copied().unwrap_or_default();
        let envelope = Envelope { cluster_id, node_id, lineage: node.lineage, forwarded };
        let mut request = Request::new(message);
        request
            .metadata_mut()
            .insert_bin(ENVELOPE_HEADER, MetadataValue::from_bytes(&envelope.encode_to_vec()));
        request
    }

    pub(super) fn server(&self) -> anyhow::Result<Server> {
        let server = Server::builder()
            .http2_keepalive_interval(Some(self.timeout / 2))
            .http2_keepalive_timeout(Some(self.timeout))
            .initial_stream_window_size(REQUEST_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .max_frame_size(MAX_FRAME_BYTES)
            // The calls of all of a node's clients share a connection, and may all be cancelled.
            .http2_max_pending_accept_reset_streams(Some(usize::MAX));
        let Some(tls) = &self.tls else { return Ok(server) };
        server.tls_config(tls.server.clone()).context("--peer-cert and --peer-key cannot be used")
    }

    fn endpoint(&self, address: &str) -> Result<Endpoint, tonic::transport::Error> {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        let endpoint = Endpoint::from_shared(format!("{scheme}://{address}"))?
            .connect_timeout(self.timeout)
            .http2_keep_alive_interval(self.timeout / 4)
            .keep_alive_timeout(self.timeout)
            .keep_alive_while_idle(true)
            .initial_stream_window_size(REPLY_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .max_frame_size(MAX_FRAME_BYTES);
        match &self.tls {
            Some(tls) => endpoint.tls_config(tls.client.clone()),
            None => Ok(endpoint),
        }
    }
}
