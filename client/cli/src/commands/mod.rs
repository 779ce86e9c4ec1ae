//! Turns Redis commands into the schema's requests.
//!
//! Only spelling is judged here. Whether the options make sense together is the server's to say.

mod combining;
mod control;
mod expiry;
mod keys;
mod members;
mod popping;
mod queues;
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
    /// A command that waits, and so needs its own RPC.
    Blocking(Blocking),
    /// A range to show until the user stops it.
    Watch(v1::ZWatchRequest),
    /// The server's figures whose names contain this.
    Info(String),
    Multi,
    /// A condition for the open transaction.
    Guard(v1::Guard),
    Exec,
    Discard,
    /// The text to show.
    Help(String),
    Quit,
}

/// The request of a command that waits.
#[derive(Debug, Clone, PartialEq)]
pub enum Blocking {
    PopMin(v1::BzPopMinRequest),
    PopMax(v1::BzPopMaxRequest),
    MultiPop(v1::BzmPopRequest),
    Move(v1::BzMoveRequest),
    Claim(v1::ZClaimRequest),
}

impl Blocking {
    /// The same command without the wait, which is what it means inside a transaction.
    pub fn at_once(self) -> v1::Command {
        let pop = |keys, side, count| v1::ZmPopRequest { keys, side, count }.into();
        match self {
            Self::PopMin(request) => pop(request.keys, v1::Side::Min.into(), None),
            Self::PopMax(request) => pop(request.keys, v1::Side::Max.into(), None),
            Self::MultiPop(request) => pop(request.keys, request.side, request.count),
            Self::Move(v1::BzMoveRequest { source, destination, side, count, .. }) => {
                let by = Some(v1::z_move_request::By::Side(side));
                v1::ZMoveRequest { source, destination, by, count }.into()
            }
            Self::Claim(request) => v1::ZClaimRequest { wait: None, ..request }.into(),
        }
    }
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

fn waiting(request: Blocking, shape: Shape) -> Result<Parsed> {
    Ok(Parsed { request: Request::Blocking(request), shape })
}
