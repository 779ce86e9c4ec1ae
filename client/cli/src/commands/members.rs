//! Commands on single members of a sorted set.

use zset_proto::v1::{self, z_add_request, z_incr_by_request};

use super::{Parsed, expiry::Lifetimes, plain, shaped};
use crate::{
    Shape,
    syntax::{Arguments, Result},
};

/// The options that ZADD and ZINCRBY share. `Cap` is the request's own oneof.
struct Write<Cap> {
    cap: Option<Cap>,
    lifetimes: Lifetimes,
}

/// Reads options in any order: the shared ones, and the command's own `flags`.
fn write<Cap, const N: usize>(
    args: &mut Arguments,
    flags: [&str; N],
    [highest, lowest]: [fn(i64) -> Cap; 2],
) -> Result<(Write<Cap>, [bool; N])> {
    let (mut cap, mut lifetimes, mut seen) = (None, Lifetimes::default(), [false; N]);
    let keep = |args: &mut Arguments| {
        Ok(args.one_of(&[("HIGHEST", highest), ("LOWEST", lowest)])?(args.integer()?))
    };
    while flags.iter().zip(&mut seen).any(|(flag, seen)| args.switch(flag, seen))
        || args.option("KEEP", &mut cap, keep)?
        || lifetimes.read(args)?
    {}
    Ok((Write { cap, lifetimes }, seen))
}

pub fn zadd(args: &mut Arguments) -> Result<Parsed> {
    use z_add_request::Cap::{KeepHighest, KeepLowest};
    let key = args.text()?;
    let (Write { cap, lifetimes }, [nx, xx, gt, lt, ch, incr]) =
        write(args, ["NX", "XX", "GT", "LT", "CH", "INCR"], [KeepHighest, KeepLowest])?;
    let Lifetimes { key_ttl, key_ttl_nx, member_ttl } = lifetimes;
    let entries = args.repeated(entry)?;
    shaped(
        v1::ZAddRequest {
            key,
            entries,
            nx,
            xx,
            gt,
            lt,
            ch,
            incr,
            cap,
            key_ttl,
            key_ttl_nx,
            member_ttl,
        },
        Shape::Written { score: incr, rank: false, evicted: cap.is_some() },
    )
}

pub fn zincrby(args: &mut Arguments) -> Result<Parsed> {
    use z_incr_by_request::Cap::{KeepHighest, KeepLowest};
    let (key, increment, member) = (args.text()?, Some(args.float()?), Some(args.text()?));
    let (Write { cap, lifetimes }, [with_rank, rev, tie_aware]) =
        write(args, ["WITHRANK", "REV", "TIES"], [KeepHighest, KeepLowest])?;
    let Lifetimes { key_ttl, key_ttl_nx, member_ttl } = lifetimes;
    shaped(
        v1::ZIncrByRequest {
            key,
            member,
            increment,
            cap,
            key_ttl,
            key_ttl_nx,
            member_ttl,
            with_rank,
            rev,
            tie_aware,
        },
        Shape::Written { score: true, rank: with_rank || rev || tie_aware, evicted: cap.is_some() },
    )
}

/// `score member`
pub fn entry(args: &mut Arguments) -> Result<v1::Entry> {
    Ok(v1::Entry { score: Some(args.float()?), member: Some(args.text()?), rank: None })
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
    let (key, member, tie_aware, shape) = rank_query(args)?;
    shaped(v1::ZRankRequest { key, member, tie_aware }, shape)
}

pub fn zrevrank(args: &mut Arguments) -> Result<Parsed> {
    let (key, member, tie_aware, shape) = rank_query(args)?;
    shaped(v1::ZRevRankRequest { key, member, tie_aware }, shape)
}

fn rank_query(args: &mut Arguments) -> Result<(String, Option<String>, bool, Shape)> {
    let (key, member) = (args.text()?, Some(args.text()?));
    // Redis refuses a second WITHSCORE.
    let (ties, score) = (args.keyword("TIES"), args.keyword("WITHSCORE"));
    Ok((key, member, ties || args.keyword("TIES"), Shape::scores_if(score)))
}

pub fn zmrank(args: &mut Arguments) -> Result<Parsed> {
    let (key, [rev, tie_aware]) = (args.text()?, args.flags(["REV", "TIES"]));
    plain(v1::ZmRankRequest { key, members: args.counted_members()?, rev, tie_aware })
}

pub fn zaround(args: &mut Arguments) -> Result<Parsed> {
    let (key, member) = (args.text()?, Some(args.text()?));
    let mut request = v1::ZAroundRequest { key, member, ..Default::default() };
    while args.option("BEFORE", &mut request.before, Arguments::integer)?
        || args.option("AFTER", &mut request.after, Arguments::integer)?
        || args.switch("REV", &mut request.rev)
        || args.switch("TIES", &mut request.tie_aware)
    {}
    shaped(request, Shape::Scores)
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
