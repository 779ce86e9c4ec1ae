//! Sorted sets: reading ranges.

use std::ops::RangeBounds;

use zset_proto::v1;

use crate::{By, Client, Entry, Lex, Ranked, bounds, values::count};

streamed_commands! {
    ZRange(zrange, ZRangeRequest) -> Entry = entries;
    ZRevRange(zrevrange, ZRevRangeRequest) -> Entry = entries;
    ZRangeByScore(zrangebyscore, ZRangeByScoreRequest) -> Entry = entries;
    ZRevRangeByScore(zrevrangebyscore, ZRevRangeByScoreRequest) -> Entry = entries;
    ZRangeByLex(zrangebylex, ZRangeByLexRequest) -> Entry = entries;
    ZRevRangeByLex(zrevrangebylex, ZRevRangeByLexRequest) -> Entry = entries;
    ZRangeWithRanks(zrange, ZRangeRequest) -> Ranked = entries;
    ZRevRangeWithRanks(zrevrange, ZRevRangeRequest) -> Ranked = entries;
    ZRangeByScoreWithRanks(zrangebyscore, ZRangeByScoreRequest) -> Ranked = entries;
    ZRevRangeByScoreWithRanks(zrevrangebyscore, ZRevRangeByScoreRequest) -> Ranked = entries;
    ZRangeByLexWithRanks(zrangebylex, ZRangeByLexRequest) -> Ranked = entries;
    ZRevRangeByLexWithRanks(zrevrangebylex, ZRevRangeByLexRequest) -> Ranked = entries;
}

commands! {
    ZRangeStore(zrangestore, ZRangeStoreRequest) -> u64 = |reply| count(reply.count);
}

/// Sorted sets: ranges. A range's lower bound comes first, also when reading in reverse.
impl Client {
    /// Reads a range of ranks, or with [`By`] of scores or members.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use zset_client::By;
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0), ("cy", 10.0)]).await?;
    /// assert_eq!(client.zrange("board", 0..2).await?, [("cy", 10.0), ("bob", 20.0)]);
    /// assert_eq!(client.zrange("board", -1..).await?, [("ada", 30.0)]);
    /// let best_under_30 = client.zrange("board", By::score(..30.0)).rev().limit(1).await?;
    /// assert_eq!(best_under_30, [("bob", 20.0)]);
    /// # });
    /// ```
    pub fn zrange(&self, key: impl Into<String>, range: impl Into<By>) -> ZRange<'_> {
        let by = selection!(range, z_range_request);
        let request = v1::ZRangeRequest { key: key.into(), by, ..Default::default() };
        ZRange { client: self, request }
    }

    /// Reads a range of ranks counted from the highest entry.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0), ("cy", 10.0)]).await?;
    /// let page = client.zrevrange("board", 0..2).await?;
    /// assert_eq!(page, [("ada", 30.0), ("bob", 20.0)]);
    /// let next = client.zrevrange("board", ..).after(&page[1]).limit(2).with_ranks().await?;
    /// assert_eq!(next, [(2, "cy", 10.0)]);
    /// # });
    /// ```
    pub fn zrevrange(&self, key: impl Into<String>, ranks: impl RangeBounds<i64>) -> ZRevRange<'_> {
        let (key, range) = (key.into(), Some(bounds::ranks(ranks)));
        let request = v1::ZRevRangeRequest { key, range, ..Default::default() };
        ZRevRange { client: self, request }
    }

    /// Reads a range of scores, lowest first.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0), ("cy", 10.0)]).await?;
    /// assert_eq!(client.zrangebyscore("board", 20.0..).await?, [("bob", 20.0), ("ada", 30.0)]);
    /// # });
    /// ```
    pub fn zrangebyscore(
        &self,
        key: impl Into<String>,
        scores: impl RangeBounds<f64>,
    ) -> ZRangeByScore<'_> {
        let (key, range) = (key.into(), Some(bounds::scores(scores)));
        let request = v1::ZRangeByScoreRequest { key, range, ..Default::default() };
        ZRangeByScore { client: self, request }
    }

    /// Reads a range of scores, highest first.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0), ("cy", 10.0)]).await?;
    /// let entries = client.zrevrangebyscore("board", 10.0..=20.0).await?;
    /// assert_eq!(entries, [("bob", 20.0), ("cy", 10.0)]);
    /// # });
    /// ```
    pub fn zrevrangebyscore(
        &self,
        key: impl Into<String>,
        scores: impl RangeBounds<f64>,
    ) -> ZRevRangeByScore<'_> {
        let (key, range) = (key.into(), Some(bounds::scores(scores)));
        let request = v1::ZRevRangeByScoreRequest { key, range, ..Default::default() };
        ZRevRangeByScore { client: self, request }
    }

    /// Reads a range of members, in set order.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use zset_client::Lex;
    /// client.zadd("words", [("milk", 0.0), ("tea", 0.0), ("teapot", 0.0)]).await?;
    /// let found = client.zrangebylex("words", Lex::prefix("tea")).await?;
    /// assert_eq!(found, [("tea", 0.0), ("teapot", 0.0)]);
    /// # });
    /// ```
    pub fn zrangebylex(&self, key: impl Into<String>, members: impl Into<Lex>) -> ZRangeByLex<'_> {
        let (key, range) = (key.into(), Some(bounds::members(members)));
        let request = v1::ZRangeByLexRequest { key, range, ..Default::default() };
        ZRangeByLex { client: self, request }
    }

    /// Reads a range of members, in reverse set order.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("words", [("milk", 0.0), ("tea", 0.0), ("teapot", 0.0)]).await?;
    /// assert_eq!(client.zrevrangebylex("words", ..="tea").await?, [("tea", 0.0), ("milk", 0.0)]);
    /// # });
    /// ```
    pub fn zrevrangebylex(
        &self,
        key: impl Into<String>,
        members: impl Into<Lex>,
    ) -> ZRevRangeByLex<'_> {
        let (key, range) = (key.into(), Some(bounds::members(members)));
        let request = v1::ZRevRangeByLexRequest { key, range, ..Default::default() };
        ZRevRangeByLex { client: self, request }
    }

    /// Replaces `destination` with what [`zrange`](Self::zrange) would read, and gives its size.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0), ("cy", 10.0)]).await?;
    /// assert_eq!(client.zrangestore("finalists", "board", 0..2).rev().await?, 2);
    /// # });
    /// ```
    pub fn zrangestore(
        &self,
        destination: impl Into<String>,
        source: impl Into<String>,
        range: impl Into<By>,
    ) -> ZRangeStore<'_> {
        let by = selection!(range, z_range_store_request);
        let (destination, source) = (destination.into(), source.into());
        let request = v1::ZRangeStoreRequest { destination, source, by, ..Default::default() };
        ZRangeStore { client: self, request }
    }
}

macro_rules! reading_options {
    ($($name:ident => $ranked:ident,)+) => {$(
        impl<'a> $name<'a> {
            /// Takes only what comes after `entry` in the direction of reading, which need not be
            /// in the set. `offset` and `limit` count from there; a range of ranks does not.
            ///
            /// For the next page, pass the last entry of this one: adding or removing others then
            /// skips and repeats nothing.
            pub fn after(mut self, entry: impl Into<Entry>) -> Self {
                self.request.after = Some(entry.into().into());
                self
            }

            /// Gives each entry its rank. Comes after the other options, except `tie_aware`.
            pub fn with_ranks(mut self) -> $ranked<'a> {
                self.request.with_ranks = true;
                $ranked { client: self.client, request: self.request }
            }
        }

        offset_and_limit_options!($name);
        tie_aware_option!($ranked);
    )+};
}

reading_options! {
    ZRange => ZRangeWithRanks,
    ZRevRange => ZRevRangeWithRanks,
    ZRangeByScore => ZRangeByScoreWithRanks,
    ZRevRangeByScore => ZRevRangeByScoreWithRanks,
    ZRangeByLex => ZRangeByLexWithRanks,
    ZRevRangeByLex => ZRevRangeByLexWithRanks,
}

rev_option!(ZRange, ZRangeStore);
offset_and_limit_options!(ZRangeStore);
store_ttl_option!(ZRangeStore);
