//! Unions, intersections and differences of sorted sets, and the counting forms for both types.

use zset_proto::v1::{self, Aggregate};

use super::{Parsed, plain, shaped};
use crate::{
    Shape,
    syntax::{Arguments, Result},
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
    scores: bool,
}

fn inputs(args: &mut Arguments, stores: bool) -> Result<Inputs> {
    let mut inputs = Inputs { keys: args.counted_keys()?, ..Inputs::default() };
    loop {
        if args.keyword("WEIGHTS") {
            inputs.weights = inputs.keys.iter().map(|_| args.float()).collect::<Result<_>>()?;
        } else if args.keyword("AGGREGATE") {
            inputs.aggregate = args.one_of(AGGREGATES)?.into();
        } else if !stores && args.keyword("WITHSCORES") {
            inputs.scores = true;
        } else {
            return Ok(inputs);
        }
    }
}

pub fn zunion(args: &mut Arguments) -> Result<Parsed> {
    let Inputs { keys, weights, aggregate, scores } = inputs(args, false)?;
    shaped(
        v1::ZUnionRequest { keys, weights, aggregate, ..Default::default() },
        Shape::scores_if(scores),
    )
}

pub fn zinter(args: &mut Arguments) -> Result<Parsed> {
    let Inputs { keys, weights, aggregate, scores } = inputs(args, false)?;
    shaped(
        v1::ZInterRequest { keys, weights, aggregate, ..Default::default() },
        Shape::scores_if(scores),
    )
}

pub fn zdiff(args: &mut Arguments) -> Result<Parsed> {
    let (keys, [scores]) = (args.counted_keys()?, args.flags(["WITHSCORES"]));
    shaped(v1::ZDiffRequest { keys }, Shape::scores_if(scores))
}

pub fn zunionstore(args: &mut Arguments) -> Result<Parsed> {
    let (destination, Inputs { keys, weights, aggregate, .. }) =
        (args.text()?, inputs(args, true)?);
    plain(v1::ZUnionStoreRequest { destination, keys, weights, aggregate, ..Default::default() })
}

pub fn zinterstore(args: &mut Arguments) -> Result<Parsed> {
    let (destination, Inputs { keys, weights, aggregate, .. }) =
        (args.text()?, inputs(args, true)?);
    plain(v1::ZInterStoreRequest { destination, keys, weights, aggregate, ..Default::default() })
}

pub fn zdiffstore(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::ZDiffStoreRequest {
        destination: args.text()?,
        keys: args.counted_keys()?,
        ..Default::default()
    })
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
