//! A reply that arrives in chunks, seen item by item.

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
    vec,
};

use futures_util::{Stream, StreamExt, TryStreamExt, stream::BoxStream};

use crate::Error;

/// The items of a reply as they arrive, in bounded memory.
///
/// A reply that is cut short ends with one error. Dropping the stream cancels the call.
///
/// ```
/// # zset_client::doctest!(client, {
/// client.zadd("board", [("ada", 30.0), ("bob", 20.0)]).await?;
/// let mut entries = client.zrange("board", ..).stream().await?;
/// let mut total = 0.0;
/// while let Some(entry) = entries.next().await {
///     total += entry?.score;
/// }
/// assert_eq!(total, 50.0);
/// # });
/// ```
#[must_use = "streams do nothing unless read"]
pub struct Streamed<T> {
    chunk: vec::IntoIter<T>,
    chunks: BoxStream<'static, Result<Vec<T>, Error>>,
}

impl<T> Streamed<T> {
    pub(crate) fn new(chunks: impl Stream<Item = Result<Vec<T>, Error>> + Send + 'static) -> Self {
        Self { chunk: vec::IntoIter::default(), chunks: chunks.boxed() }
    }

    pub(crate) fn of_items(items: impl Stream<Item = Result<T, Error>> + Send + 'static) -> Self {
        Self::new(items.map_ok(|item| vec![item]))
    }

    /// The next item, as `StreamExt::next` gives it.
    pub async fn next(&mut self) -> Option<Result<T, Error>> {
        StreamExt::next(self).await
    }
}

impl<T> Unpin for Streamed<T> {}

impl<T> Stream for Streamed<T> {
    type Item = Result<T, Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        loop {
            if let Some(item) = self.chunk.next() {
                return Poll::Ready(Some(Ok(item)));
            }
            match ready!(self.chunks.poll_next_unpin(context)?) {
                Some(chunk) => self.chunk = chunk.into_iter(),
                None => return Poll::Ready(None),
            }
        }
    }
}

impl<T> fmt::Debug for Streamed<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Streamed").finish_non_exhaustive()
    }
}
