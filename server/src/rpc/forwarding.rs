//! Any node answers any call. What only the leader can do is passed on to it as it came, with the
//! caller's rights and deadline.
//!
//! A call is tried again only after NO_LEADER, which always means that nothing was applied. A call
//! that has been passed on is never passed further.

use std::{error::Error as _, iter, sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use hyper::http::uri::PathAndQuery;
use prost::bytes::Bytes;
use tokio::time::{Instant, sleep};
use tonic::{Code, ConnectError, Status, Streaming, client::Grpc};
use zset_proto::{Reason, v1};

use super::{
    call::Call,
    codec::Raw,
    methods::{Method, Place},
    outbox::{Replies, single},
    router::deadline_passed,
};
use crate::{
    cluster::{Cluster, Lane, Leader},
    error::Error,
};

const RETRY_PAUSE: Duration = Duration::from_millis(10);
/// With NO_LEADER on a pipeline that was passed on: how many of its commands are answered.
pub(super) const ANSWERED_TRAILER: &str = "zset-answered";

impl Call {
    /// The cluster, if this call may be passed on within it.
    pub(super) fn home(&self) -> Option<&Arc<Cluster>> {
        self.executor.cluster.as_ref().filter(|_| self.passed_on.is_none())
    }

    pub(super) async fn answer_anywhere(
        &self,
        cluster: &Arc<Cluster>,
        method: Method,
        path: PathAndQuery,
        request: Bytes,
    ) -> Result<Replies, Status> {
        let (started, mut tries, place) = (Instant::now(), Tries::new(cluster), method.place());
        loop {
            if place != Place::Leader || cluster.is_leading() {
                match method.answer(self.later(started.elapsed()), request.clone()).await {
                    Err(error) if error.is(Reason::NoLeader) => {}
                    answer => return Ok(answer?),
                }
            }
            let leader = cluster.leader().await.map_err(|error| self.give_up(error))?;
            if place != Place::Here && !cluster.is_me(&leader) {
                let (call, writes) = (self.later(started.elapsed()), place == Place::Leader);
                let relay = Relay { call, cluster: Arc::clone(cluster), leader, writes };
                match relay.single(path.clone(), request.clone()).await {
                    Err(Failure::Untaken { .. }) => {}
                    Err(Failure::Final(status)) => return Err(status),
                    Ok(replies) => return Ok(replies),
                }
            }
            tries.pause().await.map_err(|error| self.give_up(error))?;
        }
    }

    pub(super) fn give_up(&self, error: Error) -> Status {
        self.executor.metrics.refused("", error).into()
    }
}

/// Bounds the tries at a call while there seems to be a leader, but none takes it.
pub(super) struct Tries<'a> {
    cluster: &'a Cluster,
    /// When the failures began, and the last of them.
    failing: Option<(Instant, Instant)>,
}

impl<'a> Tries<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, failing: None }
    }

    pub async fn pause(&mut self) -> Result<(), Error> {
        let (now, patience) = (Instant::now(), self.cluster.patience());
        // A try that lasted, as a wait for members does, starts afresh.
        let since = self.failing.filter(|(_, last)| now - *last < patience).map_or(now, |it| it.0);
        self.failing = Some((since, now));
        if now - since > patience {
            return Err(self.cluster.no_leader());
        }
        sleep(RETRY_PAUSE).await;
        Ok(())
    }
}

pub(super) enum Failure {
    /// Nothing was applied, but for the commands of a pipeline that are answered by now.
    Untaken {
        answered: Option<usize>,
    },
    Final(Status),
}

/// One try at the leader.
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
        let mut request =
            peers.request(*id, node, Some(self.call.to_forwarded(answered)), messages);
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
    async fn single(self, path: PathAndQuery, request: Bytes) -> Result<Replies, Failure> {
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
            true => Failure::Final(self.call.give_up(Error::leader_lost())),
            false => Failure::Untaken { answered: None },
        }
    }
}

/// tonic's own timers report a deadline as CANCELLED.
fn is_timeout(status: &Status) -> bool {
    status.code() == Code::Cancelled && status.message() == tonic::TimeoutExpired(()).to_string()
}
