//! The response messages of one call, under its deadline.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures_util::{FutureExt, Stream, StreamExt};
use tokio::time::{Instant, Sleep};
use tonic::{Code, Status, Streaming};

use super::nodes::Node;
use crate::Error;

/// Watches over one call. tonic's own timeout ends when the response's headers arrive.
pub(super) struct Monitor {
    pub node: Node,
    pub deadline: Option<Pin<Box<Sleep>>>,
}

impl Monitor {
    /// Polls `step` unless the deadline has passed.
    pub fn poll<T>(
        &mut self,
        context: &mut Context<'_>,
        step: impl FnOnce(&mut Context<'_>) -> Poll<Result<T, Status>>,
    ) -> Poll<Result<T, Error>> {
        if self.deadline.as_mut().is_some_and(|deadline| deadline.poll_unpin(context).is_ready()) {
            self.node.leave();
            return Poll::Ready(Err(Error::timed_out()));
        }
        step(context).map_err(|status| {
            let error = self.explain(&status);
            if matches!(error, Error::NotSent(_) | Error::OutcomeUnknown(_)) {
                self.node.leave();
            }
            error
        })
    }

    fn explain(&self, status: &Status) -> Error {
        let late = self.deadline.as_ref().is_some_and(|sleep| sleep.deadline() <= Instant::now());
        // tonic's timers, here and in the server, report CANCELLED and may fire before ours.
        if late && status.code() == Code::Cancelled {
            return Error::timed_out();
        }
        Error::from_status(status, self.node.address())
    }
}

/// Ends after its first error.
pub(crate) struct Responses<T> {
    pub(super) messages: Option<Streaming<T>>,
    pub(super) monitor: Monitor,
}

impl<T> Stream for Responses<T> {
    type Item = Result<T, Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { messages: Some(messages), monitor } = &mut *self else {
            return Poll::Ready(None);
        };
        let next =
            |context: &mut Context<'_>| messages.poll_next_unpin(context).map(Option::transpose);
        let message = ready!(monitor.poll(context, next)).transpose();
        if !matches!(message, Some(Ok(_))) {
            self.messages = None;
        }
        Poll::Ready(message)
    }
}
