//! Commands on single members of a sorted set.

use zset_proto::v1;

use super::{Parsed, plain, shaped};
use crate::{
    Shape,
    syntax::{Arguments, Result},
};

pub fn zadd(args: &mut Arguments) -> Result<Parsed> {
    let key = args.text()?;
    let [nx, xx, gt, lt, ch, incr] = args.flags(["NX", "XX", "GT", "LT", "CH", "INCR"]);
    let mut entries = Vec::with_capacity(args.remaining() / 2);
    while entries.is_empty() || args.remaining() > 0 {
        entries.push(v1::Entry {
            score: Some(args.float()?),
            member: Some(args.text()?),
            ..Default::default()
        });
    }
    shaped(
        v1::ZAddRequest { key, entries, nx, xx, gt, lt, ch, incr, ..Default::default() },
        Shape::scores_if(incr),
    )
}

pub fn zincrby(args: &mut Arguments) -> Result<Parsed> {
    let (key, increment, member) = (args.text()?, Some(args.float()?), Some(args.text()?));
    plain(v1::ZIncrByRequest { key, member, increment, ..Default::default() })
}

pub fn zrem(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::ZRemRequest { key: args.text()?, members: args.rest()? })
}

pub fn zcard(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::ZCardRequest { key: args.text()? })
}

pub fn zscore(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::ZScoreRequest { key: args.text()?, member: Some(args.text()?) })
}

pub fn zmscore(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::ZmScoreRequest { key: args.text()?, members: args.rest()? })
}

pub fn zrank(args: &mut Arguments) -> Result<Parsed> {
    let request =
        v1::ZRankRequest { key: args.text()?, member: Some(args.text()?), ..Default::default() };
    shaped(request, Shape::scores_if(args.keyword("WITHSCORE")))
}

pub fn zrevrank(args: &mut Arguments) -> Result<Parsed> {
    let request =
        v1::ZRevRankRequest { key: args.text()?, member: Some(args.text()?), ..Default::default() };
    shaped(request, Shape::scores_if(args.keyword("WITHSCORE")))
}

pub fn zrandmember(args: &mut Arguments) -> Result<Parsed> {
    let (key, count) = (args.text()?, args.optional(pick_count)?);
    let shape = match count {
        Some(_) => Shape::scores_if(args.keyword("WITHSCORES")),
        None => Shape::Single,
    };
    shaped(v1::ZRandMemberRequest { key, count }, shape)
}

/// The count of a random pick. Its negation must be an integer too.
pub fn pick_count(args: &mut Arguments) -> Result<i64> {
    args.integer_in(-i64::MAX.., "a count between -(2^63 - 1) and 2^63 - 1")
}
