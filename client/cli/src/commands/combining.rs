//! Unions, intersections and differences of sorted sets, and the counting forms for both types.

use prost_types::Duration;
use zset_proto::v1::{self, Aggregate};

use super::{Parsed, plain, shaped};
use crate::{
    Shape,
    syntax::{Arguments, Result, times::KEY_TTL},
};

const AGGREGATES: &[(&str, Aggregate)] = &[
    ("SUM", Aggregate::Sum),
    ("MIN", Aggregate::Min),
    ("MAX", Aggregate::Max),
    ("COUNT", Aggregate::Count),
];

#[derive(Default)]
struct Inputs {
    keys: Vec<String>,
    weights: Vec<f64>,
    aggregate: i32,
    rev: bool,
    limit: Option<i64>,
    scores: bool,
    key_ttl: Option<Duration>,
}

fn inputs(args: &mut Arguments, stores: bool) -> Result<Inputs> {
    let mut inputs = Inputs { keys: args.counted_keys()?, ..Inputs::default() };
    loop {
        if args.keyword("WEIGHTS") {
            inputs.weights = inputs.keys.iter().map(|_| args.float()).collect::<Result<_>>()?;
        } else if args.keyword("AGGREGATE") {
            inputs.aggregate = args.one_of(AGGREGATES)?.into();
        } else if !(args.switch("REV", &mut inputs.rev)
            || args.option("LIMIT", &mut inputs.limit, Arguments::integer)?
            || !stores && args.switch("WITHSCORES", &mut inputs.scores)
            || stores && args.ttl(KEY_TTL, &mut inputs.key_ttl)?)
        {
            return Ok(inputs);
        }
    }
}

macro_rules! weighted {
    ($($read:ident: $read_request:ident, $store:ident: $store_request:ident;)*) => {$(
        pub fn $read(args: &mut Arguments) -> Result<Parsed> {
            let Inputs { keys, weights, aggregate, rev, limit, scores, .. } = inputs(args, false)?;
            let request = v1::$read_request { keys, weights, aggregate, rev, limit };
            shaped(request, Shape::scores_if(scores))
        }

        pub fn $store(args: &mut Arguments) -> Result<Parsed> {
            let destination = args.text()?;
            let Inputs { keys, weights, aggregate, rev, limit, key_ttl, .. } = inputs(args, true)?;
            plain(v1::$store_request { destination, keys, weights, aggregate, rev, limit, key_ttl })
        }
    )*};
}

weighted! {
    zunion: ZUnionRequest, zunionstore: ZUnionStoreRequest;
    zinter: ZInterRequest, zinterstore: ZInterStoreRequest;
}

pub fn zdiff(args: &mut Arguments) -> Result<Parsed> {
    let (keys, [scores]) = (args.counted_keys()?, args.flags(["WITHSCORES"]));
    shaped(v1::ZDiffRequest { keys }, Shape::scores_if(scores))
}

pub fn zdiffstore(args: &mut Arguments) -> Result<Parsed> {
    let (destination, keys, mut key_ttl) = (args.text()?, args.counted_keys()?, None);
    args.ttl(KEY_TTL, &mut key_ttl)?;
    plain(v1::ZDiffStoreRequest { destination, keys, key_ttl })
}

pub fn zintercard(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::ZInterCardRequest { keys: args.counted_keys()?, limit: count_limit(args)? })
}

pub fn sunioncard(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SUnionCardRequest { keys: args.counted_keys()?, limit: count_limit(args)? })
}

pub fn sintercard(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SInterCardRequest { keys: args.counted_keys()?, limit: count_limit(args)? })
}

pub fn sdiffcard(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::SDiffCardRequest { keys: args.counted_keys()?, limit: count_limit(args)? })
}

/// Redis's `LIMIT 0` is the schema's unset: no limit.
fn count_limit(args: &mut Arguments) -> Result<Option<i64>> {
    let mut limit = 0;
    while args.keyword("LIMIT") {
        limit = args.integer_in(0.., "a limit, which is 0 or more")?;
    }
    Ok((limit > 0).then_some(limit))
}
