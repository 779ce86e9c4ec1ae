//! A pipeline in a cluster. Each gathering of requests finds the leader anew, so the stream outlasts
//! a change of leader unless that catches a write on its way.

use std::{collections::VecDeque, sync::Arc};

use hyper::http::uri::PathAndQuery;
use prost::bytes::Bytes;
use tonic::Status;
use zset_proto::v1::{Command, PipelineRequest, command::Kind};

use super::{Pipeline, Ran};
use crate::{
    cluster::Cluster,
    error::{Error, Result},
    rpc::{
        decode::{Shape, merge},
        forwarding::Tries,
        reading::Consistency,
        relay::{Failure, Relay},
        router::PIPELINE_PATH,
    },
};

impl Pipeline {
    /// Runs what it can here, and leaves the rest to the leader.
    pub(super) async fn run_anywhere(
        &mut self,
        cluster: &Arc<Cluster>,
        pending: VecDeque<Command>,
        messages: &[Bytes],
    ) -> Result<(), Status> {
        let writes = pending.iter().filter_map(|command| command.kind.as_ref()).any(Kind::is_write);
        if writes {
            // Each command must see the ones before it.
            self.call.consistency = Consistency::Linearizable;
        }
        let (mut tries, mut decoded) =
            (Tries::new(self.call.clone(), cluster, writes), Some(pending));
        self.answered = 0;
        loop {
            let pending = decoded.take();
            if tries.may_run_here() {
                let pending = pending.map_or_else(|| self.unanswered(messages), Ok)?;
                if let Ran::All = self.run_here(pending).await? {
                    return Ok(());
                }
            }
            if let Some(relay) = tries.relay().await?
                && self.forward(&relay, messages).await?
            {
                return Ok(());
            }
            tries.pause().await?;
        }
    }

    /// Tells whether all is answered now. If not, the rest may be tried again.
    async fn forward(&mut self, relay: &Relay, messages: &[Bytes]) -> Result<bool, Status> {
        let mut has_begun = false;
        let relayed = async {
            let path = PathAndQuery::from_static(PIPELINE_PATH);
            let mut replies = relay.start(path, messages, self.answered).await?;
            // From here on a write may be applied without its reply.
            has_begun = relay.writes;
            while let Some(message) = relay.next(&mut replies).await? {
                has_begun = true;
                self.outbox.send(message).await.map_err(|error| Failure::Final(error.into()))?;
            }
            Ok(())
        };
        match relayed.await {
            Ok(()) => return Ok(true),
            Err(Failure::Untaken { answered: Some(answered) }) => self.answered = answered,
            Err(Failure::Untaken { .. }) if !has_begun => {}
            // It is not known how far the leader got.
            Err(Failure::Untaken { .. }) => {
                return Err(self.call.fail(if relay.writes {
                    Error::leader_lost()
                } else {
                    relay.cluster.no_leader()
                }));
            }
            Err(Failure::Final(status)) => return Err(status),
        }
        Ok(false)
    }

    fn unanswered(&self, messages: &[Bytes]) -> Result<VecDeque<Command>> {
        let (mut request, memory) =
            (PipelineRequest::default(), &self.call.executor.capacity.memory);
        messages.iter().try_for_each(|it| merge(&mut request, it, Shape::Pipeline, memory))?;
        Ok(request.commands.into_iter().skip(self.answered).collect())
    }
}
