//! What a command gives back: a reply, or a stream of chunks that needs no lock to be read.

mod cursor;
mod listing;

use zset_proto::v1::Reply;

pub(crate) use self::{
    cursor::{Cursor, Packed, Ranking, Step, Walk},
    listing::{Format, entries, list, members},
};
use crate::{error::Result, work};

pub(crate) enum Output {
    Reply(Reply),
    Stream(Box<dyn Chunks>),
}

pub(crate) trait Chunks: Send {
    /// Works for a short while, and gives the next chunk if that filled `bytes` or was the end.
    /// It is not called again after a chunk without `more`.
    fn step(&mut self, bytes: usize) -> Result<Option<Reply>>;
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
        work: impl FnOnce() -> Result<Self> + Send + 'static,
    ) -> Result<Self> {
        if members <= work::LONG_MEMBERS {
            return work();
        }
        Ok(Self::Stream(Box::new(Later { members, work: Some(work), stream: None })))
    }

    /// The first chunk of up to about `bytes`: the whole reply, unless it sets `more`.
    pub fn first_chunk(self, bytes: usize) -> Result<Reply> {
        let mut chunks = match self {
            Self::Reply(reply) => return Ok(reply),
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
}

struct Later<F> {
    members: usize,
    work: Option<F>,
    stream: Option<Box<dyn Chunks>>,
}

impl<F: FnOnce() -> Result<Output> + Send> Chunks for Later<F> {
    fn step(&mut self, bytes: usize) -> Result<Option<Reply>> {
        if let Some(work) = self.work.take() {
            match work::sized(self.members, work)? {
                Output::Reply(reply) => return Ok(Some(reply)),
                Output::Stream(stream) => self.stream = Some(stream),
            }
        }
        self.stream.as_mut().expect("not called after the last chunk").step(bytes)
    }
}
