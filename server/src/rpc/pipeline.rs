//! Many commands over one stream.

use std::collections::VecDeque;

use futures_util::FutureExt;
use prost::{
    Message,
    bytes::Bytes,
    encoding::{WireType, encode_key, encode_varint},
};
use tonic::{Status, Streaming};
use zset_proto::v1::{PipelineRequest, Reply};

use super::{
    decode::{Shape, merge},
    executor::MAX_COMMANDS_A_BATCH,
    methods::Call,
    outbox::{Outbox, Replies},
};
use crate::{
    error::{Error, Result},
    limits::CHUNK_BYTES,
    store::output::{Chunk, Output},
};

/// `PipelineResponse.replies`.
const REPLIES_FIELD: u32 = 1;
/// Requests that have arrived join a batch, and so share its sync, up to this size.
const GATHERED_BYTES: usize = 1 << 20;
const USUAL_COMMAND_BYTES: usize = 24;

pub(super) fn start(call: Call, requests: Streaming<Bytes>) -> Result<Replies, Status> {
    let executor = std::sync::Arc::clone(&call.executor);
    executor.metrics.called("Pipeline");
    let slot = executor
        .capacity
        .streams
        .take()
        .map_err(|error| executor.metrics.refused("Pipeline", error))?;
    Ok(executor.stream(slot, |outbox| Pipeline { call, outbox, unsent: Vec::new() }.run(requests)))
}

struct Pipeline {
    call: Call,
    outbox: Outbox,
    /// The next `PipelineResponse`.
    unsent: Vec<u8>,
}

impl Pipeline {
    /// Reads no further while its replies are not taken, which is the back-pressure.
    async fn run(mut self, mut requests: Streaming<Bytes>) -> Result<(), Status> {
        loop {
            let first = tokio::select! {
                biased;
                () = self.call.executor.stopping.cancelled() => return Err(Error::shutting_down().into()),
                first = requests.message() => first,
            };
            let mut gathered = PipelineRequest::default();
            let ending = self.gather(first, &mut requests, &mut gathered);
            let mut pending = VecDeque::from(gathered.commands);
            while !pending.is_empty() {
                for result in self.call.executor.run_some(&self.call.grant, &mut pending).await? {
                    match result.unwrap_or_else(Output::from) {
                        Output::Reply(reply) if self.push_reply(&reply) => {}
                        output => self.push_large(output).await?,
                    }
                }
                self.flush().await?;
            }
            if let Some(ending) = ending {
                return ending;
            }
        }
    }

    /// Returns how the stream of requests ended, if it has.
    fn gather(
        &self,
        mut next: Result<Option<Bytes>, Status>,
        requests: &mut Streaming<Bytes>,
        gathered: &mut PipelineRequest,
    ) -> Option<Result<(), Status>> {
        let (executor, mut bytes) = (&self.call.executor, 0);
        loop {
            let Ok(Some(message)) = next else { return Some(next.map(drop)) };
            let before = gathered.commands.len();
            gathered
                .commands
                .reserve((message.len() / USUAL_COMMAND_BYTES).min(MAX_COMMANDS_A_BATCH));
            if let Err(error) =
                merge(gathered, &message, Shape::Pipeline, &executor.capacity.memory)
            {
                gathered.commands.truncate(before);
                return Some(Err(executor.metrics.refused("Pipeline", error).into()));
            }
            bytes += message.len() + 1;
            if gathered.commands.len() >= MAX_COMMANDS_A_BATCH || bytes >= GATHERED_BYTES {
                return None;
            }
            next = requests.message().now_or_never()?;
        }
    }

    /// Adds a reply if the message has room for it.
    #[inline]
    fn push_reply(&mut self, reply: &Reply) -> bool {
        let len = reply.encoded_len();
        let fits = self.unsent.len() + len <= CHUNK_BYTES;
        if fits {
            self.begin_reply(len);
            reply.encode_raw(&mut self.unsent);
        }
        fits
    }

    async fn push_large(&mut self, output: Output) -> Result<()> {
        let Output::Stream(mut chunks) = output else {
            return self.push_chunk(output.first_chunk(usize::MAX)?).await;
        };
        loop {
            // The replies so far should not wait for long work.
            self.flush().await?;
            self.outbox.wait_for_room().await?;
            let chunk = self.call.executor.next_chunk(&mut *chunks).await;
            let chunk = chunk.unwrap_or_else(|error| Reply::from(error).into());
            let more = chunk.more;
            self.push_chunk(chunk).await?;
            if !more {
                return Ok(());
            }
        }
    }

    async fn push_chunk(&mut self, chunk: Chunk) -> Result<()> {
        if self.unsent.len() + chunk.reply_len() > CHUNK_BYTES {
            self.flush().await?;
        }
        self.begin_reply(chunk.reply_len());
        chunk.encode_as_reply(&mut self.unsent);
        Ok(())
    }

    #[inline]
    fn begin_reply(&mut self, len: usize) {
        const FIRST_BYTES: usize = 2048;
        self.unsent.reserve((len + 8).max(FIRST_BYTES.saturating_sub(self.unsent.len())));
        encode_key(REPLIES_FIELD, WireType::LengthDelimited, &mut self.unsent);
        encode_varint(len as u64, &mut self.unsent);
    }

    async fn flush(&mut self) -> Result<()> {
        if self.unsent.is_empty() {
            return Ok(());
        }
        self.outbox.send(std::mem::take(&mut self.unsent)).await
    }
}
