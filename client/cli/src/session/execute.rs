//! Carries out steps: calls the server and prints what it answers.

use std::{io, pin::pin};

use futures_util::{FutureExt, stream};
use zset_client::{Client, Error, raw::Replies};
use zset_proto::v1;

use super::{
    Fault,
    plan::{Plan, Step},
};
use crate::{Blocking, Shape, Value, output::Printer, server::Server};

/// The connection, made on first use. After a break the client connects again by itself.
pub struct Link<'a> {
    server: &'a Server,
    client: Option<Client>,
}

impl<'a> Link<'a> {
    pub fn new(server: &'a Server) -> Self {
        Self { server, client: None }
    }

    pub async fn client(&mut self) -> Result<&Client, Fault> {
        let client = match self.client.take() {
            Some(client) => client,
            None => self.server.connect().await?,
        };
        Ok(self.client.insert(client))
    }

    /// Runs one command in a call of its own, which ends if this future is dropped.
    pub async fn run_alone(&mut self, plan: Plan, printer: &mut Printer) -> Result<(), Fault> {
        let mut replies = None;
        if let Some(command) = plan.command {
            replies = Some(self.client().await?.raw().pipeline(stream::iter([command])).await?);
        }
        self.execute(plan.step, replies.as_mut(), printer).await
    }

    /// `replies` is the pipeline that the step's command, if any, was sent into.
    pub async fn execute(
        &mut self,
        step: Step,
        replies: Option<&mut Replies>,
        printer: &mut Printer,
    ) -> Result<(), Fault> {
        match step {
            Step::Print(value) => printer.value(&value)?,
            Step::Help(text) => printer.help(text)?,
            Step::Reply(shape) => {
                print_reply(&shape, replies.ok_or(Fault::NoReply)?, printer).await?;
            }
            Step::Wait(request, shape) => {
                printer.flush()?;
                match request.call(self.client().await?).await {
                    Ok(reply) => printer.value(&shape.value([reply]))?,
                    Err(error) => print_refusal(error, printer)?,
                }
            }
            Step::Watch(range, shape) => {
                printer.flush()?;
                match watch(self.client().await?, range, &shape, printer).await {
                    Err(Fault::Server(error)) => print_refusal(error, printer)?,
                    outcome => outcome?,
                }
            }
            Step::Info(filter) => match self.client().await?.info().await {
                Ok(info) => printer.value(&Value::info(&info, &filter))?,
                Err(error) => print_refusal(error, printer)?,
            },
            Step::Quit => {}
        }
        Ok(())
    }
}

impl Blocking {
    /// Waits for the reply, which has the form of that to [`Blocking::at_once`].
    pub async fn call(self, client: &Client) -> Result<v1::Reply, Error> {
        let (key, entries) = match self {
            Self::PopMin(request) => {
                let v1::BzPopMinResponse { key, entry } = client.raw().bzpopmin(request).await?;
                (key, Vec::from_iter(entry))
            }
            Self::PopMax(request) => {
                let v1::BzPopMaxResponse { key, entry } = client.raw().bzpopmax(request).await?;
                (key, Vec::from_iter(entry))
            }
            Self::MultiPop(request) => {
                let v1::BzmPopResponse { key, entries } = client.raw().bzmpop(request).await?;
                (key, entries)
            }
            Self::Move(request) => {
                let v1::BzMoveResponse { entries } = client.raw().bzmove(request).await?;
                return Ok(v1::ZMoveResponse { entries }.into());
            }
            Self::Claim(request) => return Ok(client.raw().zclaim(request).await?.into()),
        };
        Ok(v1::ZmPopResponse { key, entries }.into())
    }
}

async fn watch(
    client: &Client,
    range: v1::ZWatchRequest,
    shape: &Shape,
    printer: &mut Printer,
) -> Result<(), Fault> {
    let mut states = client.raw().zwatch(range).await?;
    while let Some(state) = states.next().await {
        printer.value(&shape.entries(state?.entries))?;
        printer.end_state()?;
    }
    Err(Fault::NoReply)
}

/// A refusal is the command's reply. Any other failure ends the run.
fn print_refusal(error: Error, printer: &mut Printer) -> Result<(), Fault> {
    match error {
        Error::Invalid(_) | Error::Refused(_) => Ok(printer.value(&Value::refusal(&error))?),
        _ => Err(error.into()),
    }
}

/// Awaits `future`, but first shows what has been printed if that means waiting.
pub async fn flush_before_waiting<T>(
    printer: &mut Printer,
    future: impl Future<Output = T>,
) -> io::Result<T> {
    let mut future = pin!(future);
    if let Some(ready) = future.as_mut().now_or_never() {
        return Ok(ready);
    }
    printer.flush()?;
    Ok(future.await)
}

/// Prints a long reply chunk by chunk, so that its size does not matter.
async fn print_reply(
    shape: &Shape,
    replies: &mut Replies,
    printer: &mut Printer,
) -> Result<(), Fault> {
    let mut chunk = next_chunk(replies, printer).await?;
    if !chunk.more() {
        return Ok(printer.value(&shape.value([chunk]))?);
    }
    let cursor = shape.cursor();
    if let Some(cursor) = &cursor {
        printer.open_list()?;
        printer.items(std::slice::from_ref(cursor))?;
    }
    printer.open_list()?;
    loop {
        let more = chunk.more();
        match shape.chunk(chunk) {
            Value::Array(items) => printer.items(&items)?,
            error => {
                printer.abandon_lists()?;
                return Ok(printer.value(&error)?);
            }
        }
        if !more {
            break;
        }
        chunk = next_chunk(replies, printer).await?;
    }
    if cursor.is_some() {
        printer.close_list()?;
    }
    Ok(printer.close_list()?)
}

async fn next_chunk(replies: &mut Replies, printer: &mut Printer) -> Result<v1::Reply, Fault> {
    Ok(flush_before_waiting(printer, replies.next()).await?.ok_or(Fault::NoReply)??)
}
