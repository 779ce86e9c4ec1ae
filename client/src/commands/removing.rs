//! Sorted sets: removing ranges, and popping.

use std::ops::RangeBounds;

use zset_proto::v1;

use crate::{
    Client, Entry, Lex, Side, bounds,
    values::{count, list},
};

commands! {
    ZRemRangeByRank(zremrangebyrank, ZRemRangeByRankRequest) -> u64 = |reply| count(reply.count);
    ZRemRangeByScore(zremrangebyscore, ZRemRangeByScoreRequest) -> u64 = |reply| count(reply.count);
    ZRemRangeByLex(zremrangebylex, ZRemRangeByLexRequest) -> u64 = |reply| count(reply.count);
    ZPopMin(zpopmin, ZPopMinRequest) -> Option<Entry> = |reply| list(reply.entries).pop();
    ZPopMinCount(zpopmin, ZPopMinRequest) -> Vec<Entry> = |reply| list(reply.entries);
    ZPopMax(zpopmax, ZPopMaxRequest) -> Option<Entry> = |reply| list(reply.entries).pop();
    ZPopMaxCount(zpopmax, ZPopMaxRequest) -> Vec<Entry> = |reply| list(reply.entries);
    ZMPop(zmpop, ZmPopRequest) -> Option<(String, Vec<Entry>)> =
        |reply| Some((reply.key?, list(reply.entries)));
}

/// Sorted sets: removing. An open side of a range is unbounded, so `..` removes everything.
impl Client {
    /// Removes a range of ranks, and tells how many members that was.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0), ("cy", 10.0)]).await?;
    /// assert_eq!(client.zremrangebyrank("board", ..-2).await?, 1); // Keeps the top two.
    /// # });
    /// ```
    pub fn zremrangebyrank(
        &self,
        key: impl Into<String>,
        ranks: impl RangeBounds<i64>,
    ) -> ZRemRangeByRank<'_> {
        let (key, range) = (key.into(), Some(bounds::ranks(ranks)));
        ZRemRangeByRank { client: self, request: v1::ZRemRangeByRankRequest { key, range } }
    }

    /// Removes a range of scores, and tells how many members that was.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0), ("cy", 10.0)]).await?;
    /// assert_eq!(client.zremrangebyscore("board", ..30.0).await?, 2);
    /// # });
    /// ```
    pub fn zremrangebyscore(
        &self,
        key: impl Into<String>,
        scores: impl RangeBounds<f64>,
    ) -> ZRemRangeByScore<'_> {
        let (key, range) = (key.into(), Some(bounds::scores(scores)));
        ZRemRangeByScore { client: self, request: v1::ZRemRangeByScoreRequest { key, range } }
    }

    /// Removes a range of members, and tells how many that was.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("words", [("milk", 0.0), ("tea", 0.0), ("teapot", 0.0)]).await?;
    /// assert_eq!(client.zremrangebylex("words", "t"..).await?, 2);
    /// # });
    /// ```
    pub fn zremrangebylex(
        &self,
        key: impl Into<String>,
        members: impl Into<Lex>,
    ) -> ZRemRangeByLex<'_> {
        let (key, range) = (key.into(), Some(bounds::members(members)));
        ZRemRangeByLex { client: self, request: v1::ZRemRangeByLexRequest { key, range } }
    }

    /// Removes and gives the lowest entry, or several with [`count`](ZPopMin::count).
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0)]).await?;
    /// assert_eq!(client.zpopmin("board").await?.unwrap(), ("bob", 20.0));
    /// # });
    /// ```
    pub fn zpopmin(&self, key: impl Into<String>) -> ZPopMin<'_> {
        ZPopMin { client: self, request: v1::ZPopMinRequest { key: key.into(), count: None } }
    }

    /// Removes and gives the highest entry, or several with [`count`](ZPopMax::count).
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0), ("cy", 10.0)]).await?;
    /// assert_eq!(client.zpopmax("board").count(2).await?, [("ada", 30.0), ("bob", 20.0)]);
    /// # });
    /// ```
    pub fn zpopmax(&self, key: impl Into<String>) -> ZPopMax<'_> {
        ZPopMax { client: self, request: v1::ZPopMaxRequest { key: key.into(), count: None } }
    }

    /// Pops from the first of `keys` that has members, and gives that key and the entries.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use zset_client::Side;
    /// client.zadd("routine", [("sweep", 1.0)]).await?;
    /// let (key, jobs) = client.zmpop(["urgent", "routine"], Side::Min).await?.unwrap();
    /// assert_eq!(key, "routine");
    /// assert_eq!(jobs, [("sweep", 1.0)]);
    /// # });
    /// ```
    pub fn zmpop(
        &self,
        keys: impl IntoIterator<Item = impl Into<String>>,
        side: Side,
    ) -> ZMPop<'_> {
        let request = v1::ZmPopRequest { keys: list(keys), side: side.number(), count: None };
        ZMPop { client: self, request }
    }
}

count_option!(ZPopMin => ZPopMinCount);
count_option!(ZPopMax => ZPopMaxCount);
list_count_option!(ZMPop);
