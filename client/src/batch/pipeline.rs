//! Pipelines with typed replies.
//!
//! The task that reads the replies also builds the requests, a message at a time. So commands may
//! borrow, memory is bounded by HTTP/2's windows, and neither side can wait for the other for ever.

use std::{
    collections::VecDeque,
    fmt,
    iter::Fuse,
    pin::Pin,
    task::{Context, Poll},
};

use futures_channel::mpsc;
use futures_util::{Stream, StreamExt, TryFutureExt, stream::BoxStream};
use zset_proto::v1;

use super::{Batch, Received};
use crate::{Client, Error, transport::Outbox};

/// Many commands in one call.
impl Client {
    /// Runs commands in order in one round trip, and gives each its own result.
    ///
    /// It is not atomic: other callers' commands may run in between, and after one fails the rest
    /// go on. If the pipeline itself fails, each unanswered command gets that error.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// let (added, top) = client
    ///     .pipeline((client.zadd("board", [("ada", 30.0)]), client.zrevrange("board", 0..10)))
    ///     .await;
    /// assert_eq!(added?, 1);
    /// assert_eq!(top?, [("ada", 30.0)]);
    /// # });
    /// ```
    #[must_use = "each command's result may be an error"]
    pub async fn pipeline<B: Batch>(&self, commands: B) -> B::Results {
        let mut pipelined = self.pipeline_stream([commands]);
        let results = pipelined.next().await.expect("every batch that is taken gets results");
        // Reading to the end closes the call in good order instead of cancelling it.
        pipelined.next().await;
        results
    }

    /// [`pipeline`](Self::pipeline) for any number of commands, in bounded memory.
    ///
    /// Reading the stream sends them, well ahead of their results, so read it to its end. If the
    /// pipeline fails, the items already taken from `commands` get the error and the stream ends.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// let adds = (0..10_000).map(|n| client.zadd("board", [(format!("player{n}"), n)]));
    /// let mut results = client.pipeline_stream(adds);
    /// while let Some(added) = results.next().await {
    ///     assert_eq!(added?, 1);
    /// }
    /// # });
    /// ```
    pub fn pipeline_stream<I>(&self, commands: I) -> Pipelined<I::IntoIter, I::Item>
    where
        I: IntoIterator<Item: Batch>,
    {
        let (sender, requests) = mpsc::channel(1);
        let connection = self.connection.clone();
        let replies = async move { connection.pipeline(requests).await }.try_flatten_stream();
        Pipelined {
            batches: commands.into_iter().fuse(),
            outbox: Outbox::default(),
            sender: Some(sender),
            unanswered: VecDeque::new(),
            replies: Some(replies.boxed()),
            received: Received::default(),
            whole_replies: 0,
        }
    }
}

/// The results of [`Client::pipeline_stream`], in order.
///
/// Dropping it cancels the call, and the commands without a result may or may not be applied.
// `B` is `I::Item`. Spelled that way, rustc cannot prove `Send` when `I` holds a borrowing closure.
#[must_use = "a pipeline sends nothing unless its results are read"]
pub struct Pipelined<I, B: Batch> {
    batches: Fuse<I>,
    outbox: Outbox,
    /// `None` once everything is sent, which ends the request stream.
    sender: Option<mpsc::Sender<v1::PipelineRequest>>,
    /// The batches taken so far that have no results yet, each with its number of commands.
    unanswered: VecDeque<(B::Shape, usize)>,
    /// `None` once the call has ended.
    replies: Option<BoxStream<'static, Result<Vec<v1::Reply>, Error>>>,
    received: Received,
    /// How many commands `received` answers in full.
    whole_replies: usize,
}

impl<I: Iterator<Item = B>, B: Batch> Pipelined<I, B> {
    /// The results of the next item, as `StreamExt::next` gives them.
    pub async fn next(&mut self) -> Option<B::Results> {
        StreamExt::next(self).await
    }

    /// Returns false when there are no more.
    fn take_batch(&mut self) -> bool {
        let Some(batch) = self.batches.next() else { return false };
        let mut commands = 0;
        let shape = batch.write(&mut |command| {
            self.outbox.push(command);
            commands += 1;
        });
        self.unanswered.push_back((shape, commands));
        true
    }

    /// Returns whether there was room for a message, and one to send.
    fn send_message(&mut self, context: &mut Context<'_>) -> bool {
        let room = self.sender.as_mut().map(|sender| sender.poll_ready(context));
        if room != Some(Poll::Ready(Ok(()))) {
            return false;
        }
        while !self.outbox.has_full_message() && self.take_batch() {}
        let sent = (self.sender.as_mut().zip(self.outbox.pop()))
            .is_some_and(|(sender, message)| sender.start_send(message).is_ok());
        if !sent {
            self.sender = None;
        }
        sent
    }

    fn next_results(&mut self) -> Option<B::Results> {
        let (shape, commands) = (self.unanswered).pop_front_if(|(_, commands)| {
            *commands <= self.whole_replies || self.replies.is_none()
        })?;
        self.whole_replies = self.whole_replies.saturating_sub(commands);
        Some(B::read(shape, &mut self.received))
    }

    fn end(&mut self, failure: Option<Error>) {
        (self.sender, self.replies, self.received.failure) = (None, None, failure);
        // An early end must not look like success, so some item has to carry the error.
        if self.unanswered.is_empty() {
            self.take_batch();
        }
    }
}

impl<I, B: Batch> Unpin for Pipelined<I, B> {}

impl<I: Iterator<Item = B>, B: Batch> Stream for Pipelined<I, B> {
    type Item = B::Results;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        loop {
            if let Some(results) = self.next_results() {
                return Poll::Ready(Some(results));
            }
            let sent = self.send_message(context);
            let Some(replies) = &mut self.replies else { return Poll::Ready(None) };
            match replies.poll_next_unpin(context) {
                Poll::Ready(Some(Ok(replies))) => {
                    self.whole_replies += replies.iter().filter(|reply| !reply.more()).count();
                    self.received.replies.extend(replies);
                }
                Poll::Ready(last) => self.end(last.and_then(Result::err)),
                Poll::Pending if sent => {}
                Poll::Pending => return Poll::Pending,
            }
        }
    }
}

impl<I, B: Batch> fmt::Debug for Pipelined<I, B> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unanswered = self.unanswered.len();
        formatter.debug_struct("Pipelined").field("unanswered", &unanswered).finish_non_exhaustive()
    }
}
