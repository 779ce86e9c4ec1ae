//! Sorted sets: removing and looking up members.

use std::ops::RangeBounds;

use zset_proto::v1;

use crate::{
    Client, Entry, Lex, bounds,
    values::{count, list},
};

commands! {
    ZRem(zrem, ZRemRequest) -> u64 = |reply| count(reply.count);
    ZCard(zcard, ZCardRequest) -> u64 = |reply| count(reply.count);
    ZScore(zscore, ZScoreRequest) -> Option<f64> = |reply| reply.score;
    ZMScore(zmscore, ZmScoreRequest) -> Vec<Option<f64>> =
        |reply| reply.entries.iter().map(|entry| entry.score).collect();
    ZRank(zrank, ZRankRequest) -> Option<u64> = |reply| reply.rank.map(i64::unsigned_abs);
    ZRankWithScore(zrank, ZRankRequest) -> Option<(u64, f64)> =
        |reply| reply.rank.map(i64::unsigned_abs).zip(reply.score);
    ZRevRank(zrevrank, ZRevRankRequest) -> Option<u64> = |reply| reply.rank.map(i64::unsigned_abs);
    ZRevRankWithScore(zrevrank, ZRevRankRequest) -> Option<(u64, f64)> =
        |reply| reply.rank.map(i64::unsigned_abs).zip(reply.score);
    ZCount(zcount, ZCountRequest) -> u64 = |reply| count(reply.count);
    ZLexCount(zlexcount, ZLexCountRequest) -> u64 = |reply| count(reply.count);
    ZRandMember(zrandmember, ZRandMemberRequest) -> Option<Entry> =
        |reply| list(reply.entries).pop();
}

streamed_commands! {
    ZRandMemberCount(zrandmember, ZRandMemberRequest) -> Entry = entries;
    ZScan(zscan, ZScanRequest) -> Entry = entries;
}

/// Sorted sets: members.
impl Client {
    /// Removes members, and tells how many were there.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0)]).await?;
    /// assert_eq!(client.zrem("board", ["ada", "cy"]).await?, 1);
    /// # });
    /// ```
    pub fn zrem(
        &self,
        key: impl Into<String>,
        members: impl IntoIterator<Item = impl Into<String>>,
    ) -> ZRem<'_> {
        ZRem { client: self, request: v1::ZRemRequest { key: key.into(), members: list(members) } }
    }

    /// Counts the members.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0)]).await?;
    /// assert_eq!(client.zcard("board").await?, 2);
    /// # });
    /// ```
    pub fn zcard(&self, key: impl Into<String>) -> ZCard<'_> {
        ZCard { client: self, request: v1::ZCardRequest { key: key.into() } }
    }

    /// Reads a member's score.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0)]).await?;
    /// assert_eq!(client.zscore("board", "ada").await?, Some(30.0));
    /// assert_eq!(client.zscore("board", "cy").await?, None);
    /// # });
    /// ```
    pub fn zscore(&self, key: impl Into<String>, member: impl Into<String>) -> ZScore<'_> {
        let request = v1::ZScoreRequest { key: key.into(), member: Some(member.into()) };
        ZScore { client: self, request }
    }

    /// Reads the scores of several members, in the order asked.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0)]).await?;
    /// assert_eq!(client.zmscore("board", ["cy", "bob"]).await?, [None, Some(20.0)]);
    /// # });
    /// ```
    pub fn zmscore(
        &self,
        key: impl Into<String>,
        members: impl IntoIterator<Item = impl Into<String>>,
    ) -> ZMScore<'_> {
        let request = v1::ZmScoreRequest { key: key.into(), members: list(members) };
        ZMScore { client: self, request }
    }

    /// Reads a member's position. The lowest entry has 0.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0)]).await?;
    /// assert_eq!(client.zrank("board", "ada").await?, Some(1));
    /// client.zadd("board", [("abe", 30.0)]).await?;
    /// assert_eq!(client.zrank("board", "ada").tie_aware().await?, Some(1));
    /// # });
    /// ```
    pub fn zrank(&self, key: impl Into<String>, member: impl Into<String>) -> ZRank<'_> {
        let request =
            v1::ZRankRequest { key: key.into(), member: Some(member.into()), ..Default::default() };
        ZRank { client: self, request }
    }

    /// Reads a member's position from the top. The highest entry has 0.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0)]).await?;
    /// assert_eq!(client.zrevrank("board", "ada").with_score().await?, Some((0, 30.0)));
    /// # });
    /// ```
    pub fn zrevrank(&self, key: impl Into<String>, member: impl Into<String>) -> ZRevRank<'_> {
        let request = v1::ZRevRankRequest {
            key: key.into(),
            member: Some(member.into()),
            ..Default::default()
        };
        ZRevRank { client: self, request }
    }

    /// Counts the members in a range of scores.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0)]).await?;
    /// assert_eq!(client.zcount("board", 20.0..30.0).await?, 1);
    /// assert_eq!(client.zcount("board", 20.0..=30.0).await?, 2);
    /// # });
    /// ```
    pub fn zcount(&self, key: impl Into<String>, scores: impl RangeBounds<f64>) -> ZCount<'_> {
        let request = v1::ZCountRequest { key: key.into(), range: Some(bounds::scores(scores)) };
        ZCount { client: self, request }
    }

    /// Counts the members in a range of names.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("words", [("milk", 0.0), ("tea", 0.0), ("teapot", 0.0)]).await?;
    /// assert_eq!(client.zlexcount("words", "a".."t").await?, 1);
    /// # });
    /// ```
    pub fn zlexcount(&self, key: impl Into<String>, members: impl Into<Lex>) -> ZLexCount<'_> {
        let range = Some(bounds::members(members));
        ZLexCount { client: self, request: v1::ZLexCountRequest { key: key.into(), range } }
    }

    /// Picks an entry at random, or several with [`count`](ZRandMember::count).
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0)]).await?;
    /// assert!(client.zrandmember("board").await?.is_some());
    /// assert_eq!(client.zrandmember("board").count(5).await?.len(), 2);
    /// # });
    /// ```
    pub fn zrandmember(&self, key: impl Into<String>) -> ZRandMember<'_> {
        let request = v1::ZRandMemberRequest { key: key.into(), count: None };
        ZRandMember { client: self, request }
    }

    /// Lists the entries, or those that match a [`pattern`](ZScan::pattern), in set order.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0)]).await?;
    /// assert_eq!(client.zscan("board").pattern("a*").await?, [("ada", 30.0)]);
    /// # });
    /// ```
    pub fn zscan(&self, key: impl Into<String>) -> ZScan<'_> {
        ZScan { client: self, request: v1::ZScanRequest { key: key.into(), pattern: None } }
    }
}

impl<'a> ZRank<'a> {
    /// Gives the score beside the rank. Comes after `tie_aware`.
    pub fn with_score(self) -> ZRankWithScore<'a> {
        ZRankWithScore { client: self.client, request: self.request }
    }
}

impl<'a> ZRevRank<'a> {
    /// Gives the score beside the rank. Comes after `tie_aware`.
    pub fn with_score(self) -> ZRevRankWithScore<'a> {
        ZRevRankWithScore { client: self.client, request: self.request }
    }
}

tie_aware_option!(ZRank, ZRevRank);
random_pick_options!(ZRandMember => ZRandMemberCount);
pattern_option!(ZScan);
