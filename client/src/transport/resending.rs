//! A pipeline that goes on over a new call, with the commands that the last left unanswered.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll, ready},
};

use futures_util::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use tokio::time::Instant;
use zset_proto::v1::{Command, PipelineRequest, Reply};

use super::{
    Connection, Keys, Outbox,
    tries::{Repeat, Tries},
};
use crate::Error;

type Replies = BoxStream<'static, Result<Vec<Reply>, Error>>;

/// Shared with the request stream of each call, which the transport polls.
struct Source {
    requests: BoxStream<'static, PipelineRequest>,
    keys: Keys,
    taken: u64,
    /// With the time at which each was first sent.
    unanswered: VecDeque<(Command, Instant)>,
    again: Outbox,
    /// The number of the one call that may send.
    call: u64,
}

impl Source {
    fn poll_next(&mut self, call: u64, context: &mut Context) -> Poll<Option<PipelineRequest>> {
        if call != self.call {
            return Poll::Ready(None);
        } else if let Some(request) = self.again.pop() {
            return Poll::Ready(Some(request));
        }
        let Some(mut request) = ready!(self.requests.poll_next_unpin(context)) else {
            return Poll::Ready(None);
        };
        let now = Instant::now();
        for command in &mut request.commands {
            if writes(command) && command.idempotency_key.is_empty() {
                command.idempotency_key = self.keys.next(Some(self.taken)).unwrap_or_default();
            }
            self.taken += 1;
            self.unanswered.push_back((command.clone(), now));
        }
        Poll::Ready(Some(request))
    }

    /// Shuts out the last call, and tells when its commands may be sent again.
    fn rewind(&mut self) -> Repeat {
        (self.call, self.again) = (self.call + 1, Outbox::default());
        let mut repeat = Repeat::Read;
        for (command, _) in &self.unanswered {
            self.again.push(command.clone());
            if writes(command) && repeat != Repeat::IfNotSent {
                repeat = if command.idempotency_key.is_empty() {
                    Repeat::IfNotSent
                } else {
                    Repeat::Keyed
                };
            }
        }
        repeat
    }
}

fn writes(command: &Command) -> bool {
    command.kind.as_ref().is_some_and(|kind| kind.is_write())
}

fn lock(source: &Mutex<Source>) -> MutexGuard<'_, Source> {
    source.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Resending {
    connection: Connection,
    source: Arc<Mutex<Source>>,
    tries: Tries,
    replies: Option<Replies>,
    /// The rest of a long reply could come from another point in time.
    is_inside_reply: bool,
}

pub(super) fn resending(
    connection: Connection,
    requests: impl Stream<Item = PipelineRequest> + Send + 'static,
    keys: Keys,
    tries: Tries,
) -> Replies {
    let (requests, unanswered, again) =
        (requests.fuse().boxed(), VecDeque::new(), Outbox::default());
    let source =
        Arc::new(Mutex::new(Source { requests, keys, taken: 0, unanswered, again, call: 0 }));
    let pipeline = Resending { connection, source, tries, replies: None, is_inside_reply: false };
    stream::try_unfold(pipeline, |mut it| async {
        Ok(it.next().await?.map(|replies| (replies, it)))
    })
    .boxed()
}

impl Resending {
    async fn next(&mut self) -> Result<Option<Vec<Reply>>, Error> {
        loop {
            match self.receive().await {
                Ok(replies) => return Ok(replies.inspect(|replies| self.note_answered(replies))),
                Err(error) if self.is_inside_reply => return Err(error),
                Err(error) => {
                    self.rewind();
                    self.tries.failed(error).await?;
                }
            }
        }
    }

    async fn receive(&mut self) -> Result<Option<Vec<Reply>>, Error> {
        let replies = match &mut self.replies {
            Some(replies) => replies,
            None => {
                let (source, call) = (Arc::clone(&self.source), lock(&self.source).call);
                let requests =
                    stream::poll_fn(move |context| lock(&source).poll_next(call, context));
                self.replies.insert(
                    self.connection.pipeline_once(requests, self.tries.deadline).await?.boxed(),
                )
            }
        };
        replies.try_next().await
    }

    fn note_answered(&mut self, replies: &[Reply]) {
        let unanswered = &mut lock(&self.source).unanswered;
        unanswered.drain(..replies.iter().filter(|it| !it.more()).count().min(unanswered.len()));
        self.is_inside_reply = replies.last().is_some_and(Reply::more);
        self.tries.note_progress(unanswered.is_empty());
    }

    fn rewind(&mut self) {
        self.replies = None;
        let mut source = lock(&self.source);
        self.tries.repeat = source.rewind();
        self.tries.started = source.unanswered.front().map_or_else(Instant::now, |(_, sent)| *sent);
    }
}
