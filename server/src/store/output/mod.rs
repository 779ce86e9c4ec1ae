//! What a command gives back: a reply, or a stream of chunks that needs no lock to be read.

mod cursor;
mod listing;

use zset_proto::v1::Reply;

pub(crate) use self::{
    cursor::{Cursor, Packed, Step, Walk},
    listing::{Format, entries, list, members},
};
use crate::work;

pub(crate) enum Output {
    Reply(Reply),
    Stream(Box<dyn Chunks>),
}

pub(crate) trait Chunks: Send {
    /// Works for a short while, and gives the next chunk if that filled `bytes` or was the end.
    /// It is not called again after a chunk without `more`.
    fn step(&mut self, bytes: usize) -> Option<Reply>;
}

impl<T: Into<Reply>> From<T> for Output {
    fn from(response: T) -> Self {
        Self::Reply(response.into())
    }
}

impl Output {
    /// Puts off work on about `members` members until the reply is read.
    pub fn later(members: usize, work: impl FnOnce() -> Self + Send + 'static) -> Self {
        Self::Stream(Box::new(Later { members, work: Some(work), stream: None }))
    }

    /// The first chunk of up to about `bytes`: the whole reply, unless it sets `more`.
    pub fn first_chunk(self, bytes: usize) -> Reply {
        match self {
            Self::Reply(reply) => reply,
            Self::Stream(mut chunks) => chunks.step(bytes).unwrap_or_else(|| {
                work::sized(usize::MAX, || {
                    loop {
                        if let Some(reply) = chunks.step(bytes) {
                            break reply;
                        }
                    }
                })
            }),
        }
    }
}

struct Later<F> {
    members: usize,
    work: Option<F>,
    stream: Option<Box<dyn Chunks>>,
}

impl<F: FnOnce() -> Output + Send> Chunks for Later<F> {
    fn step(&mut self, bytes: usize) -> Option<Reply> {
        match self.work.take().map(|work| work::sized(self.members, work)) {
            Some(Output::Reply(reply)) => return Some(reply),
            Some(Output::Stream(stream)) => self.stream = Some(stream),
            None => {}
        }
        self.stream.as_mut()?.step(bytes)
    }
}
