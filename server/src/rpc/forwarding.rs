//! Any node answers any call. What only the leader can do is forwarded to it as it came, with the
//! caller's rights and deadline. A call is tried again only while nothing can have been applied.

use std::{sync::Arc, time::Duration};

use hyper::http::uri::PathAndQuery;
use prost::bytes::Bytes;
use tokio::time::{Instant, sleep};
use tonic::Status;
use zset_proto::Reason;

use super::{
    call::Call,
    methods::{Method, Place},
    outbox::Replies,
    relay::{Failure, Relay},
};
use crate::{cluster::Cluster, error::Error};

const RETRY_PAUSE: Duration = Duration::from_millis(10);

impl Call {
    pub(super) async fn answer_anywhere(
        &self,
        cluster: &Arc<Cluster>,
        method: Method,
        path: PathAndQuery,
        request: Bytes,
    ) -> Result<Replies, Status> {
        let place = method.place();
        let mut tries = Tries::new(self.clone(), cluster, place == Place::Leader);
        loop {
            if tries.may_run_here() {
                match method.answer(tries.call(), request.clone()).await {
                    Err(error) if error.is(Reason::NoLeader) => {}
                    answer => return Ok(answer?),
                }
            }
            if let Some(relay) = tries.relay().await?.filter(|_| place != Place::Here) {
                match relay.single(path.clone(), request.clone()).await {
                    Err(Failure::Untaken { .. }) => {}
                    Err(Failure::Final(status)) => return Err(status),
                    Ok(replies) => return Ok(replies),
                }
            }
            tries.pause().await?;
        }
    }

    /// Counts the error with which the call ends.
    pub(super) fn fail(&self, error: Error) -> Status {
        self.executor.metrics.refused("", error).into()
    }
}

/// The tries at one call: here, at the leader, and after a pause again.
pub(super) struct Tries<'a> {
    call: Call,
    cluster: &'a Arc<Cluster>,
    writes: bool,
    started: Instant,
    /// When the failures began, and the last of them.
    failing: Option<(Instant, Instant)>,
}

impl<'a> Tries<'a> {
    pub fn new(call: Call, cluster: &'a Arc<Cluster>, writes: bool) -> Self {
        Self { call, cluster, writes, started: Instant::now(), failing: None }
    }

    pub fn may_run_here(&self) -> bool {
        !self.writes || self.cluster.is_leading()
    }

    /// Waits for a leader. `None` if that is this node.
    pub async fn relay(&self) -> Result<Option<Relay>, Status> {
        let leader = self.call.executor.stopping.run_until_cancelled(self.cluster.leader()).await;
        let leader =
            leader.unwrap_or(Err(Error::shutting_down())).map_err(|it| self.call.fail(it))?;
        let (call, cluster) = (self.call(), Arc::clone(self.cluster));
        Ok((!cluster.is_me(&leader)).then_some(Relay {
            call,
            cluster,
            leader,
            writes: self.writes,
        }))
    }

    /// Fails once there has long seemed to be a leader, without its taking the call.
    pub async fn pause(&mut self) -> Result<(), Status> {
        let (now, patience) = (Instant::now(), self.cluster.patience());
        // A try that lasted, as a wait for members does, starts afresh.
        let since = self.failing.filter(|(_, last)| now - *last < patience).map_or(now, |it| it.0);
        self.failing = Some((since, now));
        if now - since > patience {
            return Err(self.call.fail(self.cluster.no_leader()));
        }
        sleep(RETRY_PAUSE).await;
        Ok(())
    }

    fn call(&self) -> Call {
        self.call.later(self.started.elapsed())
    }
}
