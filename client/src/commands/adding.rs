//! Sorted sets: adding members and changing scores.

use zset_proto::v1;

use crate::{
    Changes, Client, Entry, Standing,
    values::{count, list, signed},
};

commands! {
    ZAdd(zadd, ZAddRequest) -> u64 = |reply| count(reply.count);
    ZAddIncr(zadd, ZAddRequest) -> Option<f64> = |reply| reply.score;
    ZAddChanges(zadd, ZAddRequest) -> Changes =
        |reply| Changes { added: count(reply.added), updated: count(reply.updated) };
    ZAddWithEvicted(zadd, ZAddRequest) -> (u64, Vec<Entry>) =
        |reply| (count(reply.count), list(reply.evicted));
    ZAddIncrWithEvicted(zadd, ZAddRequest) -> (Option<f64>, Vec<Entry>) =
        |reply| (reply.score, list(reply.evicted));
    ZIncrBy(zincrby, ZIncrByRequest) -> f64 = |reply| reply.score();
    ZIncrByWithEvicted(zincrby, ZIncrByRequest) -> (f64, Vec<Entry>) =
        |reply| (reply.score(), list(reply.evicted));
    ZIncrByWithRank(zincrby, ZIncrByRequest) -> Standing = |reply| Standing {
        score: reply.score(),
        rank: reply.rank.map(i64::unsigned_abs),
        evicted: list(reply.evicted),
    };
}

/// Sorted sets: adding.
impl Client {
    /// Adds members or changes their scores, and tells how many were new.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// assert_eq!(client.zadd("board", [("ada", 30.0), ("bob", 20.0)]).await?, 2);
    /// client.zadd("board", [("ada", 25.0)]).gt().await?; // Keeps her best.
    /// assert_eq!(client.zscore("board", "ada").await?, Some(30.0));
    /// let capped = client.zadd("board", [("cy", 25.0)]).keep_highest(2);
    /// assert_eq!(capped.with_evicted().await?, (1, vec![("bob", 20.0).into()]));
    /// # });
    /// ```
    pub fn zadd(
        &self,
        key: impl Into<String>,
        entries: impl IntoIterator<Item = impl Into<Entry>>,
    ) -> ZAdd<'_> {
        let entries = list(entries.into_iter().map(Into::<Entry>::into));
        let request = v1::ZAddRequest { key: key.into(), entries, ..Default::default() };
        ZAdd { client: self, request }
    }

    /// Adds to a member's score, which starts from 0, and gives the new score.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zincrby("likes", "ada", 1.0).await?;
    /// assert_eq!(client.zincrby("likes", "ada", 1.0).await?, 2.0);
    /// assert_eq!(client.zincrby("likes", "bob", 1.0).with_rank().rev().await?.rank, Some(1));
    /// # });
    /// ```
    pub fn zincrby(
        &self,
        key: impl Into<String>,
        member: impl Into<String>,
        increment: f64,
    ) -> ZIncrBy<'_> {
        let (key, member) = (key.into(), Some(member.into()));
        let request =
            v1::ZIncrByRequest { key, member, increment: Some(increment), ..Default::default() };
        ZIncrBy { client: self, request }
    }
}

impl<'a> ZAdd<'a> {
    /// Counts updated members as well as new ones.
    pub fn ch(mut self) -> Self {
        self.request.ch = true;
        self
    }

    /// Adds the one entry's score to the member's. Gives the new score, or `None` when a condition
    /// held the change back. Comes after the other options, except `with_evicted`.
    pub fn incr(mut self) -> ZAddIncr<'a> {
        self.request.incr = true;
        ZAddIncr { client: self.client, request: self.request }
    }

    /// Counts new and updated members apart. Comes after the other options.
    pub fn changes(self) -> ZAddChanges<'a> {
        ZAddChanges { client: self.client, request: self.request }
    }
}

impl<'a> ZIncrBy<'a> {
    /// Gives the member's new rank too, and what a cap evicted. Comes after the other options,
    /// except `rev` and `tie_aware`.
    pub fn with_rank(mut self) -> ZIncrByWithRank<'a> {
        self.request.with_rank = true;
        ZIncrByWithRank { client: self.client, request: self.request }
    }
}

macro_rules! cap_options {
    ($($name:ident($module:ident)),+) => {$(
        impl $name<'_> {
            /// Then keeps only the `count` highest entries, which may leave out what was just
            /// written. 0 is refused.
            pub fn keep_highest(mut self, count: u64) -> Self {
                self.request.cap = Some(v1::$module::Cap::KeepHighest(signed(count)));
                self
            }

            /// As [`keep_highest`](Self::keep_highest), for the lowest entries.
            pub fn keep_lowest(mut self, count: u64) -> Self {
                self.request.cap = Some(v1::$module::Cap::KeepLowest(signed(count)));
                self
            }
        }
    )+};
}

macro_rules! evicted_option {
    ($($name:ident => $reporting:ident,)+) => {$(
        impl<'a> $name<'a> {
            /// Also gives what the cap removed, outermost first. Comes after the other options.
            pub fn with_evicted(self) -> $reporting<'a> {
                $reporting { client: self.client, request: self.request }
            }
        }
    )+};
}

evicted_option! {
    ZAdd => ZAddWithEvicted,
    ZAddIncr => ZAddIncrWithEvicted,
    ZIncrBy => ZIncrByWithEvicted,
}

score_conditions!(ZAdd);
cap_options!(ZAdd(z_add_request), ZIncrBy(z_incr_by_request));
write_ttl_options!(ZAdd, ZIncrBy);
rev_option!(ZIncrByWithRank);
tie_aware_option!(ZIncrByWithRank);
