//! Commands on whole keys.

use zset_proto::v1;

use super::{Parsed, plain, shaped};
use crate::{
    Shape,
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

pub fn memory(args: &mut Arguments) -> Result<Parsed> {
    args.one_of(&[("USAGE", ())])?;
    plain(v1::MemoryUsageRequest { key: args.text()? })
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
