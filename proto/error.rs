//! An error's two forms on the wire: a gRPC status, and `Error` inside a pipeline.

use std::collections::HashMap;

use tonic::{Code, Status, metadata::MetadataValue};
use tonic_types::{ErrorDetails, StatusExt};

use crate::v1::Error;

const DOMAIN: &str = "zset";
const REASON_TRAILER: &str = "zset-reason";
const COMMAND_INDEX_TRAILER: &str = "zset-command-index";

/// The stable name of an error's cause.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumIter,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum Reason {
    /// A required field is unset or empty.
    MissingField,
    /// A field holds NaN, a negative limit, an unknown enum number or the like.
    InvalidValue,
    /// Fields exclude each other or do not match.
    ConflictingFields,
    /// The command cannot run in a pipeline or a transaction.
    NotAllowedHere,
    /// The key holds the other type.
    WrongType,
    /// An increment would add opposite infinities.
    NanResult,
    /// The key to rename is missing.
    NoSuchKey,
    /// The token is missing or wrong.
    BadToken,
    /// The token does not allow this command or key.
    AccessDenied,
    /// The request passes a stated limit.
    LimitExceeded,
    /// A reply that is not streamed would pass 4 MiB.
    ReplyTooLarge,
    /// The caller stopped reading a stream, or stopped in the middle of a request.
    ReaderStalled,
    /// There is no room in memory for this call.
    MemoryFull,
    /// Too many streams, waiters or watches are open.
    TooManyCalls,
    /// There is no room on disk for this write.
    DiskFull,
    /// The server is stopping.
    ShuttingDown,
    /// The node cannot reach a leader with a majority behind it.
    NoLeader,
    /// The disk failed, or the leader was lost, under this write. It may turn out to be applied.
    OutcomeUnknown,
    /// The idempotency key belongs to another command.
    IdempotencyKeyReused,
    /// Not every node of the cluster understands this command yet.
    UpgradePending,
    /// The cluster cannot be changed in this way now.
    BadClusterChange,
}

impl Reason {
    /// The status code that goes with this reason.
    pub fn code(self) -> Code {
        match self {
            Self::MissingField
            | Self::InvalidValue
            | Self::ConflictingFields
            | Self::NotAllowedHere => Code::InvalidArgument,
            Self::WrongType
            | Self::NanResult
            | Self::IdempotencyKeyReused
            | Self::UpgradePending
            | Self::BadClusterChange => Code::FailedPrecondition,
            Self::BadToken => Code::Unauthenticated,
            Self::AccessDenied => Code::PermissionDenied,
            Self::NoSuchKey => Code::NotFound,
            Self::LimitExceeded
            | Self::ReplyTooLarge
            | Self::ReaderStalled
            | Self::MemoryFull
            | Self::TooManyCalls
            | Self::DiskFull => Code::ResourceExhausted,
            Self::ShuttingDown | Self::NoLeader | Self::OutcomeUnknown => Code::Unavailable,
        }
    }
}

impl Error {
    /// An error with the code that goes with `reason`.
    pub fn new(reason: Reason, message: String) -> Self {
        Self {
            code: Some(reason.code().into()),
            reason: Some(reason.to_string()),
            message: Some(message),
            command_index: None,
        }
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let index = error.command_index;
        let metadata: HashMap<_, _> =
            index.iter().map(|index| ("command_index".to_owned(), index.to_string())).collect();
        let details = ErrorDetails::with_error_info(error.reason(), DOMAIN, metadata);
        let mut status = Status::with_error_details(error.code().into(), error.message(), details);
        if let Ok(reason) = MetadataValue::try_from(error.reason()) {
            status.metadata_mut().insert(REASON_TRAILER, reason);
        }
        if let Some(index) = index {
            status.metadata_mut().insert(COMMAND_INDEX_TRAILER, index.into());
        }
        status
    }
}

/// `reason` stays unset for a status that zset did not make, such as a broken connection.
impl From<&Status> for Error {
    fn from(status: &Status) -> Self {
        let trailer = |name| status.metadata().get(name).and_then(|value| value.to_str().ok());
        Self {
            code: Some(status.code().into()),
            reason: trailer(REASON_TRAILER).map(str::to_owned),
            message: Some(status.message().to_owned()),
            command_index: trailer(COMMAND_INDEX_TRAILER).and_then(|index| index.parse().ok()),
        }
    }
}
