//! Cuts a pipeline's replies into messages, by bytes.

use prost::{
    Message,
    encoding::{WireType, encode_key, encode_varint},
};
use zset_proto::v1::Reply;

use super::Pipeline;
use crate::{
    error::Result,
    limits::CHUNK_BYTES,
    store::output::{Chunk, Output},
};

/// `PipelineResponse.replies`.
const REPLIES_FIELD: u32 = 1;

impl Pipeline {
    /// Adds a reply if the message has room for it.
    #[inline]
    pub(super) fn push_reply(&mut self, reply: &Reply) -> bool {
        let len = reply.encoded_len();
        let fits = self.unsent.len() + len <= CHUNK_BYTES;
        if fits {
            self.begin_reply(len);
            reply.encode_raw(&mut self.unsent);
        }
        fits
    }

    pub(super) async fn push_large(&mut self, output: Output) -> Result<()> {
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

    pub(super) async fn flush(&mut self) -> Result<()> {
        if self.unsent.is_empty() {
            return Ok(());
        }
        self.outbox.send(std::mem::take(&mut self.unsent)).await
    }
}
