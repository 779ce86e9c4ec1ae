//! Replies on their way to the commands that they answer.

use std::collections::VecDeque;

use zset_proto::{Response, v1::Reply};

use crate::Error;

/// Replies in order. Past the last of them, every command gets `failure`.
#[derive(Debug, Default)]
pub struct Received {
    pub(super) replies: VecDeque<Reply>,
    pub(super) failure: Option<Error>,
}

impl Received {
    pub(super) fn next_reply(&mut self) -> Result<Reply, Error> {
        match self.replies.pop_front() {
            Some(reply) => Error::check(reply),
            None => Err(self.failure.clone().unwrap_or_else(Error::bad_reply)),
        }
    }

    /// The next response, and whether another continues it.
    pub(super) fn next_response<R: Response>(&mut self) -> Result<(R, bool), Error> {
        let reply = self.next_reply()?;
        let more = reply.more();
        Ok((R::from_reply(reply).ok_or_else(Error::bad_reply)?, more))
    }
}
