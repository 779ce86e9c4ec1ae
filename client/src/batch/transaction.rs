//! Transactions with typed replies.

use std::fmt;

use futures_util::future::BoxFuture;
use zset_proto::v1;

use super::{Batch, Guard, Received};
use crate::{Client, Error};

/// Many commands as one.
impl Client {
    /// Applies commands all or nothing, if every [`guard`](Transaction::guard) holds.
    ///
    /// If one fails, those before it are undone, and [`Error::command_index`] says which it was.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use zset_client::{Error, Guard};
    /// let like = || {
    ///     let steps = (client.sadd("liked by", ["ada"]), client.zincrby("likes", "post", 1.0));
    ///     client.transaction(steps).guard(Guard::member_absent("liked by", "ada"))
    /// };
    /// assert_eq!(like().await?, (1, 1.0));
    /// assert_eq!(like().await, Err(Error::GuardFailed { guard: 0 }));
    /// # });
    /// ```
    pub fn transaction<B: Batch>(&self, commands: B) -> Transaction<'_, B> {
        let mut request = v1::TransactionRequest::default();
        let shape = commands.write(&mut |command| request.commands.push(command));
        Transaction { client: self, request, shape }
    }
}

/// See [`Client::transaction`]. Await it, or put it in a pipeline.
#[must_use = "a transaction does nothing until it is awaited or put in a pipeline"]
pub struct Transaction<'a, B: Batch> {
    client: &'a Client,
    request: v1::TransactionRequest,
    shape: B::Shape,
}

impl<B: Batch> Transaction<'_, B> {
    /// Adds a condition. Unless all hold, nothing runs and the error is [`Error::GuardFailed`].
    pub fn guard(mut self, guard: Guard) -> Self {
        self.request.guards.push(guard.0);
        self
    }

    fn decode(shape: B::Shape, response: v1::TransactionResponse) -> Result<B::Output, Error> {
        if let Some(guard) = response.failed_guard {
            let guard = guard.try_into().map_err(|_| Error::bad_reply())?;
            return Err(Error::GuardFailed { guard });
        }
        let mut replies = Received { replies: response.replies.into(), failure: None };
        B::all_or_error(B::read(shape, &mut replies))
    }
}

impl<'a, B: Batch> IntoFuture for Transaction<'a, B> {
    type Output = Result<B::Output, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { client, request, shape } = self;
        Box::pin(async move { Self::decode(shape, client.connection.unary(request).await?) })
    }
}

impl<B: Batch> Batch for Transaction<'_, B> {
    type Output = B::Output;
    type Results = Result<B::Output, Error>;
    type Shape = B::Shape;

    fn write(self, send: &mut impl FnMut(v1::Command)) -> Self::Shape {
        send(self.request.into());
        self.shape
    }

    fn read(shape: Self::Shape, replies: &mut Received) -> Self::Results {
        Self::decode(shape, replies.next_response()?.0)
    }

    fn all_or_error(result: Self::Results) -> Self::Results {
        result
    }
}

impl<B: Batch> fmt::Debug for Transaction<'_, B> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.request.fmt(formatter)
    }
}
