//! Sorted sets: following a range as it changes.

use std::{marker::PhantomData, time::Duration};

use futures_util::{TryStreamExt, future::BoxFuture};
use zset_proto::v1;

use crate::{By, Client, Entry, Error, Ranked, Streamed, time::length, values::list};

/// See [`zwatch`](Client::zwatch). Gives `Streamed<Vec<T>>`.
#[derive(Debug, Clone)]
#[must_use = "a watch does nothing until it is awaited"]
pub struct ZWatch<'a, T = Entry> {
    client: &'a Client,
    request: v1::ZWatchRequest,
    item: PhantomData<T>,
}

/// [`ZWatch`] after [`with_ranks`](ZWatch::with_ranks).
pub type ZWatchWithRanks<'a> = ZWatch<'a, Ranked>;

/// Sorted sets: watching. A watch cannot run in a pipeline or a transaction.
impl Client {
    /// Gives what [`zrange`](Self::zrange) would read, now and again when it has changed.
    ///
    /// A background task takes each state off the connection, so a slow reader gets the latest one
    /// and no backlog. The watch lasts until it is dropped or fails with one error, whatever the
    /// client's timeout. It does not connect again by itself.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// let mut top_ten = client.zwatch("board", 0..10).rev().await?;
    /// assert!(top_ten.next().await.unwrap()?.is_empty());
    /// client.zadd("board", [("ada", 30.0)]).await?;
    /// assert_eq!(top_ten.next().await.unwrap()?, [("ada", 30.0)]);
    /// # });
    /// ```
    pub fn zwatch(&self, key: impl Into<String>, range: impl Into<By>) -> ZWatch<'_> {
        let (key, by) = (key.into(), selection!(range, z_watch_request));
        let request = v1::ZWatchRequest { key, by, ..Default::default() };
        ZWatch { client: self, request, item: PhantomData }
    }
}

impl<'a> ZWatch<'a> {
    /// Has the server look at the range at most this often, instead of every 50 ms.
    pub fn interval(mut self, interval: Duration) -> Self {
        self.request.interval = Some(length(interval));
        self
    }

    /// Gives each entry its rank. Comes after the other options, except `tie_aware`.
    pub fn with_ranks(mut self) -> ZWatchWithRanks<'a> {
        self.request.with_ranks = true;
        ZWatch { client: self.client, request: self.request, item: PhantomData }
    }
}

rev_option!(ZWatch);
offset_and_limit_options!(ZWatch);
tie_aware_option!(ZWatchWithRanks);

impl<'a, T: From<v1::Entry> + 'static> IntoFuture for ZWatch<'a, T> {
    type Output = Result<Streamed<Vec<T>>, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { client, request, .. } = self;
        Box::pin(async move {
            let states = client.connection.watch(request).await?;
            Ok(Streamed::of_items(states.map_ok(|state| list(state.entries))))
        })
    }
}
