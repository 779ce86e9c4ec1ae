//! One error type, divided by what the caller should do next.

use std::{error::Error as StdError, fmt, iter};

use tonic::{Code, ConnectError, Status};
use zset_proto::{Reason, v1};

/// Why a call failed. Nothing has changed, unless it is [`Error::OutcomeUnknown`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The arguments are wrong, whatever the data. Fix the call.
    #[error("{0}")]
    Invalid(Failure),
    /// The data, the token or a limit stands in the way, such as a key of the other type or full
    /// memory. The same call fails until that changes.
    #[error("{0}")]
    Refused(Failure),
    /// A transaction's guard did not hold. Read again and decide anew.
    #[error("guard {guard} of the transaction did not hold")]
    GuardFailed {
        /// The first such guard, counted from 0.
        guard: usize,
    },
    /// No server took the call: it could not be reached, is stopping or has no leader. Any call is
    /// safe to send again.
    #[error("{0}")]
    NotSent(Failure),
    /// The deadline passed, the connection broke, the server's disk failed or the leader was lost. A
    /// write may or may not have been applied, so send it again only with its idempotency key, or if
    /// applying it twice does no harm.
    #[error("{0} (outcome unknown)")]
    OutcomeUnknown(Failure),
}

/// The details of an [`Error`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The cause, to match on. `None` for the network's failures and for reasons newer than this
    /// client.
    pub reason: Option<Reason>,
    /// The cause, for people. Its wording may change.
    pub message: String,
    /// Which command of a transaction failed, counted from 0.
    pub command_index: Option<usize>,
    code: Code,
}

impl Error {
    /// The stable name of the cause, if it has one.
    pub fn reason(&self) -> Option<Reason> {
        self.failure()?.reason
    }

    /// Which command of a transaction failed, counted from 0.
    pub fn command_index(&self) -> Option<usize> {
        self.failure()?.command_index
    }

    /// Whether the call's deadline passed.
    pub fn is_timeout(&self) -> bool {
        self.failure().is_some_and(|failure| failure.code == Code::DeadlineExceeded)
    }

    fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Invalid(failure)
            | Self::Refused(failure)
            | Self::NotSent(failure)
            | Self::OutcomeUnknown(failure) => Some(failure),
            Self::GuardFailed { .. } => None,
        }
    }

    /// Turns a failed command's reply into its error.
    #[inline]
    pub(crate) fn check(reply: v1::Reply) -> Result<v1::Reply, Self> {
        match reply.kind {
            Some(v1::reply::Kind::Error(error)) => Err(error.into()),
            _ => Ok(reply),
        }
    }

    pub(crate) fn bad_setup(message: String) -> Self {
        Self::Invalid(Failure::new(Code::InvalidArgument, message))
    }

    pub(crate) fn bad_tls(cause: &(dyn StdError + 'static)) -> Self {
        Self::bad_setup(format!("cannot set up TLS: {}", root(cause)))
    }

    pub(crate) fn unreachable(address: &str, cause: &(dyn StdError + 'static)) -> Self {
        Self::not_sent(format!("cannot connect to {address}: {}", root(cause)))
    }

    pub(crate) fn not_sent(message: String) -> Self {
        Self::NotSent(Failure::new(Code::Unavailable, message))
    }

    pub(crate) fn timed_out() -> Self {
        Self::OutcomeUnknown(Failure::new(Code::DeadlineExceeded, "the deadline passed".into()))
    }

    pub(crate) fn bad_reply() -> Self {
        let message = "the server's reply is missing or answers another command";
        Self::OutcomeUnknown(Failure::new(Code::Internal, message.into()))
    }

    pub(crate) fn from_status(status: &Status, address: &str) -> Self {
        match status.source() {
            None => v1::Error::from(status).into(),
            Some(cause) if causes(cause).any(|cause| cause.is::<ConnectError>()) => {
                Self::unreachable(address, cause)
            }
            Some(cause) => {
                let message = format!("the connection to {address} broke: {}", root(cause));
                Self::OutcomeUnknown(Failure::new(status.code(), message))
            }
        }
    }

    /// Whatever else ends an open pipeline, the commands still unanswered may have been applied.
    pub(crate) fn interrupting_pipeline(self) -> Self {
        let failure = self.failure().filter(|failure| failure.reason != Some(Reason::NoLeader));
        failure.cloned().map_or(self, Self::OutcomeUnknown)
    }
}

impl From<v1::Error> for Error {
    fn from(error: v1::Error) -> Self {
        let from_zset = error.reason.is_some();
        let failure = Failure {
            reason: error.reason().parse().ok(),
            command_index: error.command_index.and_then(|index| index.try_into().ok()),
            code: error.code().into(),
            message: error.message.unwrap_or_default(),
        };
        match failure.code {
            Code::InvalidArgument => Self::Invalid(failure),
            Code::FailedPrecondition
            | Code::NotFound
            | Code::PermissionDenied
            | Code::Unauthenticated
            | Code::Unimplemented => Self::Refused(failure),
            // A proxy can give these two codes after the call has run.
            Code::ResourceExhausted if from_zset => Self::Refused(failure),
            Code::Unavailable
                if matches!(failure.reason, Some(Reason::ShuttingDown | Reason::NoLeader)) =>
            {
                Self::NotSent(failure)
            }
            _ => Self::OutcomeUnknown(failure),
        }
    }
}

impl Failure {
    fn new(code: Code, message: String) -> Self {
        Self { reason: None, message, command_index: None, code }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    iter::successors(Some(error), |&error| error.source())
}

/// The outer errors say little more than "transport error".
fn root<'a>(error: &'a (dyn StdError + 'static)) -> &'a dyn StdError {
    causes(error).last().unwrap_or(error)
}
