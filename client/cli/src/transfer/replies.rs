//! Reads the replies of a pipeline in which every command should succeed.

use anyhow::{Context, Result};
use zset_client::{Error, raw::Replies};
use zset_proto::v1::reply::Kind;

pub const WRONG_REPLY: &str = "the server's reply is missing or answers another command";

pub async fn next(replies: &mut Replies) -> Result<Kind> {
    match replies.next().await.transpose()?.and_then(|reply| reply.kind).context(WRONG_REPLY)? {
        Kind::Error(error) => Err(Error::from(error).into()),
        kind => Ok(kind),
    }
}
