//! What a command gives back: a reply, or a stream of chunks that needs no lock to be read.

mod chunk;
mod cursor;
mod listing;

use zset_proto::v1::Reply;

pub(crate) use self::{
    chunk::Chunk,
    cursor::{Cursor, Packed, Ranking, Step, Walk},
    listing::{Format, list},
};
use crate::{error::Result, work};

pub(crate) enum Output {
    Reply(Reply),
    /// A streamed reply that is one chunk.
    Chunk(Chunk),
    Stream(Box<dyn Chunks>),
}

pub(crate) trait Chunks: Send {
    /// Works for a short while, and gives the next chunk if that filled `bytes` or was the end.
    /// It is not called again after an error, or a chunk without `more`.
    fn step(&mut self, bytes: usize) -> Result<Option<Chunk>>;

    /// If the next step is long after all, about how much memory it takes.
    fn long_step_bytes(&self) -> Option<usize> {
        None
    }
}

impl<T: Into<Reply>> From<T> for Output {
    fn from(response: T) -> Self {
        Self::Reply(response.into())
    }
}

impl Output {
    /// Does `work` on about `members` members: now if that is quick, else when the reply is read.
    pub fn computed(
        members: usize,
        bytes: usize,
        work: impl FnOnce() -> Result<Self> + Send + 'static,
    ) -> Result<Self> {
        if members <= work::LONG_MEMBERS {
            return work();
        }
        Ok(Self::Stream(Box::new(Later { bytes, work: Some(work), stream: None })))
    }

    /// The first chunk of up to about `bytes`: the whole reply, unless it sets `more`.
    pub fn first_chunk(self, bytes: usize) -> Result<Chunk> {
        let mut chunks = match self {
            Self::Reply(reply) => return Ok(reply.into()),
            Self::Chunk(chunk) => return Ok(chunk),
            Self::Stream(chunks) => chunks,
        };
        let mut step = || chunks.step(bytes).transpose();
        step().unwrap_or_else(|| {
            work::sized(usize::MAX, || {
                loop {
                    if let Some(chunk) = step() {
                        break chunk;
                    }
                }
            })
        })
    }

    /// [`Self::first_chunk`], as a message.
    pub fn into_reply(self, bytes: usize) -> Result<Reply> {
        match self {
            Self::Reply(reply) => Ok(reply),
            streamed => streamed.first_chunk(bytes).map(|chunk| chunk.to_reply()),
        }
    }
}

struct Later<F> {
    bytes: usize,
    work: Option<F>,
    stream: Option<Box<dyn Chunks>>,
}

impl<F: FnOnce() -> Result<Output> + Send> Chunks for Later<F> {
    fn step(&mut self, bytes: usize) -> Result<Option<Chunk>> {
        if let Some(work) = self.work.take() {
            match work::sized(usize::MAX, work)? {
                Output::Stream(stream) => self.stream = Some(stream),
                whole => return whole.first_chunk(bytes).map(Some),
            }
        }
        self.stream.as_mut().expect("not called after the last chunk").step(bytes)
    }

    fn long_step_bytes(&self) -> Option<usize> {
        self.work.as_ref().map(|_| self.bytes)
    }
}
