//! The unit of an export or an import: one member of one key.

use zset_client::proto::{MAX_KEY_BYTES, MAX_MEMBER_BYTES};

/// Unix milliseconds.
pub type Moment = i64;

pub struct Row<'a> {
    pub key: &'a str,
    pub key_expires: Option<Moment>,
    pub member: Member,
}

#[derive(PartialEq)]
pub struct Member {
    pub name: String,
    /// Present exactly in a sorted set.
    pub score: Option<f64>,
    pub expires: Option<Moment>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Kind {
    #[default]
    SortedSet,
    Set,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::SortedSet, Self::Set];

    /// What TYPE answers.
    pub fn name(self) -> &'static str {
        match self {
            Self::SortedSet => "zset",
            Self::Set => "set",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }
}

impl Member {
    pub fn kind(&self) -> Kind {
        if self.score.is_some() { Kind::SortedSet } else { Kind::Set }
    }
}

/// Why zset cannot hold a key or a member.
#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("is not UTF-8")]
    NotUtf8,
    #[error("is empty")]
    Empty,
    #[error("has {length} bytes, and the limit is {limit}")]
    TooLong { length: usize, limit: usize },
}

pub fn check_key(key: &[u8]) -> Result<&str, Unfit> {
    if key.is_empty() { Err(Unfit::Empty) } else { check(key, MAX_KEY_BYTES) }
}

pub fn check_member(member: &[u8]) -> Result<&str, Unfit> {
    check(member, MAX_MEMBER_BYTES)
}

fn check(text: &[u8], limit: usize) -> Result<&str, Unfit> {
    if text.len() > limit {
        return Err(Unfit::TooLong { length: text.len(), limit });
    }
    str::from_utf8(text).map_err(|_| Unfit::NotUtf8)
}
