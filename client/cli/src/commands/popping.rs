//! Pops and moves from sorted sets, at once or after waiting.

use prost_types::Duration;
use zset_proto::v1::{self, Side, z_move_request::By};

use super::{Blocking, Parsed, plain, shaped, waiting};
use crate::{
    Shape,
    syntax::{Arguments, ParseError, Result, bounds, numbers, times::duration},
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

pub fn zmove(args: &mut Arguments) -> Result<Parsed> {
    let (source, destination) = (args.text()?, args.text()?);
    let by = Some(if args.keyword("BYSCORE") {
        By::ByScore(bounds::scores(args.word()?, args.word()?)?)
    } else {
        By::Side(side(args)?)
    });
    plain(v1::ZMoveRequest { source, destination, by, count: args.integer_after("COUNT")? })
}

pub fn bzmove(args: &mut Arguments) -> Result<Parsed> {
    let (source, destination, side) = (args.text()?, args.text()?, side(args)?);
    let (timeout, count) = (timeout(args)?, args.integer_after("COUNT")?);
    let request = v1::BzMoveRequest { source, destination, side, count, timeout };
    waiting(Blocking::Move(request), Shape::Plain)
}

fn multi_pop(args: &mut Arguments) -> Result<v1::ZmPopRequest> {
    let (keys, side) = (args.counted_keys()?, side(args)?);
    Ok(v1::ZmPopRequest { keys, side, count: args.integer_after("COUNT")? })
}

fn side(args: &mut Arguments) -> Result<i32> {
    args.one_of(&[("MIN", Side::Min), ("MAX", Side::Max)]).map(i32::from)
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
    Ok((milliseconds > 0.0).then(|| duration(milliseconds.ceil() as i64)))
}
