//! Commands that read, count, store or remove a range of a sorted set.

use zset_proto::v1::{self, z_range_request, z_range_store_request};

use super::{Parsed, plain, shaped};
use crate::{
    Shape,
    syntax::{Arguments, ParseError, Result, bounds},
};

#[derive(Clone, Copy, PartialEq)]
enum By {
    Rank,
    Score,
    Lex,
}

/// How a command reads its two bounds.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// The options say how.
    Read,
    /// The same, without WITHSCORES.
    Store,
    /// The command's name says how.
    Up(By),
    Down(By),
}

/// A range with its options. `low` and `high` are in the schema's order, also in reverse.
struct Query<'a> {
    low: &'a str,
    high: &'a str,
    by: By,
    rev: bool,
    offset: i64,
    limit: Option<i64>,
    shape: Shape,
}

fn query<'a>(args: &mut Arguments<'a>, form: Form) -> Result<Query<'a>> {
    let (first, second) = (args.word()?, args.word()?);
    let (mut by, mut rev) = match form {
        Form::Read | Form::Store => (None, None),
        Form::Up(by) => (Some(by), Some(false)),
        Form::Down(by) => (Some(by), Some(true)),
    };
    let (mut offset, mut limit, mut scores) = (0, None, false);
    loop {
        if form != Form::Store && args.keyword("WITHSCORES") {
            scores = true;
        } else if args.keyword("LIMIT") {
            (offset, limit) = window(args.integer()?, args.integer()?);
        } else if rev.is_none() && args.keyword("REV") {
            rev = Some(true);
        } else if by.is_none() && args.keyword("BYSCORE") {
            by = Some(By::Score);
        } else if by.is_none() && args.keyword("BYLEX") {
            by = Some(By::Lex);
        } else {
            break;
        }
    }
    args.finish()?;
    let (by, rev) = (by.unwrap_or(By::Rank), rev.unwrap_or(false));
    if scores && by == By::Lex {
        return Err(ParseError::Conflict("WITHSCORES does not go with a range by member"));
    }
    let (low, high) = if rev && by != By::Rank { (second, first) } else { (first, second) };
    Ok(Query { low, high, by, rev, offset, limit, shape: Shape::scores_if(scores) })
}

/// In Redis a negative offset selects nothing, and a negative count everything.
fn window(offset: i64, count: i64) -> (i64, Option<i64>) {
    if offset < 0 { (0, Some(0)) } else { (offset, (count >= 0).then_some(count)) }
}

/// Fills the oneof `by`, which each request has as a type of its own.
macro_rules! by {
    ($request:ident, $query:ident) => {
        Some(match $query.by {
            By::Rank => $request::By::ByRank(bounds::ranks($query.low, $query.high)?),
            By::Score => $request::By::ByScore(bounds::scores($query.low, $query.high)?),
            By::Lex => $request::By::ByLex(bounds::names($query.low, $query.high)?),
        })
    };
}

pub fn zrange(args: &mut Arguments) -> Result<Parsed> {
    let (key, query) = (args.text()?, query(args, Form::Read)?);
    let Query { rev, offset, limit, .. } = query;
    shaped(
        v1::ZRangeRequest {
            key,
            by: by!(z_range_request, query),
            rev,
            offset,
            limit,
            ..Default::default()
        },
        query.shape,
    )
}

pub fn zrangestore(args: &mut Arguments) -> Result<Parsed> {
    let (destination, source, query) = (args.text()?, args.text()?, query(args, Form::Store)?);
    let Query { rev, offset, limit, .. } = query;
    let by = by!(z_range_store_request, query);
    plain(v1::ZRangeStoreRequest {
        destination,
        source,
        by,
        rev,
        offset,
        limit,
        ..Default::default()
    })
}

macro_rules! named_reads {
    ($($function:ident: $request:ident, $form:expr, $bounds:path;)*) => {$(
        pub fn $function(args: &mut Arguments) -> Result<Parsed> {
            let key = args.text()?;
            let Query { low, high, offset, limit, shape, .. } = query(args, $form)?;
            shaped(v1::$request { key, range: Some($bounds(low, high)?), offset, limit, ..Default::default() }, shape)
        }
    )*};
}

named_reads! {
    zrevrange: ZRevRangeRequest, Form::Down(By::Rank), bounds::ranks;
    zrangebyscore: ZRangeByScoreRequest, Form::Up(By::Score), bounds::scores;
    zrevrangebyscore: ZRevRangeByScoreRequest, Form::Down(By::Score), bounds::scores;
    zrangebylex: ZRangeByLexRequest, Form::Up(By::Lex), bounds::names;
    zrevrangebylex: ZRevRangeByLexRequest, Form::Down(By::Lex), bounds::names;
}

macro_rules! key_and_bounds {
    ($($function:ident: $request:ident, $bounds:path;)*) => {$(
        pub fn $function(args: &mut Arguments) -> Result<Parsed> {
            let (key, low, high) = (args.text()?, args.word()?, args.word()?);
            plain(v1::$request { key, range: Some($bounds(low, high)?) })
        }
    )*};
}

key_and_bounds! {
    zcount: ZCountRequest, bounds::scores;
    zlexcount: ZLexCountRequest, bounds::names;
    zremrangebyrank: ZRemRangeByRankRequest, bounds::ranks;
    zremrangebyscore: ZRemRangeByScoreRequest, bounds::scores;
    zremrangebylex: ZRemRangeByLexRequest, bounds::names;
}
