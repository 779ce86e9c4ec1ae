//! Streamed replies. A task of its own produces each, because the transport stops polling a stream
//! whose reader stalls: only from outside can the view behind it be released.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tonic::Status;
use zset_proto::{Reason, v1::Reply};

use crate::{error::Error, limits::CHUNK_BYTES, store::output::Chunks};

pub(super) type Stream<T> = stream::BoxStream<'static, Result<T, Status>>;

/// What ends a stream early.
#[derive(Clone)]
pub(crate) struct Cutoff {
    pub stall_timeout: Duration,
    pub shutdown: CancellationToken,
}

pub(super) struct Outbox<T> {
    sender: mpsc::Sender<T>,
    cutoff: Cutoff,
}

impl Cutoff {
    /// Streams what `produce` sends. The stream ends with OK only if `produce` does.
    pub(super) fn stream<T, F>(&self, produce: impl FnOnce(Outbox<T>) -> F) -> Stream<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<(), Status>> + Send + 'static,
    {
        let (sender, mut receiver) = mpsc::channel(1);
        // Dropping the stream stops the task.
        let task = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(produce(Outbox {
            sender,
            cutoff: self.clone(),
        })));
        let ending = stream::once(task).filter_map(|ending| async {
            let ending =
                ending.unwrap_or_else(|_| Err(Status::internal("the reply was cut short")));
            ending.err().map(Err)
        });
        stream::poll_fn(move |context| receiver.poll_recv(context)).map(Ok).chain(ending).boxed()
    }
}

impl<T> Outbox<T> {
    pub async fn send(&self, message: T) -> Result<(), Status> {
        let Cutoff { stall_timeout, .. } = self.cutoff;
        // Sending comes first, so that a write that was applied is answered if it can be.
        tokio::select! {
            biased;
            sent = self.sender.send(message) => {
                sent.map_err(|_| Status::cancelled("the caller has gone"))
            }
            () = self.shutting_down() => Err(Error::shutting_down().into()),
            () = async { tokio::time::sleep(stall_timeout).await } => {
                let message = format_args!("no reply was read for {stall_timeout:?}");
                Err(Error::new(Reason::ReaderStalled, message).into())
            }
        }
    }

    pub async fn shutting_down(&self) {
        self.cutoff.shutdown.cancelled().await;
    }
}

/// Works towards the next chunk, in steps that let other tasks run.
pub(super) async fn next_chunk(chunks: &mut dyn Chunks) -> Result<Reply, Error> {
    loop {
        match chunks.step(CHUNK_BYTES)? {
            Some(chunk) => return Ok(chunk),
            None => tokio::task::yield_now().await,
        }
    }
}
