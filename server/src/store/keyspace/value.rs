//! What a key holds.

use std::sync::LazyLock;

use zset_engine::{Score, SortedSet};
use zset_proto::Reason;

use crate::{
    clock::Millis,
    error::{Error, Quoted, Result},
};

/// What a missing key reads as.
pub(crate) static EMPTY: LazyLock<SortedSet> = LazyLock::new(SortedSet::default);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Type {
    Zset,
    /// A sorted set whose members all have [`set_score`], which costs no memory.
    Set,
}

pub(crate) fn set_score() -> Score {
    Score::or_zero(1.0)
}

impl Type {
    fn name(self) -> &'static str {
        match self {
            Self::Zset => "a sorted set",
            Self::Set => "a set",
        }
    }
}

/// Cloning is O(1).
#[derive(Clone)]
pub(crate) struct Value {
    pub r#type: Type,
    pub set: SortedSet,
    /// Boxed, so that keys without one do not pay for it.
    deadline: Option<Box<Millis>>,
}

impl Value {
    pub fn new(r#type: Type, set: SortedSet) -> Self {
        Self { r#type, set, deadline: None }
    }

    /// When the key expires.
    pub fn deadline(&self) -> Option<Millis> {
        self.deadline.as_deref().copied()
    }

    pub fn set_deadline(&mut self, deadline: Option<Millis>) {
        self.deadline = deadline.map(Box::new);
    }

    /// When the next purge has something to do here.
    pub fn due(&self) -> Option<Millis> {
        self.deadline()
    }

    /// About what the value takes in a snapshot, without its key.
    #[inline]
    pub fn stored_bytes(&self) -> usize {
        let bytes_a_member = if self.r#type == Type::Set { 1 } else { 9 };
        24 + self.set.member_bytes() + self.set.len() * bytes_a_member
    }

    #[inline]
    pub fn expect_type(&self, key: &str, wanted: Type) -> Result<()> {
        if self.r#type == wanted {
            return Ok(());
        }
        let (key, held, wanted) = (Quoted(key), self.r#type.name(), wanted.name());
        Err(Error::new(Reason::WrongType, format_args!("key {key} holds {held}, not {wanted}")))
    }
}
