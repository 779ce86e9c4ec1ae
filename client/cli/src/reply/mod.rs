//! The server's replies, as the values that Redis would send.

mod digits;
mod info;
mod score;
mod shape;

pub use score::format_score;
pub use shape::{Shape, Unit};
use zset_proto::Reason;

/// A reply in the terms of Redis's protocol, version 2.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Value {
    Nil,
    Integer(i64),
    /// A key, a member or a score.
    Text(String),
    /// A fixed word such as `OK`, which a terminal shows without quotes.
    Status(String),
    Array(Vec<Value>),
    /// A message that starts with its class: `ERR`, `WRONGTYPE` or `EXECABORT`.
    Error(String),
}

impl Value {
    pub(crate) fn status(word: &str) -> Self {
        Self::Status(word.to_owned())
    }

    pub(crate) fn error(cause: impl std::fmt::Display) -> Self {
        Self::Error(format!("ERR {cause}"))
    }

    pub(crate) fn refusal(error: &zset_client::Error) -> Self {
        match error.reason() {
            Some(Reason::WrongType) => Self::Error(format!("WRONGTYPE {error}")),
            _ => Self::error(error),
        }
    }
}
