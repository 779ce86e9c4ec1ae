//! One try at the leader, and what its failure means for the caller.

use std::{error::Error as _, iter, sync::Arc};

use futures_util::{StreamExt, stream};
use hyper::http::uri::PathAndQuery;
use prost::bytes::Bytes;
use tokio::time::sleep;
use tonic::{Code, ConnectError, Status, Streaming, client::Grpc};
use zset_proto::{Reason, v1};

use super::{
    call::Call,
    codec::Raw,
    outbox::{Replies, single},
    router::deadline_passed,
};
use crate::{
    cluster::{Cluster, Lane, Leader},
    error::Error,
};

/// With NO_LEADER on a forwarded pipeline: how many of its commands are answered.
pub(super) const ANSWERED_TRAILER: &str = "zset-answered";

pub(super) enum Failure {
    /// Nothing was applied, but for the commands of a pipeline that are answered by now.
    Untaken {
        answered: Option<usize>,
    },
    Final(Status),
}

pub(super) struct Relay {
    pub call: Call,
    pub cluster: Arc<Cluster>,
    pub leader: Leader,
    pub writes: bool,
}

impl Relay {
    pub async fn start(
        &self,
        path: PathAndQuery,
        messages: &[Bytes],
        answered: usize,
    ) -> Result<Streaming<Bytes>, Failure> {
        let (Leader { id, node }, peers) = (&self.leader, &self.cluster.peers);
        let messages = stream::iter(messages.iter().map(|it| it.to_vec()).collect::<Vec<_>>());
        let mut request = peers.request(
            *id,
            node,
            Some(self.call.to_forwarded(&self.cluster, answered)),
            messages,
        );
        self.call.timeout.inspect(|left| request.set_timeout(*left));
        let untaken = || Failure::Untaken { answered: None };
        let mut grpc = Grpc::new(peers.channel(&node.address, Lane::Calls).map_err(|_| untaken())?);
        self.patiently(async { Ok(grpc.ready().await) })
            .await
            .map_err(|_| untaken())?
            .map_err(|_| untaken())?;
        Ok(self.patiently(grpc.streaming(request, path, Raw)).await?.into_inner())
    }

    pub async fn next(&self, replies: &mut Streaming<Bytes>) -> Result<Option<Vec<u8>>, Failure> {
        Ok(self.patiently(replies.message()).await?.map(Vec::from))
    }

    /// Can be tried again until the first reply is there.
    pub async fn single(self, path: PathAndQuery, request: Bytes) -> Result<Replies, Failure> {
        let mut replies = self.start(path, &[request], 0).await?;
        let Some(first) = self.next(&mut replies).await? else { return Err(self.lost()) };
        let rest = stream::try_unfold((self, replies), async |(relay, mut replies)| {
            match relay.next(&mut replies).await {
                Ok(reply) => Ok(reply.map(|reply| (reply, (relay, replies)))),
                Err(Failure::Final(status)) => Err(status),
                Err(Failure::Untaken { .. }) => Err(relay.cluster.no_leader().into()),
            }
        });
        Ok(single(first).chain(rest).boxed())
    }

    /// A leader that is frozen or cut off gives no error.
    async fn patiently<T>(
        &self,
        step: impl Future<Output = Result<T, Status>>,
    ) -> Result<T, Failure> {
        let stopped = async {
            self.call.executor.stopping.cancelled().await;
            sleep(self.cluster.patience()).await;
        };
        tokio::select! {
            biased;
            result = step => result.map_err(|status| self.judge(&status)),
            () = self.cluster.given_up_on(&self.leader) => Err(self.lost()),
            () = stopped => Err(self.lost()),
        }
    }

    fn judge(&self, status: &Status) -> Failure {
        let error = v1::Error::from(status);
        let mut causes = iter::successors(status.source(), |cause| (*cause).source());
        match error.reason().parse() {
            Ok(Reason::NoLeader | Reason::ShuttingDown) => {
                let answered = status.metadata().get(ANSWERED_TRAILER);
                Failure::Untaken {
                    answered: answered.and_then(|it| it.to_str().ok()?.parse().ok()),
                }
            }
            _ if error.reason.is_some() => Failure::Final(error.into()),
            _ if causes.any(|cause| cause.is::<ConnectError>()) => {
                Failure::Untaken { answered: None }
            }
            _ if status.code() == Code::DeadlineExceeded || is_timeout(status) => {
                Failure::Final(deadline_passed())
            }
            _ => self.lost(),
        }
    }

    fn lost(&self) -> Failure {
        match self.writes {
            true => Failure::Final(self.call.fail(Error::leader_lost())),
            false => Failure::Untaken { answered: None },
        }
    }
}

/// tonic's own timers report a deadline as CANCELLED.
fn is_timeout(status: &Status) -> bool {
    status.code() == Code::Cancelled && status.message() == tonic::TimeoutExpired(()).to_string()
}
