//! The rows with three copies of the data.

use super::{
    Durability::Replicated,
    MILLION,
    Measure::{Calls, Confirmed},
    PIPELINED, Row, Scale, Scene, fill,
};
use crate::work::Kind;

const ZADD: &str = "ZADD z {random} {member}";
const ZSCORE: &str = "ZSCORE z {member}";

pub fn scenes(scale: Scale) -> Vec<Scene> {
    let row = |name: &str, repeats, template| Row {
        durability: Replicated { at_follower: name.ends_with("follower") },
        ..Row::new(&format!("cluster/{name}"), repeats, template)
    };
    let alone = |name, repeats, template| row(name, repeats, template).without_peers();
    let one_caller = Calls { callers: 1 };
    let rows = vec![
        row("zadd-1m", 128_000, ZADD).by(Confirmed(PIPELINED)).times(2.0),
        alone("zscore-1m", 256_000, ZSCORE),
        alone("rpc-zadd-1m-1-caller", 1_000, ZADD).by(one_caller),
        alone("rpc-zscore-1m-1-caller", 2_000, ZSCORE).by(one_caller),
        alone("zadd-1m-follower", 128_000, ZADD).by(Confirmed(PIPELINED)),
        alone("zscore-1m-follower", 256_000, ZSCORE),
        alone("rpc-zadd-1m-1-caller-follower", 1_000, ZADD).by(one_caller),
        alone("rpc-zscore-1m-1-caller-follower", 2_000, ZSCORE).by(one_caller),
    ];
    let size = scale.size(MILLION);
    vec![Scene { size, fills: vec![fill("z", Kind::Random, 0, size)], rows }]
}
