//! openraft's calls to other nodes. Pings end those to a node that has fallen silent.

use std::{
    error::Error,
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::{
    FutureExt, Stream, StreamExt,
    future::{BoxFuture, ready},
    stream::{self, BoxStream},
};
use openraft::{
    RaftNetworkFactory,
    errors::{RPCError, ReplicationClosed, StreamingError, Unreachable},
    network::{
        Backoff, NetBackoff, NetSnapshot, NetStreamAppend, NetTransferLeader, NetVote, RPCOption,
    },
    raft::{
        AppendEntriesRequest, AppendError, AppendResult, SnapshotResponse, TransferLeaderRequest,
        TransferLeaderResponse, VoteRequest, VoteResponse,
    },
};
use tokio::time::timeout;
use tokio_util::{io::ReaderStream, sync::CancellationToken};
use tonic::{Request, Status, transport::Channel};
use zset_proto::peer::{self as wire, peer_service_client::PeerServiceClient};

use super::{Lane, MAX_FRAME_BYTES, Peers};
use crate::cluster::types::{Node, NodeId, Snapshot, SnapshotFile, Types, Vote, Wired, required};

const RETRY_INTERVAL: Duration = Duration::from_millis(50);

type Failure = Unreachable<Types>;

pub(crate) struct Network {
    pub peers: Arc<Peers>,
    pub transfers: Arc<AtomicUsize>,
}

impl Network {
    fn link(&self, id: NodeId, node: &Node, lane: Lane) -> Link {
        let (peers, transfers) = (Arc::clone(&self.peers), Arc::clone(&self.transfers));
        Link { peers, transfers, id, node: node.clone(), lane }
    }
}

impl RaftNetworkFactory<Types> for Network {
    type Network = Link;

    async fn new_client(&mut self, id: NodeId, node: &Node) -> Link {
        self.link(id, node, Lane::Log)
    }

    async fn new_heartbeat_client(&mut self, id: NodeId, node: &Node) -> Link {
        self.link(id, node, Lane::Control)
    }
}

pub(crate) struct Link {
    peers: Arc<Peers>,
    transfers: Arc<AtomicUsize>,
    id: NodeId,
    node: Node,
    /// For appends.
    lane: Lane,
}

fn failed(error: impl Error + 'static) -> Failure {
    Unreachable::new(&error)
}

impl Link {
    fn call<T>(
        &self,
        lane: Lane,
        message: T,
    ) -> Result<(PeerServiceClient<Channel>, Request<T>), Failure> {
        let stub = self.peers.stub(&self.node.address, lane).map_err(failed)?;
        Ok((stub, self.peers.request(self.id, &self.node, None, message)))
    }

    async fn elect(
        &self,
        request: VoteRequest<Types>,
        is_trial: bool,
        option: RPCOption,
    ) -> Result<VoteResponse<Types>, Failure> {
        let request = wire::ElectRequest {
            vote: Some(request.vote.to_wire()),
            last: request.last_log_id.to_wire(),
            handed_over_by: request.leadership_transfer_from.to_wire(),
            is_trial,
        };
        let (mut stub, request) = self.call(Lane::Control, request)?;
        let response = timeout(option.hard_ttl(), stub.elect(request)).await.map_err(failed)?;
        let wire::ElectResponse { vote, last, is_granted } = response.map_err(failed)?.into_inner();
        let vote: Vote = required(vote).map_err(failed)?;
        Ok(VoteResponse::new(vote, Wired::from_wire(last).map_err(failed)?, is_granted))
    }
}

impl NetBackoff<Types> for Link {
    fn backoff(&self) -> Option<Backoff> {
        Some(Backoff::new(std::iter::repeat(RETRY_INTERVAL)))
    }
}

type Appended<'s> = BoxStream<'s, Result<AppendResult<Types>, RPCError<Types>>>;

impl NetStreamAppend<Types> for Link {
    fn stream_append<'s, S>(
        &'s mut self,
        requests: S,
        _: RPCOption,
    ) -> BoxFuture<'s, Result<Appended<'s>, RPCError<Types>>>
    where
        S: Stream<Item = AppendEntriesRequest<Types>> + Send + Unpin + 'static,
    {
        // hyper would go on taking requests after openraft has dropped the responses.
        let ended = CancellationToken::new();
        let requests = requests.take_until(ended.clone().cancelled_owned()).map(|request| {
            wire::AppendRequest {
                vote: Some(request.vote.to_wire()),
                previous: request.prev_log_id.to_wire(),
                entries: request.entries.iter().map(Wired::to_wire).collect(),
                committed: request.leader_commit.to_wire(),
            }
        });
        let (call, end) = (self.call(self.lane, requests), ended.drop_guard());
        async move {
            let (mut stub, request) = call?;
            let responses = stub.append(request).await.map_err(failed)?.into_inner();
            let results = responses.map(move |response| {
                let _held = &end;
                Ok(append_result(response.map_err(failed)?).map_err(failed)?)
            });
            Ok(results.boxed())
        }
        .boxed()
    }
}

fn append_result(response: wire::AppendResponse) -> io::Result<AppendResult<Types>> {
    Ok(match (Wired::from_wire(response.higher_vote)?, Wired::from_wire(response.conflict)?) {
        (Some(vote), _) => Err(AppendError::HigherVote(vote)),
        (None, Some(log_id)) => Err(AppendError::Conflict { log_id, hint: None }),
        (None, None) => Ok(Wired::from_wire(response.accepted)?),
    })
}

impl NetVote<Types> for Link {
    async fn vote(
        &mut self,
        request: VoteRequest<Types>,
        option: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        Ok(self.elect(request, false, option).await?)
    }

    async fn pre_vote(
        &mut self,
        request: VoteRequest<Types>,
        option: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        Ok(self.elect(request, true, option).await?)
    }
}

impl NetSnapshot<Types> for Link {
    type SnapshotData = SnapshotFile;

    /// It has no time limit, as a snapshot has no size limit.
    async fn full_snapshot(
        &mut self,
        vote: Vote,
        Snapshot { meta, snapshot }: Snapshot,
        cancel: impl Future<Output = ReplicationClosed> + Send + 'static,
        _: RPCOption,
    ) -> Result<SnapshotResponse<Types>, StreamingError<Types>> {
        self.transfers.fetch_add(1, Relaxed);
        let _done = scopeguard::guard((), |()| _ = self.transfers.fetch_sub(1, Relaxed));
        let file = snapshot.ok_or_else(|| failed(Status::internal("the snapshot has no file")))?;
        let pieces =
            ReaderStream::with_capacity(tokio::fs::File::from_std(file), MAX_FRAME_BYTES as usize)
                .map(|data| data.map(|data| wire::InstallRequest { data, ..Default::default() }));
        let last = wire::InstallRequest {
            vote: Some(vote.to_wire()),
            meta: Some(meta.to_wire()),
            ..Default::default()
        };
        // After a failed read the last message never comes, and so nothing is installed.
        let requests = pieces.chain(stream::iter([Ok(last)])).scan((), |(), request| {
            ready(
                request
                    .inspect_err(|error| tracing::error!(%error, "cannot read the snapshot"))
                    .ok(),
            )
        });
        let ended = CancellationToken::new();
        let _end = ended.clone().drop_guard();
        let (mut stub, request) =
            self.call(Lane::Snapshot, requests.take_until(ended.cancelled_owned()))?;
        let response = tokio::select! {
            response = stub.install(request) => response.map_err(failed)?.into_inner(),
            closed = cancel => return Err(closed.into()),
        };
        Ok(SnapshotResponse::new(required(response.vote).map_err(failed)?))
    }
}

impl NetTransferLeader<Types> for Link {
    async fn transfer_leader(
        &mut self,
        request: TransferLeaderRequest<Types>,
        option: RPCOption,
    ) -> Result<TransferLeaderResponse<Types>, RPCError<Types>> {
        let request = wire::HandOverRequest {
            vote: Some(request.from_leader().to_wire()),
            node_id: *request.to_node_id(),
            last: request.last_log_id().map(Wired::to_wire),
        };
        let (mut stub, request) = self.call(Lane::Control, request)?;
        timeout(option.hard_ttl(), stub.hand_over(request))
            .await
            .map_err(failed)?
            .map_err(failed)?;
        Ok(Ok(()))
    }
}
