//! One Pipeline stream that carries the brief calls of many tasks.
//!
//! A task owns the stream. Replies come in the order of the commands, and a brief command has
//! exactly one, so a queue of callers matches them up. It sends each command once; retrying is
//! the caller's affair.

use std::{collections::VecDeque, pin::pin};

use futures_util::{StreamExt, stream};
use tokio::sync::{mpsc, oneshot};
use zset_proto::v1;

use super::Connection;
use crate::Error;

/// A larger command has a call of its own, so that it neither delays the others nor, by passing a
/// limit, ends their stream.
pub(super) const MAX_COMMAND_BYTES: usize = 8 << 10;
/// With the size above, this keeps a message within the server's limits on bytes and items.
const MAX_COMMANDS_A_MESSAGE: usize = 256;
/// Further callers wait, so that calls given up while the server stalls do not pile up.
const MAX_QUEUED_CALLS: usize = 4096;

type Caller = oneshot::Sender<Result<v1::Reply, Error>>;
type Call = (v1::Command, Caller);

/// The stream and its task end with the last clone.
#[derive(Debug, Clone)]
pub(super) struct SharedStream(mpsc::Sender<Call>);

impl SharedStream {
    pub fn spawn(connection: Connection) -> Self {
        let (sender, queue) = mpsc::channel(MAX_QUEUED_CALLS);
        tokio::spawn(Carrier { queue, unsent: Vec::new(), sent: VecDeque::new() }.run(connection));
        Self(sender)
    }

    pub async fn call(&self, command: v1::Command) -> Result<v1::Reply, Error> {
        let (caller, reply) = oneshot::channel();
        self.0.send((command, caller)).await.map_err(|_| Error::bad_reply())?;
        reply.await.map_err(|_| Error::bad_reply())?
    }
}

struct Carrier {
    queue: mpsc::Receiver<Call>,
    /// The next message.
    unsent: Vec<Call>,
    sent: VecDeque<Caller>,
}

impl Carrier {
    /// Opens a stream whenever there is a call and none is open.
    async fn run(mut self, connection: Connection) {
        while self.queue.recv_many(&mut self.unsent, MAX_COMMANDS_A_MESSAGE).await > 0 {
            let Err(error) = self.carry(&connection).await else { return };
            let unsent = self.unsent.drain(..).map(|(_, caller)| caller);
            for caller in self.sent.drain(..).chain(unsent) {
                _ = caller.send(Err(error.clone()));
            }
        }
    }

    /// Runs until the stream fails, or no client is left.
    async fn carry(&mut self, connection: &Connection) -> Result<(), Error> {
        let (messages, mut outgoing) = mpsc::channel(1);
        let outgoing = stream::poll_fn(move |context| outgoing.poll_recv(context));
        let mut replies = pin!(connection.pipeline_once(outgoing, None).await?);
        loop {
            tokio::select! {
                biased;
                replies = replies.next() => {
                    for reply in replies.ok_or_else(Error::bad_reply)?? {
                        _ = self.sent.pop_front().ok_or_else(Error::bad_reply)?.send(Ok(reply));
                    }
                }
                Ok(room) = messages.reserve(), if !self.unsent.is_empty() => {
                    room.send(self.next_message());
                }
                taken = self.queue.recv_many(&mut self.unsent, MAX_COMMANDS_A_MESSAGE),
                    if self.unsent.is_empty() =>
                {
                    if taken == 0 {
                        return Ok(());
                    }
                    // The first caller wakes this task ahead of the others that are ready to call.
                    tokio::task::yield_now().await;
                }
            }
        }
    }

    /// Leaves out the calls that were given up while they waited.
    fn next_message(&mut self) -> v1::PipelineRequest {
        while self.unsent.len() < MAX_COMMANDS_A_MESSAGE
            && let Ok(call) = self.queue.try_recv()
        {
            self.unsent.push(call);
        }
        let mut commands = Vec::with_capacity(self.unsent.len());
        for (command, caller) in self.unsent.drain(..).filter(|(_, caller)| !caller.is_closed()) {
            commands.push(command);
            self.sent.push_back(caller);
        }
        v1::PipelineRequest { commands }
    }
}
