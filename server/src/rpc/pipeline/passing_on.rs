//! A pipeline in a cluster. Each gathering of requests finds the leader anew, so the stream outlasts
//! a change of leader unless that catches a write on its way.

use std::{collections::VecDeque, sync::Arc};

use hyper::http::uri::PathAndQuery;
use prost::bytes::Bytes;
use tonic::Status;
use zset_proto::v1::{Command, PipelineRequest};

use super::{Pipeline, Ran};
use crate::{
    cluster::Cluster,
    error::{Error, Result},
    rpc::{
        decode::{Shape, merge},
        forwarding::{Failure, Relay, Tries},
        reading::Consistency,
        router::PIPELINE_PATH,
    },
    store,
};

impl Pipeline {
    /// Runs what it can here, and leaves the rest to the leader.
    pub(super) async fn run_anywhere(
        &mut self,
        cluster: &Arc<Cluster>,
        pending: VecDeque<Command>,
        messages: &[Bytes],
    ) -> Result<(), Status> {
        let writes =
            pending.iter().filter_map(|command| command.kind.as_ref()).any(store::is_write);
        if writes {
            // Each command must see the ones before it.
            self.call.consistency = Consistency::Linearizable;
        }
        let (mut tries, mut decoded) = (Tries::new(cluster), Some(pending));
        self.answered = 0;
        loop {
            if !writes || cluster.is_leading() {
                let pending = decoded.take().map_or_else(|| self.unanswered(messages), Ok)?;
                if let Ran::All = self.run_here(pending).await? {
                    return Ok(());
                }
            }
            decoded = None;
            let leader = cluster.leader().await.map_err(|error| self.call.give_up(error))?;
            if !cluster.is_me(&leader) {
                let relay =
                    Relay { call: self.call.clone(), cluster: Arc::clone(cluster), leader, writes };
                if self.pass_on(&relay, messages).await? {
                    return Ok(());
                }
            }
            tries.pause().await.map_err(|error| self.call.give_up(error))?;
        }
    }

    /// Tells whether all is answered now. If not, the rest may be tried again.
    async fn pass_on(&mut self, relay: &Relay, messages: &[Bytes]) -> Result<bool, Status> {
        let mut has_begun = false;
        let relayed = async {
            let mut replies = relay
                .start(PathAndQuery::from_static(PIPELINE_PATH), messages, self.answered)
                .await?;
            has_begun = true;
            while let Some(message) = relay.next(&mut replies).await? {
                self.outbox.send(message).await.map_err(|error| Failure::Final(error.into()))?;
            }
            Ok(())
        };
        match relayed.await {
            Ok(()) => return Ok(true),
            Err(Failure::Untaken { answered: Some(answered) }) => self.answered = answered,
            Err(Failure::Untaken { .. }) if !has_begun => {}
            // It is not known how far the leader got.
            Err(Failure::Untaken { .. }) if relay.writes => {
                return Err(self.call.give_up(Error::leader_lost()));
            }
            Err(Failure::Untaken { .. }) => {
                return Err(self.call.give_up(relay.cluster.no_leader()));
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
