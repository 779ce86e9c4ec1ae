//! Calls in the schema's own messages, for programs that learn their commands at run time.

use std::task::Poll;

use futures_util::{Stream, StreamExt, stream};
use zset_proto::v1;

use crate::{
    Error, Streamed,
    transport::{Connection, Outbox},
};

/// The untyped calls of a client. See [`Client::raw`](crate::Client::raw).
#[derive(Debug, Clone, Copy)]
pub struct Raw<'a> {
    pub(crate) connection: &'a Connection,
}

/// A pipeline's replies as the server sends them.
///
/// A long reply comes in chunks, each but the last with `more`. A failed command is a reply with
/// `error`; an `Err` is the failure of the pipeline itself, and its last item.
pub type Replies = Streamed<v1::Reply>;

impl Raw<'_> {
    /// Sends `commands` in the background, those that are ready together in one message.
    ///
    /// Keep reading the replies: the server stops taking commands while they pile up.
    pub async fn pipeline(
        self,
        commands: impl Stream<Item = v1::Command> + Send + 'static,
    ) -> Result<Replies, Error> {
        let mut commands = commands.boxed().fuse();
        let mut outbox = Outbox::default();
        let messages = stream::poll_fn(move |context| {
            while !outbox.has_full_message()
                && let Poll::Ready(Some(command)) = commands.poll_next_unpin(context)
            {
                outbox.push(command);
            }
            match outbox.pop() {
                None if !commands.is_done() => Poll::Pending,
                message => Poll::Ready(message),
            }
        });
        Ok(Streamed::new(self.connection.pipeline(messages).await?))
    }

    /// Calls BZPopMin, which cannot run in a pipeline.
    pub async fn bzpopmin(
        self,
        request: v1::BzPopMinRequest,
    ) -> Result<v1::BzPopMinResponse, Error> {
        self.connection.unary(request).await
    }

    /// Calls BZPopMax, which cannot run in a pipeline.
    pub async fn bzpopmax(
        self,
        request: v1::BzPopMaxRequest,
    ) -> Result<v1::BzPopMaxResponse, Error> {
        self.connection.unary(request).await
    }

    /// Calls BZMPop, which cannot run in a pipeline.
    pub async fn bzmpop(self, request: v1::BzmPopRequest) -> Result<v1::BzmPopResponse, Error> {
        self.connection.unary(request).await
    }

    /// Calls BZMove, which cannot run in a pipeline.
    pub async fn bzmove(self, request: v1::BzMoveRequest) -> Result<v1::BzMoveResponse, Error> {
        self.connection.unary(request).await
    }

    /// Calls ZClaim, which cannot run in a pipeline if it has a `wait`.
    pub async fn zclaim(self, request: v1::ZClaimRequest) -> Result<v1::ZClaimResponse, Error> {
        self.connection.unary(request).await
    }

    /// Calls ZWatch. Each read gives the latest state, and skips any that came before it.
    pub async fn zwatch(
        self,
        request: v1::ZWatchRequest,
    ) -> Result<Streamed<v1::ZWatchResponse>, Error> {
        Ok(Streamed::of_items(self.connection.watch(request).await?))
    }

    /// Calls Backup. The chunks make a whole file only if none is an error.
    pub async fn backup(self) -> Result<Streamed<v1::BackupResponse>, Error> {
        Ok(Streamed::of_items(self.connection.call(v1::BackupRequest {}).await?))
    }
}
