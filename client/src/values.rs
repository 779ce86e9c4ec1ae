//! What commands take and return, and its form in the schema.

use std::time::Duration;

use zset_proto::v1;

/// A member of a sorted set with its score.
///
/// Commands take a `(member, score)` pair in its place, and it compares equal to one.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// Any text, the empty string too.
    pub member: String,
    /// May be infinite, but not NaN.
    pub score: f64,
}

impl<M: Into<String>, S: Into<f64>> From<(M, S)> for Entry {
    fn from((member, score): (M, S)) -> Self {
        Self { member: member.into(), score: score.into() }
    }
}

impl<M: AsRef<str>> PartialEq<(M, f64)> for Entry {
    fn eq(&self, (member, score): &(M, f64)) -> bool {
        self.member == member.as_ref() && self.score == *score
    }
}

impl From<v1::Entry> for Entry {
    fn from(entry: v1::Entry) -> Self {
        Self { score: entry.score(), member: entry.member.unwrap_or_default() }
    }
}

impl From<Entry> for v1::Entry {
    fn from(entry: Entry) -> Self {
        Self { member: Some(entry.member), score: Some(entry.score), ..Default::default() }
    }
}

impl From<&Entry> for Entry {
    fn from(entry: &Entry) -> Self {
        entry.clone()
    }
}

/// An entry with its rank. It compares equal to `(rank, member, score)`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Ranked {
    /// The rank in the whole set, from 0, counted in the direction of reading.
    pub rank: u64,
    /// The member.
    pub member: String,
    /// Its score.
    pub score: f64,
}

impl<M: AsRef<str>> PartialEq<(u64, M, f64)> for Ranked {
    fn eq(&self, (rank, member, score): &(u64, M, f64)) -> bool {
        self.rank == *rank && self.member == member.as_ref() && self.score == *score
    }
}

impl From<v1::Entry> for Ranked {
    fn from(entry: v1::Entry) -> Self {
        let (rank, Entry { member, score }) = (count(entry.rank), entry.into());
        Self { rank, member, score }
    }
}

impl From<&Ranked> for Entry {
    fn from(ranked: &Ranked) -> Self {
        Self { member: ranked.member.clone(), score: ranked.score }
    }
}

/// What a `zadd` did. See [`ZAdd::changes`](crate::commands::ZAdd::changes).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changes {
    /// How many members were new.
    pub added: u64,
    /// How many members got a different score.
    pub updated: u64,
}

/// Where a `zincrby` left its member.
///
/// See [`ZIncrBy::with_rank`](crate::commands::ZIncrBy::with_rank).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Standing {
    /// The new score.
    pub score: f64,
    /// The new rank, from 0. `None` if the cap evicted the member.
    pub rank: Option<u64>,
    /// What the cap removed, outermost first.
    pub evicted: Vec<Entry>,
}

/// The answer of [`rate_limit`](crate::Client::rate_limit).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[must_use = "a refusal is not an error: look at `allowed`"]
pub struct Verdict {
    /// Whether the call may go ahead.
    pub allowed: bool,
    /// What is left of the limit after this call.
    pub remaining: u64,
    /// How long until this cost would be allowed, if nobody else calls. Zero when it is allowed,
    /// and `None` when it is above the limit and so never will be.
    pub retry_after: Option<Duration>,
}

/// An end of a sorted set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The lowest entries.
    Min,
    /// The highest entries.
    Max,
}

impl Side {
    pub(crate) fn number(self) -> i32 {
        match self {
            Self::Min => v1::Side::Min.into(),
            Self::Max => v1::Side::Max.into(),
        }
    }
}

/// How the weighted scores of a member combine in a union or an intersection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aggregate {
    /// The sum, which is the default.
    Sum,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// Scores are ignored: the sum of the weights of the inputs that hold the member.
    Count,
}

impl Aggregate {
    pub(crate) fn number(self) -> i32 {
        match self {
            Self::Sum => v1::Aggregate::Sum.into(),
            Self::Min => v1::Aggregate::Min.into(),
            Self::Max => v1::Aggregate::Max.into(),
            Self::Count => v1::Aggregate::Count.into(),
        }
    }
}

/// What a key holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyType {
    /// A sorted set.
    ZSet,
    /// A set.
    Set,
}

impl KeyType {
    pub(crate) fn number(self) -> i32 {
        match self {
            Self::ZSet => v1::KeyType::Zset.into(),
            Self::Set => v1::KeyType::Set.into(),
        }
    }

    pub(crate) fn from_schema(key_type: v1::KeyType) -> Option<Self> {
        match key_type {
            v1::KeyType::Zset => Some(Self::ZSet),
            v1::KeyType::Set => Some(Self::Set),
            v1::KeyType::Unspecified => None,
        }
    }
}

/// Converts each item of a list, on its way into a request or out of a response.
pub(crate) fn list<T>(items: impl IntoIterator<Item = impl Into<T>>) -> Vec<T> {
    items.into_iter().map(Into::into).collect()
}

/// The schema's integers are signed. No set is large enough to tell `u64::MAX` from `i64::MAX`.
pub(crate) fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// A count that every response sets.
pub(crate) fn count(number: Option<i64>) -> u64 {
    number.map_or(0, i64::unsigned_abs)
}
