//! Runs the commands of standard input through one pipeline.
//!
//! A thread reads and parses. Whatever one read brings is a batch: its commands go to the server
//! and its steps to the printing side, in that order, so a reply that is awaited has always been
//! asked for. Both queues are bounded, so a slow server or reader holds up the input.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use futures_util::{StreamExt, stream};
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use zset_proto::v1;

use super::{
    Fault,
    execute::{Link, flush_before_waiting},
    lines::Lines,
    plan::{Planner, Step},
    report,
};
use crate::output::Printer;

const READ_BYTES: usize = 64 << 10;
const MAX_QUEUED_BATCHES: usize = 8;

struct Batch {
    /// With their line numbers.
    steps: Vec<(u64, Step)>,
    done: oneshot::Sender<()>,
}

pub async fn run(link: &mut Link<'_>, printer: &mut Printer) -> Result<(), Fault> {
    let (commands, outgoing) = mpsc::channel(MAX_QUEUED_BATCHES);
    let (batches, mut incoming) = mpsc::channel(MAX_QUEUED_BATCHES);
    let outgoing = ReceiverStream::new(outgoing).flat_map(stream::iter);
    let mut replies = link.client().await?.raw().pipeline(outgoing).await?;
    let reader = Reader { commands, batches, unsent: Vec::new(), steps: Vec::new() };
    // Not a task of the runtime, which would wait for a blocked read before the program could end.
    let reader = std::thread::spawn(|| reader.run());

    let mut first_failed_line = None;
    while let Some(Batch { steps, done }) = flush_before_waiting(printer, incoming.recv()).await? {
        for (line, step) in steps {
            match link.execute(step, Some(&mut replies), printer).await {
                Ok(()) if printer.errors() > 0 => _ = first_failed_line.get_or_insert(line),
                Ok(()) => {}
                Err(fault @ Fault::Output(_)) => return Err(fault),
                Err(cause) => return Err(Fault::Interrupted { line, cause: Box::new(cause) }),
            }
        }
        let _ = done.send(());
    }
    printer.flush()?;
    match (first_failed_line, printer.errors()) {
        (None, _) => {}
        (Some(line), 1) => report(format!("the command on line {line} failed")),
        (Some(line), count) => report(format!("{count} commands failed, the first on line {line}")),
    }
    reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

struct Reader {
    commands: mpsc::Sender<Vec<v1::Command>>,
    batches: mpsc::Sender<Batch>,
    unsent: Vec<v1::Command>,
    steps: Vec<(u64, Step)>,
}

impl Reader {
    fn run(mut self) -> Result<(), Fault> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        // The added line feed ends a last line that has none.
        let mut input =
            decoder.utf8_passthru(true).strip_bom(true).build(io::stdin()).chain(&b"\n"[..]);
        let (mut lines, mut planner) = (Lines::default(), Planner::default());
        let mut buffer = vec![0; READ_BYTES];
        loop {
            let length = input.read(&mut buffer).map_err(Fault::Input)?;
            let mut unread = &buffer[..length];
            while let Some((line, parsed)) = lines.next_command(&mut unread) {
                let plan = planner.plan(parsed);
                if matches!(plan.step, Step::Quit) {
                    self.send();
                    return planner.finish();
                }
                let blocks = matches!(plan.step, Step::Wait(..) | Step::Watch(..) | Step::Info(_));
                self.unsent.extend(plan.command);
                self.steps.push((line, plan.step));
                // Later commands must not overtake one that goes by another call.
                if blocks && self.send().blocking_recv().is_err() {
                    return Ok(());
                }
            }
            self.send();
            if length == 0 || self.batches.is_closed() {
                return planner.finish();
            }
        }
    }

    /// Sends the batch so far. The result resolves when all of it has been printed.
    fn send(&mut self) -> oneshot::Receiver<()> {
        let (done, printed) = oneshot::channel();
        // If either side has gone, it is the printing side that finds and reports the cause.
        let _ = self.commands.blocking_send(std::mem::take(&mut self.unsent));
        let _ = self.batches.blocking_send(Batch { steps: std::mem::take(&mut self.steps), done });
        printed
    }
}
