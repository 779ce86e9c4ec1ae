//! Pops from the ends of sorted sets, at once or after waiting.

use prost_types::Duration;
use zset_proto::v1::{self, Side};

use super::{Blocking, Parsed, Request, plain, shaped};
use crate::{
    Shape,
    syntax::{Arguments, ParseError, Result, numbers},
};

pub fn zpopmin(args: &mut Arguments) -> Result<Parsed> {
    let (key, count) = (args.text()?, args.optional(Arguments::integer)?);
    shaped(v1::ZPopMinRequest { key, count }, Shape::Scores)
}

pub fn zpopmax(args: &mut Arguments) -> Result<Parsed> {
    let (key, count) = (args.text()?, args.optional(Arguments::integer)?);
    shaped(v1::ZPopMaxRequest { key, count }, Shape::Scores)
}

pub fn zmpop(args: &mut Arguments) -> Result<Parsed> {
    plain(multi_pop(args)?)
}

pub fn bzpopmin(args: &mut Arguments) -> Result<Parsed> {
    let (keys, timeout) = (keys_before_timeout(args)?, timeout(args)?);
    waiting(Blocking::PopMin(v1::BzPopMinRequest { keys, timeout }), Shape::Single)
}

pub fn bzpopmax(args: &mut Arguments) -> Result<Parsed> {
    let (keys, timeout) = (keys_before_timeout(args)?, timeout(args)?);
    waiting(Blocking::PopMax(v1::BzPopMaxRequest { keys, timeout }), Shape::Single)
}

pub fn bzmpop(args: &mut Arguments) -> Result<Parsed> {
    let timeout = timeout(args)?;
    let v1::ZmPopRequest { keys, side, count } = multi_pop(args)?;
    waiting(Blocking::MultiPop(v1::BzmPopRequest { keys, side, count, timeout }), Shape::Plain)
}

impl Blocking {
    /// The same pop without the wait, which is what it means inside a transaction.
    pub fn at_once(self) -> v1::Command {
        let (keys, side, count) = match self {
            Self::PopMin(request) => (request.keys, Side::Min.into(), None),
            Self::PopMax(request) => (request.keys, Side::Max.into(), None),
            Self::MultiPop(request) => (request.keys, request.side, request.count),
        };
        v1::ZmPopRequest { keys, side, count }.into()
    }
}

fn waiting(pop: Blocking, shape: Shape) -> Result<Parsed> {
    Ok(Parsed { request: Request::Blocking(pop), shape })
}

fn multi_pop(args: &mut Arguments) -> Result<v1::ZmPopRequest> {
    let keys = args.counted_keys()?;
    let side = args.one_of(&[("MIN", Side::Min), ("MAX", Side::Max)])?.into();
    let count = args.keyword("COUNT").then(|| args.integer()).transpose()?;
    Ok(v1::ZmPopRequest { keys, side, count })
}

fn keys_before_timeout(args: &mut Arguments) -> Result<Vec<String>> {
    args.texts(args.remaining().saturating_sub(1).max(1))
}

/// Seconds, rounded up to a millisecond. Redis's 0 is the schema's unset: without end.
fn timeout(args: &mut Arguments) -> Result<Option<Duration>> {
    let word = args.word()?;
    let milliseconds = (numbers::float(word).ok())
        .map(|seconds| seconds * 1000.0)
        .filter(|milliseconds| (0.0..i64::MAX as f64).contains(milliseconds))
        .ok_or_else(|| ParseError::bad_value(word, "a timeout in seconds, or 0 for none"))?;
    Ok((milliseconds > 0.0).then(|| super::keys::duration(milliseconds.ceil() as i64)))
}
