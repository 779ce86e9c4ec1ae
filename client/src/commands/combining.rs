//! Sorted sets: unions, intersections and differences.

use zset_proto::v1;

use crate::{
    Aggregate, Client, Entry,
    values::{count, list, signed},
};

streamed_commands! {
    ZUnion(zunion, ZUnionRequest) -> Entry = entries;
    ZInter(zinter, ZInterRequest) -> Entry = entries;
    ZDiff(zdiff, ZDiffRequest) -> Entry = entries;
}

commands! {
    ZUnionStore(zunionstore, ZUnionStoreRequest) -> u64 = |reply| count(reply.count);
    ZInterStore(zinterstore, ZInterStoreRequest) -> u64 = |reply| count(reply.count);
    ZDiffStore(zdiffstore, ZDiffStoreRequest) -> u64 = |reply| count(reply.count);
    ZInterCard(zintercard, ZInterCardRequest) -> u64 = |reply| count(reply.count);
}

/// Sorted sets: combining. An input may be a plain set, whose members score 1.
impl Client {
    /// Reads the members of any input, ordered by combined score.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("mon", [("ada", 1.0), ("bob", 2.0)]).await?;
    /// client.zadd("tue", [("ada", 4.0)]).await?;
    /// let week = client.zunion(["mon", "tue"]).weights([1.0, 10.0]).await?;
    /// assert_eq!(week, [("bob", 2.0), ("ada", 41.0)]);
    /// # });
    /// ```
    pub fn zunion(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> ZUnion<'_> {
        let request = v1::ZUnionRequest { keys: list(keys), ..Default::default() };
        ZUnion { client: self, request }
    }

    /// Reads the members of every input, ordered by combined score.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use zset_client::Aggregate;
    /// client.zadd("mon", [("ada", 1.0), ("bob", 2.0)]).await?;
    /// client.zadd("tue", [("ada", 4.0)]).await?;
    /// assert_eq!(client.zinter(["mon", "tue"]).aggregate(Aggregate::Max).await?, [("ada", 4.0)]);
    /// # });
    /// ```
    pub fn zinter(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> ZInter<'_> {
        let request = v1::ZInterRequest { keys: list(keys), ..Default::default() };
        ZInter { client: self, request }
    }

    /// Reads the entries of the first input whose members are in no other.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("mon", [("ada", 1.0), ("bob", 2.0)]).await?;
    /// client.zadd("tue", [("ada", 4.0)]).await?;
    /// assert_eq!(client.zdiff(["mon", "tue"]).await?, [("bob", 2.0)]);
    /// # });
    /// ```
    pub fn zdiff(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> ZDiff<'_> {
        ZDiff { client: self, request: v1::ZDiffRequest { keys: list(keys) } }
    }

    /// Replaces `destination` with what [`zunion`](Self::zunion) would read, and gives its size.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("mon", [("ada", 1.0), ("bob", 2.0)]).await?;
    /// client.zadd("tue", [("ada", 4.0)]).await?;
    /// assert_eq!(client.zunionstore("week", ["mon", "tue"]).await?, 2);
    /// assert_eq!(client.zunionstore("winner", ["mon", "tue"]).rev().limit(1).await?, 1);
    /// # });
    /// ```
    pub fn zunionstore(
        &self,
        destination: impl Into<String>,
        keys: impl IntoIterator<Item = impl Into<String>>,
    ) -> ZUnionStore<'_> {
        let (destination, keys) = (destination.into(), list(keys));
        let request = v1::ZUnionStoreRequest { destination, keys, ..Default::default() };
        ZUnionStore { client: self, request }
    }

    /// Replaces `destination` with what [`zinter`](Self::zinter) would read, and gives its size.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("mon", [("ada", 1.0), ("bob", 2.0)]).await?;
    /// client.zadd("tue", [("ada", 4.0)]).await?;
    /// assert_eq!(client.zinterstore("regulars", ["mon", "tue"]).await?, 1);
    /// # });
    /// ```
    pub fn zinterstore(
        &self,
        destination: impl Into<String>,
        keys: impl IntoIterator<Item = impl Into<String>>,
    ) -> ZInterStore<'_> {
        let (destination, keys) = (destination.into(), list(keys));
        let request = v1::ZInterStoreRequest { destination, keys, ..Default::default() };
        ZInterStore { client: self, request }
    }

    /// Replaces `destination` with what [`zdiff`](Self::zdiff) would read, and gives its size.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("mon", [("ada", 1.0), ("bob", 2.0)]).await?;
    /// client.zadd("tue", [("ada", 4.0)]).await?;
    /// assert_eq!(client.zdiffstore("lapsed", ["mon", "tue"]).await?, 1);
    /// # });
    /// ```
    pub fn zdiffstore(
        &self,
        destination: impl Into<String>,
        keys: impl IntoIterator<Item = impl Into<String>>,
    ) -> ZDiffStore<'_> {
        let request = v1::ZDiffStoreRequest {
            destination: destination.into(),
            keys: list(keys),
            ..Default::default()
        };
        ZDiffStore { client: self, request }
    }

    /// Counts the members that are in every input.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("mon", [("ada", 1.0), ("bob", 2.0)]).await?;
    /// client.zadd("tue", [("ada", 4.0)]).await?;
    /// assert_eq!(client.zintercard(["mon", "tue"]).await?, 1);
    /// # });
    /// ```
    pub fn zintercard(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> ZInterCard<'_> {
        let request = v1::ZInterCardRequest { keys: list(keys), limit: None };
        ZInterCard { client: self, request }
    }
}

options!([ZUnion, ZInter, ZUnionStore, ZInterStore] {
    /// Multiplies each input's scores by its weight. There must be one a key.
    pub fn weights(mut self, weights: impl IntoIterator<Item = impl Into<f64>>) -> Self {
        self.request.weights = list(weights);
        self
    }

    /// Combines a member's scores this way, instead of adding them.
    pub fn aggregate(mut self, aggregate: Aggregate) -> Self {
        self.request.aggregate = aggregate.number();
        self
    }

    /// Takes at most `limit` members, and does not sort the rest.
    pub fn limit(mut self, limit: u64) -> Self {
        self.request.limit = Some(signed(limit));
        self
    }
});

rev_option!(ZUnion, ZInter, ZUnionStore, ZInterStore);
store_ttl_option!(ZUnionStore, ZInterStore, ZDiffStore);
cardinality_limit_option!(ZInterCard);
