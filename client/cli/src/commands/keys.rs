//! Commands on whole keys, and their expiry.

use prost_types::{Duration, Timestamp};
use zset_proto::v1::{self, expire_request::When};

use super::{Parsed, plain, shaped};
use crate::{
    Shape, Unit,
    syntax::{Arguments, Result},
};

pub fn del(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::DelRequest { keys: args.rest()? })
}

pub fn exists(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::ExistsRequest { keys: args.rest()? })
}

pub fn key_type(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::TypeRequest { key: args.text()? })
}

pub fn object(args: &mut Arguments) -> Result<Parsed> {
    args.one_of(&[("ENCODING", ())])?;
    plain(v1::ObjectEncodingRequest { key: args.text()? })
}

pub fn rename(args: &mut Arguments, nx: bool) -> Result<Parsed> {
    let request = v1::RenameRequest { source: args.text()?, destination: args.text()?, nx };
    shaped(request, if nx { Shape::Plain } else { Shape::Status })
}

pub fn copy(args: &mut Arguments) -> Result<Parsed> {
    let (source, destination) = (args.text()?, args.text()?);
    let mut replace = false;
    loop {
        if args.keyword("REPLACE") {
            replace = true;
        } else if args.keyword("DB") {
            args.integer_in(0..=0, "a database: there is only 0")?;
        } else {
            return plain(v1::CopyRequest { source, destination, replace });
        }
    }
}

pub fn dbsize(_: &mut Arguments) -> Result<Parsed> {
    plain(v1::DbSizeRequest {})
}

pub fn ping(args: &mut Arguments) -> Result<Parsed> {
    let message = args.optional(Arguments::text)?;
    let shape = if message.is_some() { Shape::Plain } else { Shape::Status };
    shaped(v1::PingRequest { message }, shape)
}

pub fn expire(args: &mut Arguments, unit: Unit) -> Result<Parsed> {
    expiry(args, unit, |milliseconds| When::Ttl(duration(milliseconds)))
}

pub fn expire_at(args: &mut Arguments, unit: Unit) -> Result<Parsed> {
    expiry(args, unit, |milliseconds| {
        // The server refuses an empty Timestamp, and any moment in the past means the same.
        let Duration { seconds, nanos } =
            duration(if milliseconds == 0 { 1 } else { milliseconds });
        When::At(Timestamp { seconds, nanos })
    })
}

fn expiry(args: &mut Arguments, unit: Unit, when: fn(i64) -> When) -> Result<Parsed> {
    let key = args.text()?;
    let scale = unit.milliseconds();
    let time = args.integer_in(i64::MIN / scale..=i64::MAX / scale, "a valid expiry time")?;
    let [nx, xx, gt, lt] = args.flags(["NX", "XX", "GT", "LT"]);
    // All past times mean the same, and the schema's types do not reach as far back as Redis's.
    plain(v1::ExpireRequest { key, when: Some(when(time.max(0) * scale)), nx, xx, gt, lt })
}

pub fn ttl(args: &mut Arguments, shape: Shape) -> Result<Parsed> {
    shaped(v1::TtlRequest { key: args.text()? }, shape)
}

pub fn persist(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::PersistRequest { key: args.text()? })
}

pub fn duration(milliseconds: i64) -> Duration {
    Duration { seconds: milliseconds / 1000, nanos: (milliseconds % 1000) as i32 * 1_000_000 }
}
