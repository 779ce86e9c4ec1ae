//! The rows with the data on disk.

use super::{
    MILLION,
    Measure::{Calls, Restart, SnapshotSlowdown},
    Row, Scale, Scene, fill,
};
use crate::work::Kind;

const ZADD: &str = "ZADD z {random} {member}";
const ZRANK: &str = "ZRANK z {member}";

pub fn scenes(scale: Scale) -> Vec<Scene> {
    let writes = [
        row("zadd-1m", 128_000, ZADD).times(3.5),
        row("zincrby-1m", 128_000, "ZINCRBY z {random} {member}").times(3.5),
        row("mixed-1m", 48_000, "ZINCRBY z {random} {member}; ZRANK z {other}").times(3.0),
        // Last, because racing callers leave different scores on each server.
        row("rpc-zadd-1m-50-callers", 32_000, ZADD).by(Calls { callers: 50 }).times(1.0),
    ];
    let files = [
        // First, because a clean shutdown leaves no log to replay.
        row("restart-10m-killed", 1_000, ZRANK).by(Restart { clean: false }).without_peers(),
        row("restart-10m", 1_000, ZRANK).by(Restart { clean: true }).times(3.0),
        row("snapshot-p99-10m", 8_000, ZADD).by(SnapshotSlowdown).without_peers().under_times(2.0),
    ];
    vec![
        one_set(scale.size(MILLION), writes.map(Row::durable).into()),
        one_set(scale.size(10 * MILLION), files.map(Row::dumped).into()),
    ]
}

fn row(name: &str, repeats: usize, template: &'static str) -> Row {
    Row::new(&format!("durable/{name}"), repeats, template)
}

fn one_set(size: usize, rows: Vec<Row>) -> Scene {
    Scene { size, fills: vec![fill("z", Kind::Random, 0, size)], rows }
}
