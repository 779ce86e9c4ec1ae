//! Why a command was refused. The reason tells callers what to do; the message is for people.

use std::fmt::{self, Display};

use zset_proto::{
    Reason,
    v1::{self, Reply},
};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Boxed, so that results stay small on the path that succeeds.
#[derive(Debug, Clone)]
pub(crate) struct Error(Box<v1::Error>);

impl Error {
    #[cold]
    pub fn new(reason: Reason, message: impl Display) -> Self {
        Self(Box::new(v1::Error::new(reason, message.to_string())))
    }

    pub fn missing(field: impl Display) -> Self {
        Self::new(Reason::MissingField, format_args!("`{field}` is required"))
    }

    pub fn invalid(field: impl Display, problem: impl Display) -> Self {
        Self::new(Reason::InvalidValue, format_args!("`{field}` {problem}"))
    }

    pub fn conflict(first: &str, second: &str) -> Self {
        let message = format_args!("`{first}` and `{second}` exclude each other");
        Self::new(Reason::ConflictingFields, message)
    }

    pub fn over_limit(field: impl Display, size: impl Display, limit: usize, unit: &str) -> Self {
        let message = format_args!("`{field}` has {size} {unit}; the limit is {limit}");
        Self::new(Reason::LimitExceeded, message)
    }

    pub fn reply_too_large(advice: &str) -> Self {
        Self::new(Reason::ReplyTooLarge, format_args!("the reply would pass 4 MiB; {advice}"))
    }

    pub fn would_wait() -> Self {
        Self::new(
            Reason::NotAllowedHere,
            "`wait` needs the command's own RPC: nothing waits in a pipeline or a transaction",
        )
    }

    pub fn denied(why: impl Display) -> Self {
        Self::new(Reason::AccessDenied, why)
    }

    pub fn reason(&self) -> &str {
        self.0.reason()
    }

    pub fn disk_full() -> Self {
        Self::new(
            Reason::DiskFull,
            "the server's disk is nearly full; delete data, or give it more room",
        )
    }

    pub fn is(&self, reason: Reason) -> bool {
        self.0.reason() == <&str>::from(reason)
    }

    pub fn shutting_down() -> Self {
        Self::new(Reason::ShuttingDown, "the server is shutting down")
    }

    pub fn no_leader(why: impl Display) -> Self {
        Self::new(Reason::NoLeader, format_args!("{why}; nothing was applied"))
    }

    pub fn idempotency_key_reused() -> Self {
        let message = "this idempotency key was used for another command on the same key";
        Self::new(Reason::IdempotencyKeyReused, message)
    }

    pub fn leader_lost() -> Self {
        let message =
            "the leader was lost, or got no answer from a majority; this write may be applied";
        Self::new(Reason::OutcomeUnknown, message)
    }

    /// Names the part of the request that the error is about.
    pub fn within(mut self, field: &str, index: usize) -> Self {
        self.0.message = Some(format!("{field}[{index}]: {}", self.0.message()));
        self
    }

    /// Names the command of a transaction that failed.
    pub fn in_command(self, index: usize) -> Self {
        let mut error = self.within("commands", index);
        error.0.command_index = Some(index as i64);
        error
    }
}

impl From<v1::Error> for Error {
    fn from(error: v1::Error) -> Self {
        Self(Box::new(error))
    }
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        (*error.0).into()
    }
}

impl From<Error> for tonic::Status {
    fn from(error: Error) -> Self {
        (*error.0).into()
    }
}

/// A caller's text in a message: escaped, and short enough for a header.
pub(crate) struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const MAX_BYTES: usize = 100;
        let shown = &self.0[..self.0.floor_char_boundary(MAX_BYTES)];
        write!(out, "{shown:?}{}", if shown.len() < self.0.len() { "..." } else { "" })
    }
}
