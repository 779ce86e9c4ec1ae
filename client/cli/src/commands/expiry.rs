//! The expiry of keys and of members: set by a write or afterwards, read and cleared.

use prost_types::Duration;
use zset_proto::v1::{self, expire_members_request, expire_request};

use super::{Parsed, plain, shaped};
use crate::{
    Shape, Unit,
    syntax::{
        Arguments, Result,
        times::{KEY_TTL, MEMBER_TTL, duration, moment},
    },
};

/// What a write says about expiry.
#[derive(Default)]
pub struct Lifetimes {
    pub key_ttl: Option<Duration>,
    pub key_ttl_nx: bool,
    pub member_ttl: Option<Duration>,
}

impl Lifetimes {
    /// Takes one option if it is next, and tells whether it was.
    pub fn read(&mut self, args: &mut Arguments) -> Result<bool> {
        Ok(args.ttl(KEY_TTL, &mut self.key_ttl)?
            || args.ttl(MEMBER_TTL, &mut self.member_ttl)?
            || args.switch("TTLNX", &mut self.key_ttl_nx))
    }
}

/// What the time of an expiry counts from.
#[derive(Clone, Copy)]
pub enum Since {
    Now,
    Epoch,
}

/// Reads `key time [NX|XX] [GT|LT]`, and fills the oneof `when` of the request's own type.
macro_rules! expiry {
    ($module:ident, $args:ident, $since:ident, $unit:ident) => {{
        // All past times mean the same, and the schema's types do not reach as far back as Redis's.
        let (key, time) = ($args.text()?, $args.time($unit)?.max(0));
        let when = match $since {
            Since::Now => $module::When::Ttl(duration(time)),
            Since::Epoch => $module::When::At(moment(time)),
        };
        (key, Some(when), $args.flags(["NX", "XX", "GT", "LT"]))
    }};
}

pub fn expire(args: &mut Arguments, since: Since, unit: Unit) -> Result<Parsed> {
    let (key, when, [nx, xx, gt, lt]) = expiry!(expire_request, args, since, unit);
    plain(v1::ExpireRequest { key, when, nx, xx, gt, lt })
}

pub fn ttl(args: &mut Arguments, shape: Shape) -> Result<Parsed> {
    shaped(v1::TtlRequest { key: args.text()? }, shape)
}

pub fn persist(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::PersistRequest { key: args.text()? })
}

pub fn mexpire(args: &mut Arguments, since: Since, unit: Unit) -> Result<Parsed> {
    let (key, when, [nx, xx, gt, lt]) = expiry!(expire_members_request, args, since, unit);
    plain(v1::ExpireMembersRequest { key, members: args.counted_members()?, when, nx, xx, gt, lt })
}

pub fn mttl(args: &mut Arguments, shape: Shape) -> Result<Parsed> {
    shaped(v1::MemberTtlRequest { key: args.text()?, members: args.counted_members()? }, shape)
}

pub fn mpersist(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::PersistMembersRequest { key: args.text()?, members: args.counted_members()? })
}
