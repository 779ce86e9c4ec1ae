//! Answers the other nodes.

use std::{convert::Infallible, fmt::Display, io, sync::Arc};

use futures_util::{StreamExt, future::ready, stream::BoxStream};
use hyper::HeaderMap;
use openraft::raft::{AppendEntriesRequest, AppendError, TransferLeaderRequest, VoteRequest};
use prost::Message;
use tokio::{io::AsyncWriteExt, net::TcpListener};
use tonic::{
    Request, Response, Status, Streaming, body::Body, metadata::MetadataMap,
    transport::server::TcpIncoming,
};
use tower::ServiceExt;
use zset_proto::peer::{
    peer_service_server::{PeerService, PeerServiceServer},
    *,
};

use super::ENVELOPE_HEADER;
use crate::{
    cluster::{
        Cluster,
        types::{Snapshot, Types, Wired, required},
    },
    error::Error,
};

const PROBE_PATH: &str = "/zset.peer.v1.PeerService/Probe";

/// `answer` takes the clients' calls that other nodes forward.
pub(crate) fn serve_peers<A, F>(
    cluster: Arc<Cluster>,
    answer: A,
) -> anyhow::Result<impl Future<Output = ()> + use<A, F>>
where
    A: Fn(hyper::Request<Body>, Forwarded) -> F + Clone + Send + 'static,
    F: Future<Output = hyper::Response<Body>> + Send,
{
    let listener = cluster.config.listener.try_clone()?;
    listener.set_nonblocking(true)?;
    let incoming = TcpIncoming::from(TcpListener::from_std(listener)?).with_nodelay(Some(true));
    let server = cluster.peers.server()?;
    let raft_calls =
        PeerServiceServer::from_arc(Arc::clone(&cluster)).max_decoding_message_size(usize::MAX);
    let service = tower::service_fn(move |request: hyper::Request<Body>| {
        let (cluster, raft_calls, answer) =
            (Arc::clone(&cluster), raft_calls.clone(), answer.clone());
        async move {
            if request.uri().path() != PROBE_PATH {
                let envelope = envelope_in(request.headers()).unwrap_or_default();
                if let Err(refusal) = cluster.admit(&envelope).await {
                    return Ok::<_, Infallible>(
                        Status::from(Error::no_leader(refusal)).into_http(),
                    );
                } else if let Some(forwarded) = envelope.forwarded {
                    return Ok(answer(request, forwarded).await);
                }
            }
            raft_calls.oneshot(request).await
        }
    });
    Ok(async move {
        if let Err(error) = server.serve_with_incoming(service, incoming).await {
            tracing::error!(%error, "the peer port has failed");
        }
    })
}

fn envelope_in(headers: &HeaderMap) -> Option<Envelope> {
    let header = (ENVELOPE_HEADER.try_into().ok()?, headers.get(ENVELOPE_HEADER)?.clone());
    let metadata = MetadataMap::from_headers(HeaderMap::from_iter([header]));
    Envelope::decode(metadata.get_bin(ENVELOPE_HEADER)?.to_bytes().ok()?).ok()
}

fn failed(error: impl Display) -> Status {
    Status::unavailable(error.to_string())
}

fn append_request(request: AppendRequest) -> io::Result<AppendEntriesRequest<Types>> {
    Ok(AppendEntriesRequest {
        vote: required(request.vote)?,
        prev_log_id: Wired::from_wire(request.previous)?,
        entries: request.entries.into_iter().map(Wired::from_wire).collect::<io::Result<_>>()?,
        leader_commit: Wired::from_wire(request.committed)?,
    })
}

#[tonic::async_trait]
impl PeerService for Cluster {
    type AppendStream = BoxStream<'static, Result<AppendResponse, Status>>;

    async fn probe(&self, _: Request<ProbeRequest>) -> Result<Response<ProbeResponse>, Status> {
        Ok(self.introduce().into())
    }

    async fn append(
        &self,
        requests: Request<Streaming<AppendRequest>>,
    ) -> Result<Response<Self::AppendStream>, Status> {
        let requests = (requests.into_inner())
            .scan((), |(), request| ready(request.ok().and_then(|it| append_request(it).ok())));
        let responses = self.raft.wait().await.stream_append(requests).map(|result| {
            let mut response = AppendResponse::default();
            match result.map_err(failed)? {
                Ok(accepted) => response.accepted = accepted.to_wire(),
                Err(AppendError::Conflict { log_id, hint: _ }) => {
                    response.conflict = Some(log_id.to_wire())
                }
                Err(AppendError::HigherVote(vote)) => response.higher_vote = Some(vote.to_wire()),
            }
            Ok(response)
        });
        Ok(responses.boxed().into())
    }

    async fn elect(
        &self,
        request: Request<ElectRequest>,
    ) -> Result<Response<ElectResponse>, Status> {
        let (ElectRequest { vote, last, handed_over_by, is_trial }, raft) =
            (request.into_inner(), self.raft.wait().await);
        let request = VoteRequest {
            vote: required(vote)?,
            last_log_id: Wired::from_wire(last)?,
            leadership_transfer_from: Wired::from_wire(handed_over_by)?,
        };
        let response =
            if is_trial { raft.pre_vote(request).await } else { raft.vote(request).await };
        let response = response.map_err(failed)?;
        let (vote, last) = (Some(response.vote.to_wire()), response.last_log_id.to_wire());
        Ok(ElectResponse { vote, last, is_granted: response.vote_granted }.into())
    }

    async fn install(
        &self,
        requests: Request<Streaming<InstallRequest>>,
    ) -> Result<Response<InstallResponse>, Status> {
        let (mut requests, mut file) =
            (requests.into_inner(), tokio::fs::File::from_std(self.log.files.scratch_file()?));
        let (vote, meta) = loop {
            let request =
                requests.message().await?.ok_or_else(|| failed("the snapshot is cut short"))?;
            file.write_all(&request.data).await?;
            if request.vote.is_some() {
                break (required(request.vote)?, required(request.meta)?);
            }
        };
        file.flush().await?;
        let snapshot = Snapshot { meta, snapshot: Some(file.into_std().await) };
        let response =
            self.raft.wait().await.install_full_snapshot(vote, snapshot).await.map_err(failed)?;
        Ok(InstallResponse { vote: Some(response.vote.to_wire()) }.into())
    }

    async fn hand_over(
        &self,
        request: Request<HandOverRequest>,
    ) -> Result<Response<HandOverResponse>, Status> {
        let HandOverRequest { vote, node_id, last } = request.into_inner();
        let request = TransferLeaderRequest::new(required(vote)?, node_id, Wired::from_wire(last)?);
        self.raft
            .wait()
            .await
            .handle_transfer_leader(request)
            .await
            .map_err(failed)?
            .map_err(failed)?;
        Ok(HandOverResponse {}.into())
    }

    async fn leave(
        &self,
        request: Request<LeaveRequest>,
    ) -> Result<Response<LeaveResponse>, Status> {
        self.departure_of(request.into_inner().forwarder).cancel();
        Ok(LeaveResponse {}.into())
    }

    async fn read_index(
        &self,
        _: Request<ReadIndexRequest>,
    ) -> Result<Response<ReadIndexResponse>, Status> {
        Ok(ReadIndexResponse { applied: self.confirm_lead().await? }.into())
    }
}
