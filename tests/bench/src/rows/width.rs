//! The headline commands on data of other shapes and sizes.

use super::{
    MILLION,
    Measure::{Calls, Memory, Stall},
    Row, Scale, Scene, fill,
};
use crate::work::{Kind, MEMBERS_A_COMMAND};

const MEMBERS_A_SMALL_KEY: usize = 5;

pub fn scenes(scale: Scale) -> Vec<Scene> {
    let (million, ten_million) = (scale.size(MILLION), scale.size(10 * MILLION));
    let mut scenes = vec![shapes(million)];
    scenes.extend(member_lengths(million));
    scenes.extend(small_keys(million));
    scenes.extend([very_large_set(ten_million), growing_set(ten_million), parallel_reads()]);
    scenes
}

fn row(name: &str, repeats: usize, template: &'static str) -> Row {
    Row::new(&format!("width/{name}"), repeats, template).times(1.0)
}

fn shapes(size: usize) -> Scene {
    let rows = vec![
        row("equal-scores-zrem-zadd", 48_000, "ZREM lex {name}; ZADD lex 0 {name}"),
        row("equal-scores-zrank", 96_000, "ZRANK lex {name}"),
        row("rising-zadd-zpopmin", 96_000, "ZADD queue {rising} {new}; ZPOPMIN queue"),
        row("skewed-zincrby", 96_000, "ZINCRBY z {random} {hot}"),
        row("skewed-zrank", 96_000, "ZRANK z {hot}"),
    ];
    let fills = [("lex", Kind::Lex), ("queue", Kind::Ranked), ("z", Kind::Random)];
    Scene { size, fills: fills.map(|(key, kind)| fill(key, kind, 0, size)).into(), rows }
}

/// In `tied` all scores are equal, so that each comparison goes through the common prefix.
fn member_lengths(size: usize) -> Vec<Scene> {
    macro_rules! of_length {
        ($bytes:literal) => {{
            let row = |name, repeats, it| row(&format!("{}-bytes-{name}", $bytes), repeats, it);
            let fill = |key, tied| fill(key, Kind::Padded { bytes: $bytes, tied }, 0, size);
            let rows = vec![
                row("zadd", 96_000, concat!("ZADD z {random} {member:", $bytes, "}")),
                row("zrank", 96_000, concat!("ZRANK z {member:", $bytes, "}")),
                row("tied-zrank", 96_000, concat!("ZRANK tied {member:", $bytes, "}")),
            ];
            let memory = vec![row("memory", 0, "").by(Memory)];
            [
                Scene { size, fills: vec![fill("z", false), fill("tied", true)], rows },
                Scene { size, fills: vec![fill("z", false)], rows: memory },
            ]
        }};
    }
    [of_length!(8), of_length!(36), of_length!(200)].concat()
}

fn small_keys(keys: usize) -> [Scene; 2] {
    let fills = vec![fill("", Kind::Spread { keys }, 0, keys * MEMBERS_A_SMALL_KEY)];
    let rows = vec![
        row("1m-keys-zadd", 96_000, "ZADD {key} {random} {member}"),
        row("1m-keys-zscore", 96_000, "ZSCORE {key} {member}"),
        row("1m-keys-zrange", 48_000, "ZRANGE {key} 0 -1 WITHSCORES"),
    ];
    let memory = vec![row("1m-keys-memory", 0, "").by(Memory)];
    [rows, memory].map(|rows| Scene { size: keys, fills: fills.clone(), rows })
}

fn very_large_set(size: usize) -> Scene {
    let rows = vec![
        row("10m-zadd", 128_000, "ZADD z {random} {member}"),
        row("10m-zrank", 128_000, "ZRANK z {member}"),
        row("10m-zscore", 256_000, "ZSCORE z {member}"),
    ];
    Scene { size, fills: vec![fill("z", Kind::Random, 0, size)], rows }
}

fn growing_set(size: usize) -> Scene {
    let row = row("10m-stall-while-growing", size / MEMBERS_A_COMMAND, "ZADD out {next_entries}");
    Scene { size, fills: vec![], rows: vec![row.by(Stall { probe: "ZCARD out" }).under_ms(10.0)] }
}

/// Much work for a short reply, so that the load leaves most of its core to the server.
fn parallel_reads() -> Scene {
    const KEYS: usize = 32;
    const MEMBERS_A_KEY: usize = 2000;
    let row = |name| row(name, 4_000, "ZINTERCARD 2 {key} {next_key}").by(Calls { callers: 16 });
    let fills = vec![fill("", Kind::Spread { keys: KEYS }, 0, KEYS * MEMBERS_A_KEY)];
    let rows = vec![row("reads-one-core"), row("reads-both-cores").on_the_loads_core_too()];
    Scene { size: KEYS, fills, rows }
}
