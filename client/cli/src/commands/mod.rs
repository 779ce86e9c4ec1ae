//! Turns Redis commands into the schema's requests.
//!
//! Only spelling is judged here. Whether the options make sense together is the server's to say.

mod combining;
mod control;
mod keys;
mod members;
mod popping;
mod ranges;
mod scans;
mod sets;
pub mod table;

use zset_proto::v1;

use crate::{
    Shape,
    syntax::{Arguments, ParseError, Result, split},
};

/// A command: what to send, and how to present its reply.
#[derive(Debug, Clone, PartialEq)]
pub struct Parsed {
    pub request: Request,
    pub shape: Shape,
}

/// What a command asks for.
#[derive(Debug, Clone, PartialEq)]
pub enum Request {
    /// Anything that can run in a pipeline.
    Command(v1::Command),
    /// A pop that waits, and so needs its own RPC.
    Blocking(Blocking),
    Multi,
    /// A condition for the open transaction.
    Guard(v1::Guard),
    Exec,
    Discard,
    /// The text to show.
    Help(String),
    Quit,
}

/// The request of a pop that waits.
#[derive(Debug, Clone, PartialEq)]
pub enum Blocking {
    PopMin(v1::BzPopMinRequest),
    PopMax(v1::BzPopMaxRequest),
    MultiPop(v1::BzmPopRequest),
}

/// Reads a command from its words: the name, in any letter case, and then its arguments.
pub fn parse(args: &[&str]) -> Result<Parsed> {
    let (name, words) = args.split_first().ok_or(ParseError::Empty)?;
    let spec = table::find(name).ok_or_else(|| ParseError::unknown_command(name))?;
    let mut arguments = Arguments::new(spec.name, spec.syntax, words);
    let parsed = (spec.parse)(&mut arguments)?;
    arguments.finish()?;
    Ok(parsed)
}

/// Reads a line of input. A blank line or a comment gives nothing.
pub fn parse_line(line: &str) -> Option<Result<Parsed>> {
    // Files that were joined have a byte order mark in the middle.
    let line = line.trim_start_matches('\u{feff}').trim_ascii_start();
    if line.is_empty() || line.starts_with('#') {
        return None;
    }
    Some(split(line).and_then(|words| parse(&words.iter().map(AsRef::as_ref).collect::<Vec<_>>())))
}

fn plain(request: impl Into<v1::Command>) -> Result<Parsed> {
    shaped(request, Shape::Plain)
}

fn shaped(request: impl Into<v1::Command>, shape: Shape) -> Result<Parsed> {
    Ok(Parsed { request: Request::Command(request.into()), shape })
}
