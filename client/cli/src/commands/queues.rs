//! Delay queues and rate limiting, which go by the server's clock.

use zset_proto::v1::{self, z_schedule_request::When};

use super::{Blocking, Parsed, plain, waiting};
use crate::{
    Shape,
    syntax::{Arguments, Result, times::moment},
};

pub fn zschedule(args: &mut Arguments) -> Result<Parsed> {
    type Reader = fn(&mut Arguments) -> Result<When>;
    const TIMES: &[(&str, Reader)] = &[
        ("IN", |args| args.milliseconds().map(When::Delay)),
        ("AT", |args| Ok(When::At(moment(args.integer_in(1.., "a Unix time in milliseconds")?)))),
    ];
    let (key, [nx, xx, gt, lt]) = (args.text()?, args.flags(["NX", "XX", "GT", "LT"]));
    let when = Some(args.one_of(TIMES)?(args)?);
    plain(v1::ZScheduleRequest { key, members: args.rest()?, when, nx, xx, gt, lt })
}

pub fn zclaim(args: &mut Arguments) -> Result<Parsed> {
    let (key, lease) = (args.text()?, Some(args.milliseconds()?));
    let (mut count, mut wait) = (None, None);
    while args.option("COUNT", &mut count, Arguments::integer)?
        || args.option("WAIT", &mut wait, Arguments::milliseconds)?
    {}
    let request = v1::ZClaimRequest { key, count, lease, wait };
    if wait.is_some() { waiting(Blocking::Claim(request), Shape::Plain) } else { plain(request) }
}

pub fn zack(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::ZAckRequest { key: args.text()?, claims: args.repeated(claim)? })
}

pub fn zextend(args: &mut Arguments) -> Result<Parsed> {
    let (key, lease) = (args.text()?, Some(args.milliseconds()?));
    plain(v1::ZExtendRequest { key, lease, claims: args.repeated(claim)? })
}

pub fn zrelease(args: &mut Arguments) -> Result<Parsed> {
    let (key, delay) = (args.text()?, Some(args.milliseconds()?));
    plain(v1::ZReleaseRequest { key, delay, claims: args.repeated(claim)? })
}

pub fn ratelimit(args: &mut Arguments) -> Result<Parsed> {
    let (key, limit, window) = (args.text()?, Some(args.integer()?), Some(args.milliseconds()?));
    plain(v1::RateLimitRequest { key, limit, window, cost: args.integer_after("COST")? })
}

fn claim(args: &mut Arguments) -> Result<v1::Claim> {
    Ok(v1::Claim { member: Some(args.text()?), token: Some(args.text()?), ..Default::default() })
}
