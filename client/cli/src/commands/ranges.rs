//! Commands that read, watch, count, sum, store or remove a range of a sorted set.

use prost_types::Duration;
use zset_proto::v1::{
    self, z_range_request, z_range_store_request, z_sum_request, z_watch_request,
};

use super::{Parsed, Request, members::entry, plain, shaped};
use crate::{
    Shape,
    syntax::{Arguments, ParseError, Result, bounds, times::KEY_TTL},
};

#[derive(Clone, Copy, PartialEq, Default)]
enum By {
    #[default]
    Rank,
    Score,
    Lex,
}

/// Which options a command takes.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Read,
    Store,
    Sum,
    Watch,
    /// A read whose name says how to take the bounds.
    Up(By),
    Down(By),
}

/// A range with its options. `low` and `high` are in the schema's order, also in reverse.
#[derive(Default)]
struct Query<'a> {
    low: &'a str,
    high: &'a str,
    by: By,
    rev: bool,
    offset: i64,
    limit: Option<i64>,
    scores: bool,
    with_ranks: bool,
    tie_aware: bool,
    after: Option<v1::Entry>,
    key_ttl: Option<Duration>,
    interval: Option<Duration>,
}

fn query<'a>(args: &mut Arguments<'a>, form: Form) -> Result<Query<'a>> {
    let mut query = Query { low: args.word()?, high: args.word()?, ..Query::default() };
    let (mut by, mut rev) = match form {
        Form::Up(by) => (Some(by), Some(false)),
        Form::Down(by) => (Some(by), Some(true)),
        _ => (None, None),
    };
    loop {
        if args.keyword("LIMIT") {
            (query.offset, query.limit) = window(args.integer()?, args.integer()?);
        } else if rev.is_none() && args.keyword("REV") {
            rev = Some(true);
        } else if by.is_none() && args.keyword("BYSCORE") {
            by = Some(By::Score);
        } else if by.is_none() && args.keyword("BYLEX") {
            by = Some(By::Lex);
        } else if !query.read_option(args, form)? {
            break;
        }
    }
    args.finish()?;
    (query.by, query.rev) = (by.unwrap_or_default(), rev.unwrap_or_default());
    if query.scores && query.by == By::Lex {
        return Err(ParseError::Conflict("WITHSCORES does not go with a range by member"));
    }
    if query.rev && query.by != By::Rank {
        (query.low, query.high) = (query.high, query.low);
    }
    Ok(query)
}

impl Query<'_> {
    /// Takes an option that only some forms have, and tells whether one was next.
    fn read_option(&mut self, args: &mut Arguments, form: Form) -> Result<bool> {
        Ok(match form {
            Form::Sum => false,
            Form::Store => args.ttl(KEY_TTL, &mut self.key_ttl)?,
            _ if args.switch("WITHSCORES", &mut self.scores)
                || args.switch("WITHRANKS", &mut self.with_ranks)
                || args.switch("TIES", &mut self.tie_aware) =>
            {
                true
            }
            Form::Watch => args.option("INTERVAL", &mut self.interval, Arguments::milliseconds)?,
            _ => args.option("AFTER", &mut self.after, entry)?,
        })
    }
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
    let by = by!(z_range_request, query);
    let Query { rev, offset, limit, after, with_ranks, tie_aware, scores, .. } = query;
    let request = v1::ZRangeRequest { key, by, rev, offset, limit, after, with_ranks, tie_aware };
    shaped(request, Shape::scores_if(scores))
}

pub fn zrangestore(args: &mut Arguments) -> Result<Parsed> {
    let (destination, source, query) = (args.text()?, args.text()?, query(args, Form::Store)?);
    let Query { rev, offset, limit, key_ttl, .. } = query;
    let by = by!(z_range_store_request, query);
    plain(v1::ZRangeStoreRequest { destination, source, by, rev, offset, limit, key_ttl })
}

pub fn zsum(args: &mut Arguments) -> Result<Parsed> {
    let key = args.text()?;
    let Some(query) = args.optional(|args| query(args, Form::Sum))? else {
        return plain(v1::ZSumRequest { key, ..Default::default() });
    };
    let Query { rev, offset, limit, .. } = query;
    plain(v1::ZSumRequest { key, by: by!(z_sum_request, query), rev, offset, limit })
}

pub fn zwatch(args: &mut Arguments) -> Result<Parsed> {
    let (key, query) = (args.text()?, query(args, Form::Watch)?);
    let by = by!(z_watch_request, query);
    let Query { rev, offset, limit, with_ranks, tie_aware, interval, scores, .. } = query;
    let watch = v1::ZWatchRequest { key, by, rev, offset, limit, with_ranks, tie_aware, interval };
    Ok(Parsed { request: Request::Watch(watch), shape: Shape::scores_if(scores) })
}

macro_rules! named_reads {
    ($($function:ident: $request:ident, $form:expr, $bounds:path;)*) => {$(
        pub fn $function(args: &mut Arguments) -> Result<Parsed> {
            let (key, query) = (args.text()?, query(args, $form)?);
            let range = Some($bounds(query.low, query.high)?);
            let Query { offset, limit, after, with_ranks, tie_aware, scores, .. } = query;
            let request = v1::$request { key, range, offset, limit, after, with_ranks, tie_aware };
            shaped(request, Shape::scores_if(scores))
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
