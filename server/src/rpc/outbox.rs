//! Streamed replies. A task of its own produces each, because the transport stops polling a stream
//! whose reader stalls: only from outside can the view behind it be released.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use tokio::{sync::mpsc, time::Instant};
use tokio_util::task::AbortOnDropHandle;
use tonic::Status;
use zset_proto::Reason;

use super::Executor;
use crate::{
    capacity::{Pressure, Slot},
    error::{Error, Result},
    limits::CHUNK_BYTES,
    store::output::{Chunk, Chunks},
};

/// How long a reader may stall while memory is full, and while it is overloaded.
const FULL_STALL_TIME: Duration = Duration::from_secs(5);
const OVERLOADED_STALL_TIME: Duration = Duration::from_millis(500);

/// Encoded messages.
pub(super) type Replies = stream::BoxStream<'static, Result<Vec<u8>, Status>>;

pub(super) fn single(message: Vec<u8>) -> Replies {
    stream::iter([Ok(message)]).boxed()
}

pub(super) struct Outbox {
    sender: mpsc::Sender<Vec<u8>>,
    pub executor: Arc<Executor>,
}

impl Executor {
    /// Streams what `produce` sends. The stream ends with OK only if `produce` does.
    pub(super) fn stream<F>(
        self: &Arc<Self>,
        slot: Slot,
        produce: impl FnOnce(Outbox) -> F,
    ) -> Replies
    where
        F: Future<Output = Result<(), Status>> + Send + 'static,
    {
        let (sender, mut receiver) = mpsc::channel(1);
        let producing = produce(Outbox { sender, executor: Arc::clone(self) });
        // Dropping the stream stops the task.
        let task = AbortOnDropHandle::new(tokio::spawn(async {
            let _slot = slot;
            producing.await
        }));
        let ending = stream::once(task).filter_map(|ending| async {
            let ending =
                ending.unwrap_or_else(|_| Err(Status::internal("the reply was cut short")));
            ending.err().map(Err)
        });
        stream::poll_fn(move |context| receiver.poll_recv(context)).map(Ok).chain(ending).boxed()
    }

    /// Works towards the next chunk, in steps that let other tasks run.
    pub(super) async fn next_chunk(&self, chunks: &mut dyn Chunks) -> Result<Chunk> {
        loop {
            let _turn = match chunks.long_step_bytes() {
                Some(bytes) => Some(self.long_turn(bytes).await?),
                None => None,
            };
            match chunks.step(CHUNK_BYTES)? {
                Some(chunk) => return Ok(chunk),
                None => tokio::task::yield_now().await,
            }
        }
    }
}

impl Outbox {
    pub async fn send(&self, message: Vec<u8>) -> Result<()> {
        self.room().await?.send(message);
        Ok(())
    }

    /// Call before making a large message, so that a stalled reader does not hold one more.
    pub async fn wait_for_room(&self) -> Result<()> {
        self.room().await.map(drop)
    }

    async fn room(&self) -> Result<mpsc::Permit<'_, Vec<u8>>> {
        // Room comes first, so that a write that was applied is answered if it can be.
        tokio::select! {
            biased;
            room = self.sender.reserve() => room.map_err(|_| Error::new(Reason::ReaderStalled, "the caller has gone")),
            () = self.executor.stopping.cancelled() => Err(Error::shutting_down()),
            error = self.stall() => Err(self.executor.metrics.refused("", error)),
        }
    }

    async fn stall(&self) -> Error {
        let (since, usual) = (Instant::now(), self.executor.stall_timeout);
        loop {
            tokio::time::sleep(usual.min(OVERLOADED_STALL_TIME)).await;
            let allowed = match self.executor.capacity.memory.pressure() {
                Pressure::None => usual,
                Pressure::Full => usual.min(FULL_STALL_TIME),
                Pressure::Overloaded => usual.min(OVERLOADED_STALL_TIME),
            };
            if since.elapsed() >= allowed {
                return Error::new(
                    Reason::ReaderStalled,
                    format_args!("no reply was read for {allowed:?}"),
                );
            }
        }
    }
}
