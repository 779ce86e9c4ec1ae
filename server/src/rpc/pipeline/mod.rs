//! Many commands over one stream.

mod forwarding;
mod packing;

use std::{collections::VecDeque, sync::Arc};

use futures_util::FutureExt;
use prost::bytes::Bytes;
use tonic::{Status, Streaming};
use zset_proto::{
    Reason,
    v1::{Command, PipelineRequest},
};

use super::{
    call::Call,
    decode::{Shape, merge},
    executor::MAX_COMMANDS_A_BATCH,
    outbox::{Outbox, Replies},
    relay::ANSWERED_TRAILER,
};
use crate::{
    error::{Error, Result},
    store::output::Output,
};

/// Requests that have arrived join a batch, and so share its sync, up to this size.
const GATHERED_BYTES: usize = 1 << 20;
const USUAL_COMMAND_BYTES: usize = 24;

pub(super) fn start(call: Call, requests: Streaming<Bytes>) -> Result<Replies, Status> {
    let executor = Arc::clone(&call.executor);
    executor.metrics.called("Pipeline");
    let refused = |error| executor.metrics.refused("Pipeline", error);
    if !call.idempotency_key.is_empty() {
        let message =
            "a pipeline takes no header `idempotency-key`: set `idempotency_key` in each Command";
        return Err(refused(Error::new(Reason::NotAllowedHere, message)).into());
    }
    let slot = executor.capacity.streams.take().map_err(refused)?;
    // The deadline covers only the start of a stream.
    let call = Call { timeout: None, ..call };
    Ok(executor.stream(slot, |outbox| {
        Pipeline { call, outbox, unsent: Vec::new(), answered: 0 }.run(requests)
    }))
}

struct Pipeline {
    call: Call,
    outbox: Outbox,
    /// The next `PipelineResponse`.
    unsent: Vec<u8>,
    /// How many of the gathered commands, or of all if another node has forwarded them.
    answered: usize,
}

/// Requests that run together.
#[derive(Default)]
struct Gathered {
    request: PipelineRequest,
    /// As they came, if they may have to be forwarded.
    messages: Vec<Bytes>,
    /// How the stream of requests ended, if it has.
    ending: Option<Result<(), Status>>,
}

enum Ran {
    All,
    /// The commands that are not answered were not applied.
    UntilNoLeader(Error),
}

impl Pipeline {
    /// Reads no further while its replies are not taken, which is the back-pressure.
    async fn run(mut self, mut requests: Streaming<Bytes>) -> Result<(), Status> {
        let (cluster, mut to_skip) = (
            self.call.forwardable_in().cloned(),
            self.call.forwarder.as_ref().map_or(0, |it| it.answered),
        );
        self.answered = to_skip;
        loop {
            let first = tokio::select! {
                biased;
                () = self.call.executor.stopping.cancelled() => return Err(self.untaken(Error::shutting_down())),
                first = requests.message() => first,
            };
            let Gathered { request, messages, ending } = self.gather(first, &mut requests);
            let mut pending = VecDeque::from(request.commands);
            to_skip -= pending.drain(..to_skip.min(pending.len())).len();
            match &cluster {
                Some(cluster) => Box::pin(self.run_anywhere(cluster, pending, &messages)).await?,
                None => match self.run_here(pending).await? {
                    Ran::All => {}
                    Ran::UntilNoLeader(error) => return Err(self.untaken(error)),
                },
            }
            if let Some(ending) = ending {
                return ending;
            }
        }
    }

    async fn run_here(&mut self, mut pending: VecDeque<Command>) -> Result<Ran> {
        while !pending.is_empty() {
            let Call { executor, grant, consistency, .. } = &self.call;
            let results = match executor.run_some(grant, *consistency, &mut pending).await {
                Err(error) if error.is(Reason::NoLeader) => return Ok(Ran::UntilNoLeader(error)),
                results => results?,
            };
            self.answered += results.len();
            for result in results {
                match result.unwrap_or_else(Output::from) {
                    Output::Reply(reply) if self.push_reply(&reply) => {}
                    output => self.push_large(output).await?,
                }
            }
            self.flush().await?;
        }
        Ok(Ran::All)
    }

    /// Ends the stream between two batches, so that the node which forwarded it can go on from there.
    fn untaken(&self, error: Error) -> Status {
        let mut status = Status::from(error);
        if self.call.forwarder.is_some() {
            status.metadata_mut().insert(ANSWERED_TRAILER, self.answered.into());
        }
        status
    }

    fn gather(
        &self,
        mut next: Result<Option<Bytes>, Status>,
        requests: &mut Streaming<Bytes>,
    ) -> Gathered {
        let (executor, mut gathered, mut bytes) = (&self.call.executor, Gathered::default(), 0);
        loop {
            let Ok(Some(message)) = next else {
                return Gathered { ending: Some(next.map(drop)), ..gathered };
            };
            let request = &mut gathered.request;
            let before = request.commands.len();
            request
                .commands
                .reserve((message.len() / USUAL_COMMAND_BYTES).min(MAX_COMMANDS_A_BATCH));
            if let Err(error) = merge(request, &message, Shape::Pipeline, &executor.capacity.memory)
            {
                request.commands.truncate(before);
                let ending = Some(Err(executor.metrics.refused("Pipeline", error).into()));
                return Gathered { ending, ..gathered };
            }
            bytes += message.len() + 1;
            let is_full = request.commands.len() >= MAX_COMMANDS_A_BATCH || bytes >= GATHERED_BYTES;
            gathered.messages.extend(self.call.forwardable_in().map(|_| message));
            match (!is_full).then(|| requests.message().now_or_never()).flatten() {
                Some(arrived) => next = arrived,
                None => return gathered,
            }
        }
    }
}
