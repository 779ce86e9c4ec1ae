//! Sorted sets: the ranks of many members, a member's neighbours, and sums.

use zset_proto::v1;

use crate::{
    By, Client, Ranked,
    values::{count, list, signed},
};

commands! {
    ZMRank(zmrank, ZmRankRequest) -> Vec<Option<u64>> =
        |reply| reply.entries.iter().map(rank).collect();
    ZMRankWithScores(zmrank, ZmRankRequest) -> Vec<Option<(u64, f64)>> =
        |reply| reply.entries.iter().map(|entry| rank(entry).zip(entry.score)).collect();
    ZSum(zsum, ZSumRequest) -> f64 = |reply| reply.sum();
    ZSumWithCount(zsum, ZSumRequest) -> (f64, u64) = |reply| (reply.sum(), count(reply.count));
}

streamed_commands! {
    ZAround(zaround, ZAroundRequest) -> Ranked = entries;
}

/// Leaderboards. Ranks count from 0, and from the lowest entry unless `rev` is chained.
impl Client {
    /// Reads the ranks of several members, in the order asked.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0), ("cy", 20.0)]).await?;
    /// let ranks = client.zmrank("board", ["bob", "cy", "dee"]).rev().tie_aware().await?;
    /// assert_eq!(ranks, [Some(1), Some(1), None]);
    /// # });
    /// ```
    pub fn zmrank(
        &self,
        key: impl Into<String>,
        members: impl IntoIterator<Item = impl Into<String>>,
    ) -> ZMRank<'_> {
        let (key, members) = (key.into(), list(members));
        ZMRank { client: self, request: v1::ZmRankRequest { key, members, ..Default::default() } }
    }

    /// Reads a member with up to five neighbours on each side. An absent member gives nothing.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0), ("cy", 10.0)]).await?;
    /// let chasing = client.zaround("board", "cy").rev().before(1).await?;
    /// assert_eq!(chasing, [(1, "bob", 20.0), (2, "cy", 10.0)]);
    /// # });
    /// ```
    pub fn zaround(&self, key: impl Into<String>, member: impl Into<String>) -> ZAround<'_> {
        let (key, member) = (key.into(), Some(member.into()));
        ZAround { client: self, request: v1::ZAroundRequest { key, member, ..Default::default() } }
    }

    /// Adds up the scores that [`zrange`](Self::zrange) would read.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0), ("cy", 10.0)]).await?;
    /// assert_eq!(client.zsum("board", 0..2).rev().await?, 50.0);
    /// assert_eq!(client.zsum("board", ..).with_count().await?, (60.0, 3));
    /// # });
    /// ```
    pub fn zsum(&self, key: impl Into<String>, range: impl Into<By>) -> ZSum<'_> {
        let (key, by) = (key.into(), selection!(range, z_sum_request));
        ZSum { client: self, request: v1::ZSumRequest { key, by, ..Default::default() } }
    }
}

impl<'a> ZMRank<'a> {
    /// Gives the score beside each rank. Comes after the other options.
    pub fn with_scores(self) -> ZMRankWithScores<'a> {
        ZMRankWithScores { client: self.client, request: self.request }
    }
}

impl ZAround<'_> {
    /// Takes up to `count` entries before the member in the direction of reading, instead of five.
    pub fn before(mut self, count: u64) -> Self {
        self.request.before = Some(signed(count));
        self
    }

    /// Takes up to `count` entries after the member, instead of five.
    pub fn after(mut self, count: u64) -> Self {
        self.request.after = Some(signed(count));
        self
    }
}

impl<'a> ZSum<'a> {
    /// Also tells how many members went into the sum. Comes after the other options.
    pub fn with_count(self) -> ZSumWithCount<'a> {
        ZSumWithCount { client: self.client, request: self.request }
    }
}

rev_option!(ZMRank, ZAround, ZSum);
tie_aware_option!(ZMRank, ZAround);
offset_and_limit_options!(ZSum);

fn rank(entry: &v1::Entry) -> Option<u64> {
    entry.rank.map(i64::unsigned_abs)
}
