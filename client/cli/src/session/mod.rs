//! Runs commands from the arguments, from standard input or at a prompt.
//!
//! All three go the same way: `plan` turns a command into a step, and `execute` carries it out.

mod completion;
mod execute;
mod lines;
mod plan;
mod prompt;
mod script;

use std::{
    ffi::OsString,
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use clap::CommandFactory;
use execute::Link;
use plan::Planner;

use crate::{
    Options, ParseError,
    options::Tool,
    output::{CLOSED_PIPE_STATUS, Printer, report},
    parse,
    server::ConnectError,
};

/// What ends a run, unlike an error in a reply.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Server(#[from] zset_client::Error),
    #[error("the server ended the call without a reply (outcome unknown)")]
    NoReply,
    #[error("line {line}: {cause}; stopped, and later lines may or may not have run")]
    Interrupted { line: u64, cause: Box<Fault> },
    #[error("stopped waiting for the reply")]
    Cancelled,
    #[error("MULTI has no EXEC, so its commands were not sent")]
    OpenTransaction,
    #[error("cannot read the input: {0}")]
    Input(io::Error),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

/// Runs the program. The status is a failure if any command of the arguments or of a script failed.
pub async fn run(options: Options) -> ExitCode {
    match options.tool {
        Some(Tool::Transfer(transfer)) => return end_tool(transfer.run(&options.server).await),
        Some(Tool::Cluster(cluster)) => return end_tool(cluster.run(&options.server).await),
        Some(Tool::Completions { shell }) => return print_completions(shell),
        None => {}
    }
    let on_terminal = io::stdout().is_terminal();
    let mut printer = Printer::new(options.format(on_terminal), on_terminal);
    let mut link = Link::new(&options.server);
    let from_arguments = !options.command.is_empty();
    let interactive = !from_arguments && io::stdin().is_terminal();

    let outcome = if from_arguments {
        run_arguments(&options.command, &mut link, &mut printer).await
    } else if interactive {
        prompt::run(&options, &mut link, &mut printer).await
    } else {
        script::run(&mut link, &mut printer).await
    };
    let flushed = printer.abandon_lists().and_then(|()| printer.flush());

    match outcome.and(flushed.map_err(Fault::Output)) {
        Ok(()) => {}
        Err(Fault::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
            // A single command has run by now, but a script may have stopped halfway.
            if !from_arguments {
                return CLOSED_PIPE_STATUS.into();
            }
        }
        Err(fault) => {
            report(fault);
            return ExitCode::FAILURE;
        }
    }
    if interactive || printer.errors() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn end_tool(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
        return CLOSED_PIPE_STATUS.into();
    }
    report(format!("{error:#}"));
    ExitCode::FAILURE
}

fn print_completions(shell: clap_complete::Shell) -> ExitCode {
    // Given standard output itself, clap_complete would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Options::command(), "zset-cli", &mut script);
    let written = io::stdout().write_all(&script);
    written.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn run_arguments(
    command: &[OsString],
    link: &mut Link<'_>,
    printer: &mut Printer,
) -> Result<(), Fault> {
    let words: Option<Vec<_>> = command.iter().map(|word| word.to_str()).collect();
    let parsed = words.ok_or(ParseError::NotUtf8).and_then(|words| parse(&words));
    let mut planner = Planner::default();
    link.run_alone(planner.plan(parsed), printer).await?;
    planner.finish()
}
