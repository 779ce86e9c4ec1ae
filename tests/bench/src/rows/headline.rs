//! The rows that users choose a server by.

use super::{
    Depth, MILLION,
    Measure::{
        AutoPipelined, Calls, Cli, Elapsed, Import, Memory, OverEmptyHandler, Pipelined, Stall,
        TypedClient, WakeUp,
    },
    PIPELINED, Row, Scale, Scene, THOUSAND, fill,
};
use crate::work::Kind;

const ZADD: &str = "ZADD z {random} {member}";
const UNION: &str = "ZUNIONSTORE out 2 z y";
const MEMBERS_A_SMALL_KEY: usize = 10;

/// About as far as HTTP/2 lets the Rust client send ahead.
const DEEP: Depth = Depth { batch: 1024, in_flight: 32 };

/// Memory is given as times smaller: at most 0.6 of the peer's.
const MEMORY_TARGET: f64 = 1.0 / 0.6;

pub fn scenes(scale: Scale) -> Vec<Scene> {
    let million = scale.size(MILLION);
    vec![
        large_set(million),
        small_set(scale.size(THOUSAND)),
        sorted_set_memory(million),
        plain_set_memory(million),
        small_keys_memory(scale.size(100_000)),
    ]
}

fn row(name: &str, repeats: usize, template: &'static str) -> Row {
    Row::new(&format!("headline/{name}"), repeats, template)
}

/// Reads follow the writes, so that their replies also prove that the writes agreed.
fn large_set(size: usize) -> Scene {
    let over_empty = |name, template| {
        row(name, 6_000, template).by(OverEmptyHandler).without_peers().under_times(1.1)
    };
    let rows = vec![
        row("zadd-1m", 128_000, ZADD).times(4.0),
        row("zincrby-1m", 128_000, "ZINCRBY z {random} {member}").times(4.0),
        row("mixed-1m", 48_000, "ZINCRBY z {random} {member}; ZRANK z {other}"),
        row("zadd-1m-one-batch", 48_000, ZADD).by(Pipelined(Depth { in_flight: 1, ..PIPELINED })),
        row("zadd-1m-rust-client", 96_000, ZADD).by(TypedClient(DEEP)),
        row("zadd-1m-cli-pipe", 96_000, ZADD).by(Cli { pipe: true }),
        row("zadd-1m-cli-plain", 5_000, ZADD).by(Cli { pipe: false }),
        row("transaction-1m", 32_000, "ZINCRBY z {random} {member} & ZREVRANK z {member}"),
        row("rpc-zadd-1m-1-caller", 3_000, ZADD).by(Calls { callers: 1 }).times(0.9),
        row("rpc-zscore-1m-1-caller", 3_000, "ZSCORE z {member}")
            .by(Calls { callers: 1 })
            .times(0.9),
        row("zrank-1m", 128_000, "ZRANK z {member}").times(3.0),
        row("zscore-1m", 256_000, "ZSCORE z {member}").times(1.5),
        row("zrange-900k", 1, "ZRANGE z 0 899999 WITHSCORES").by(Elapsed).times(6.0),
        row("zunionstore-1m", 1, UNION).by(Elapsed).times(8.0),
        row("zinterstore-1m", 1, "ZINTERSTORE out 2 z y").by(Elapsed).times(8.0),
        row("stall-during-union", 1, UNION).by(Stall { probe: "ZCARD other" }).under_ms(10.0),
        // From here on the servers have different scores: callers race, or only zset runs.
        row("rpc-zadd-1m-50-callers", 32_000, ZADD).by(Calls { callers: 50 }).times(1.3),
        row("zadd-1m-auto-pipelined", 96_000, ZADD).by(AutoPipelined { callers: 50 }).times(3.0),
        over_empty("rpc-zadd-1m-over-empty", ZADD),
        over_empty("rpc-zscore-1m-over-empty", "ZSCORE z {member}"),
    ];
    let fills = vec![
        fill("z", Kind::Random, 0, size),
        fill("y", Kind::Random, size / 2, size),
        fill("other", Kind::Random, 0, MEMBERS_A_SMALL_KEY),
    ];
    Scene { size, fills, rows }
}

fn small_set(size: usize) -> Scene {
    let rows = vec![
        row("zadd-1k", 256_000, ZADD).times(1.5),
        row("cli-import-csv", 200_000, "ZADD out {random} {new}").by(Import),
        row("rpc-ping-1-caller", 3_000, "PING").by(Calls { callers: 1 }).times(0.9),
        row("bzpopmin-wake-up", 100, "BZPOPMIN out 0; ZADD out {random} {member}").by(WakeUp),
    ];
    Scene { size, fills: vec![fill("z", Kind::Random, 0, size)], rows }
}

/// Churn replaces half of the members, one at a time.
fn sorted_set_memory(size: usize) -> Scene {
    let churn = "ZREM z {next}; ZADD z {random} {new}";
    let rows = vec![
        row("memory-zset-1m", 0, "").by(Memory).times(MEMORY_TARGET),
        row("memory-zset-1m-churned", size / 2, churn).by(Memory).times(MEMORY_TARGET),
    ];
    Scene { size, fills: vec![fill("z", Kind::Random, 0, size)], rows }
}

fn plain_set_memory(size: usize) -> Scene {
    let rows = vec![row("memory-set-1m", 0, "").by(Memory)];
    Scene { size, fills: vec![fill("s", Kind::Set, 0, size)], rows }
}

/// Churn replaces two members of each key.
fn small_keys_memory(keys: usize) -> Scene {
    let churn = "ZADD {next_key} {random} {new}; ZREM {next_key} {next}";
    let rows = vec![
        row("memory-100k-keys", 0, "").by(Memory).times(1.0),
        row("memory-100k-keys-churned", 2 * keys, churn).by(Memory).times(1.0),
    ];
    let fills = vec![fill("", Kind::Spread { keys }, 0, keys * MEMBERS_A_SMALL_KEY)];
    Scene { size: keys, fills, rows }
}
