//! Commands on plain sets.

use zset_proto::v1;

use super::{Parsed, expiry::Lifetimes, members::pick_count, plain, shaped};
use crate::{
    Shape,
    syntax::{Arguments, Result},
};

pub fn sadd(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SAddRequest { key: args.text()?, members: args.rest()?, ..Default::default() })
}

pub fn saddex(args: &mut Arguments) -> Result<Parsed> {
    let (key, mut lifetimes) = (args.text()?, Lifetimes::default());
    while lifetimes.read(args)? {}
    let Lifetimes { key_ttl, key_ttl_nx, member_ttl } = lifetimes;
    let members = args.counted_members()?;
    plain(v1::SAddRequest { key, members, key_ttl, key_ttl_nx, member_ttl })
}

pub fn srem(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SRemRequest { key: args.text()?, members: args.rest()? })
}

pub fn scard(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SCardRequest { key: args.text()? })
}

pub fn sismember(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SIsMemberRequest { key: args.text()?, member: Some(args.text()?) })
}

pub fn smismember(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SmIsMemberRequest { key: args.text()?, members: args.rest()? })
}

pub fn smembers(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SMembersRequest { key: args.text()? })
}

pub fn smove(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SMoveRequest {
        source: args.text()?,
        destination: args.text()?,
        member: Some(args.text()?),
    })
}

pub fn sunion(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SUnionRequest { keys: args.rest()? })
}

pub fn sunionstore(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SUnionStoreRequest {
        destination: args.text()?,
        keys: args.rest()?,
        ..Default::default()
    })
}

pub fn sinter(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SInterRequest { keys: args.rest()? })
}

pub fn sinterstore(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SInterStoreRequest {
        destination: args.text()?,
        keys: args.rest()?,
        ..Default::default()
    })
}

pub fn sdiff(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SDiffRequest { keys: args.rest()? })
}

pub fn sdiffstore(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SDiffStoreRequest {
        destination: args.text()?,
        keys: args.rest()?,
        ..Default::default()
    })
}

pub fn srandmember(args: &mut Arguments) -> Result<Parsed> {
    let (key, count) = (args.text()?, args.optional(pick_count)?);
    shaped(v1::SRandMemberRequest { key, count }, single_without(count))
}

pub fn spop(args: &mut Arguments) -> Result<Parsed> {
    let (key, count) = (args.text()?, args.optional(Arguments::integer)?);
    shaped(v1::SPopRequest { key, count }, single_without(count))
}

fn single_without(count: Option<i64>) -> Shape {
    if count.is_some() { Shape::Plain } else { Shape::Single }
}
