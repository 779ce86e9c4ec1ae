//! Many commands over one stream.

use std::collections::VecDeque;

use futures_util::FutureExt;
use prost::Message;
use tonic::{Status, Streaming};
use zset_proto::v1::{PipelineRequest, PipelineResponse, Reply};

use super::{
    executor::{Executor, MAX_COMMANDS_A_BATCH},
    outbox::{Outbox, next_chunk},
};
use crate::{error::Error, limits::CHUNK_BYTES, store::output::Output};

/// Reads no further while its replies are not taken, which is the back-pressure.
pub(super) async fn run(
    executor: Executor,
    mut requests: Streaming<PipelineRequest>,
    outbox: Outbox<PipelineResponse>,
) -> Result<(), Status> {
    let mut replies = Replies { outbox, unsent: Vec::new(), bytes: 0 };
    let mut pending = VecDeque::new();
    loop {
        let mut next = tokio::select! {
            biased;
            () = replies.outbox.shutting_down() => return Err(Error::shutting_down().into()),
            next = requests.message() => next,
        };
        // Requests that have arrived meanwhile join the batch, and so share its sync.
        let ending = loop {
            match next {
                Ok(Some(request)) if pending.is_empty() => pending = request.commands.into(),
                Ok(Some(request)) => pending.extend(request.commands),
                ending => break Some(ending.map(drop)),
            }
            let has_room = pending.len() < MAX_COMMANDS_A_BATCH;
            match has_room.then(|| requests.message().now_or_never()).flatten() {
                Some(arrived) => next = arrived,
                None => break None,
            }
        };
        while !pending.is_empty() {
            let results = executor.run_some(&mut pending).await?;
            replies.unsent.reserve(results.len());
            for result in results {
                match result.unwrap_or_else(Output::from) {
                    Output::Reply(reply) => replies.push(reply).await?,
                    Output::Stream(mut chunks) => {
                        // The replies so far should not wait for long work.
                        replies.flush().await?;
                        let mut more = true;
                        while more {
                            let chunk = next_chunk(&mut *chunks).await.unwrap_or_else(Reply::from);
                            more = chunk.more();
                            replies.push(chunk).await?;
                        }
                    }
                }
            }
            replies.flush().await?;
        }
        if let Some(ending) = ending {
            return ending;
        }
    }
}

/// Cuts replies into messages by size.
struct Replies {
    outbox: Outbox<PipelineResponse>,
    unsent: Vec<Reply>,
    bytes: usize,
}

impl Replies {
    async fn push(&mut self, reply: Reply) -> Result<(), Status> {
        let bytes = reply.encoded_len();
        if self.bytes + bytes > CHUNK_BYTES {
            self.flush().await?;
        }
        self.bytes += bytes;
        self.unsent.push(reply);
        Ok(())
    }

    async fn flush(&mut self) -> Result<(), Status> {
        if self.unsent.is_empty() {
            return Ok(());
        }
        self.bytes = 0;
        self.outbox.send(PipelineResponse { replies: std::mem::take(&mut self.unsent) }).await
    }
}
