//! Every command, pipelined, on 10, 1,000 and 1,000,000 members.
//!
//! A command that removes is paired with a refill, and both count. `z`, `lex` and `s` have the
//! row's size. `y` and `t`, the second inputs, have at most 1,000 members, half of them shared.

use super::{MILLION, Measure, Row, Scale, Scene, THOUSAND, fill};
use crate::work::Kind;

const SIZES: [(&str, usize); 3] = [("10", 10), ("1k", THOUSAND), ("1m", MILLION)];
const SECOND_INPUT_MAX_MEMBERS: usize = THOUSAND;

/// What a repetition costs, which decides how many make a round.
#[derive(Clone, Copy)]
enum Cost {
    /// One member.
    Point,
    /// A few members, or a few commands.
    Few,
    /// The whole second input.
    Second,
    /// The whole set.
    Whole,
}
use Cost::{Few, Point, Second, Whole};

type Line = (&'static str, Cost, &'static str);

const SORTED_SETS: &[Line] = &[
    ("zcard", Point, "ZCARD z"),
    ("zscore", Point, "ZSCORE z {member}"),
    ("zmscore", Few, "ZMSCORE z {other} {other} {other} {new}"),
    ("zrank", Point, "ZRANK z {member}"),
    ("zrevrank", Point, "ZREVRANK z {member}"),
    ("zcount", Point, "ZCOUNT z {min} {max}"),
    ("zlexcount", Point, "ZLEXCOUNT lex [{from} [{to}"),
    ("zrandmember", Few, "ZRANDMEMBER z 5 WITHSCORES"),
    ("zscan", Whole, "ZSCAN z 0 COUNT 2000000"),
    ("zrange", Few, "ZRANGE z {start} {stop} WITHSCORES"),
    ("zrevrange", Few, "ZREVRANGE z {start} {stop} WITHSCORES"),
    ("zrangebyscore", Few, "ZRANGEBYSCORE z {min} {max} WITHSCORES"),
    ("zrevrangebyscore", Few, "ZREVRANGEBYSCORE z {max} {min} WITHSCORES"),
    ("zrangebylex", Few, "ZRANGEBYLEX lex [{from} [{to}"),
    ("zrevrangebylex", Few, "ZREVRANGEBYLEX lex [{to} [{from}"),
    ("zrangestore", Few, "ZRANGESTORE out z {start} {stop}"),
    ("zunion", Whole, "ZUNION 2 z y WITHSCORES"),
    ("zinter", Second, "ZINTER 2 z y WITHSCORES"),
    ("zdiff", Whole, "ZDIFF 2 z y WITHSCORES"),
    ("zunionstore", Whole, "ZUNIONSTORE out 2 z y"),
    ("zinterstore", Second, "ZINTERSTORE out 2 z y"),
    ("zdiffstore", Whole, "ZDIFFSTORE out 2 z y"),
    ("zintercard", Second, "ZINTERCARD 2 z y"),
    ("zrem", Few, "ZREM z {member}; ZADD z {score} {member}"),
    ("zremrangebyrank", Few, "ZREMRANGEBYRANK z {rank} {rank}; ZADD z {score} {member}"),
    ("zremrangebyscore", Few, "ZREMRANGEBYSCORE z {score} {score}; ZADD z {score} {member}"),
    ("zremrangebylex", Few, "ZREMRANGEBYLEX lex [{name} [{name}; ZADD lex 0 {name}"),
    ("zpopmin", Few, "ZPOPMIN z; ZADD z {lowest}"),
    ("zpopmax", Few, "ZPOPMAX z; ZADD z {highest}"),
    ("zmpop", Few, "ZMPOP 1 z MIN; ZADD z {lowest}"),
    // These come last: they change the scores that the refills above rely on.
    ("zadd", Point, "ZADD z {random} {member}"),
    ("zincrby", Point, "ZINCRBY z {random} {member}"),
    ("transaction", Few, "ZINCRBY z {random} {member} & ZREVRANK z {member}"),
];

const SETS: &[Line] = &[
    ("scard", Point, "SCARD s"),
    ("sismember", Point, "SISMEMBER s {member}"),
    ("smismember", Few, "SMISMEMBER s {other} {other} {other} {new}"),
    ("smembers", Whole, "SMEMBERS s"),
    ("srandmember", Few, "SRANDMEMBER s 5"),
    ("sscan", Whole, "SSCAN s 0 COUNT 2000000"),
    ("sunion", Whole, "SUNION s t"),
    ("sinter", Second, "SINTER s t"),
    ("sdiff", Whole, "SDIFF s t"),
    ("sunionstore", Whole, "SUNIONSTORE out s t"),
    ("sinterstore", Second, "SINTERSTORE out s t"),
    ("sdiffstore", Whole, "SDIFFSTORE out s t"),
    ("sunioncard", Whole, "SUNIONCARD 2 s t"),
    ("sintercard", Second, "SINTERCARD 2 s t"),
    ("sdiffcard", Whole, "SDIFFCARD 2 s t"),
    ("sadd", Few, "SADD s {new}; SREM s {new}"),
    ("srem", Few, "SREM s {member}; SADD s {member}"),
    ("smove", Few, "SMOVE s spare {member}; SMOVE spare s {member}"),
    // Last: each server pops other members.
    ("spop", Few, "SPOP s; SADD s {new}"),
];

const KEYS: &[Line] = &[
    ("exists", Point, "EXISTS z"),
    ("type", Point, "TYPE z"),
    ("object-encoding", Point, "OBJECT ENCODING z"),
    ("memory-usage", Few, "MEMORY USAGE z"),
    ("rename", Few, "RENAME z out; RENAME out z"),
    ("copy", Whole, "COPY z out REPLACE"),
    ("del", Whole, "COPY z out; DEL out"),
    ("expire", Point, "EXPIRE z 100000"),
    ("ttl", Point, "TTL z"),
    ("persist", Few, "PERSIST z; EXPIRE z 100000"),
];

/// The peers lack these; `jobs` compares some with scripts. Read as times, all scores are past.
const OWN: &[Line] = &[
    ("zmrank", Few, "ZMRANK z REV TIES MEMBERS 4 {other} {other} {other} {new}"),
    ("zaround", Few, "ZAROUND z {member} REV TIES"),
    ("zsum", Few, "ZSUM z {start} {stop}"),
    ("zmove", Few, "ZMOVE z out MIN; ZMOVE out z MIN"),
    ("zclaim", Few, "ZCLAIM z 600000; ZADD z {lowest}"),
    ("ratelimit", Point, "RATELIMIT {user} 100 600000"),
    // These come last: they leave expiries and other scores behind.
    ("zschedule", Point, "ZSCHEDULE z IN {random} {member}"),
    ("expire-members", Point, "MPEXPIRE z 600000 MEMBERS 1 {member}"),
    ("member-ttl", Point, "MPTTL z MEMBERS 1 {member}"),
    ("persist-members", Few, "MPERSIST z MEMBERS 1 {member}; MPEXPIRE z 600000 MEMBERS 1 {member}"),
];

/// Each repetition holds a job of its own, so only the largest size has enough.
const WITH_TOKENS: &[Line] = &[
    ("zack", Few, "ZCLAIM z 600000; ZACK z JOB TOKEN; ZADD z {next_entry}"),
    ("zextend", Few, "ZCLAIM z 600000; ZEXTEND z 900000 JOB TOKEN; ZADD z {next_entry}"),
    ("zrelease", Few, "ZCLAIM z 600000; ZRELEASE z 900000 JOB TOKEN; ZADD z {next_entry}"),
];

/// Here the size is the number of keys, each with one member.
const KEYSPACE: &[Line] = &[
    ("scan", Whole, "SCAN 0 COUNT 2000000"),
    ("dbsize", Point, "DBSIZE"),
    ("ping", Point, "PING"),
];

/// Newer than the peers on conda-forge.
const NOT_ON_PEERS: [&str; 2] = ["sunioncard", "sdiffcard"];

pub fn scenes(scale: Scale) -> Vec<Scene> {
    let mut scenes = Vec::new();
    for (label, full_size) in SIZES {
        let size = scale.size(full_size);
        let second = size.min(SECOND_INPUT_MAX_MEMBERS);
        let alone = |&(name, cost, template): &Line| {
            Row::new(&format!("every/{name}/{label}"), repeats(cost, size), template)
                .without_peers()
        };
        let row = |line: &Line| match NOT_ON_PEERS.contains(&line.0) {
            true => alone(line),
            false => Row { on_peers: true, ..alone(line) }.times(1.0),
        };
        scenes.push(Scene {
            size,
            fills: vec![
                fill("z", Kind::Ranked, 0, size),
                fill("y", Kind::Random, size - second / 2, second),
                fill("lex", Kind::Lex, 0, size),
                fill("s", Kind::Set, 0, size),
                fill("t", Kind::Set, size - second / 2, second),
                fill("spare", Kind::Set, size, second),
            ],
            rows: [SORTED_SETS, SETS, KEYS].concat().iter().map(row).collect(),
        });
        let fills = vec![fill("", Kind::Spread { keys: size }, 0, size)];
        scenes.push(Scene { size, fills, rows: KEYSPACE.iter().map(row).collect() });

        let with_tokens = WITH_TOKENS.iter().filter(|_| full_size == MILLION);
        let rows = with_tokens.map(|line| alone(line).by(Measure::Leases));
        let rows = rows.chain(OWN.iter().map(alone)).collect();
        scenes.push(Scene { size, fills: vec![fill("z", Kind::Ranked, 0, size)], rows });
    }
    scenes
}

/// Enough for some tens of milliseconds on a peer, or a single command where that takes longer.
fn repeats(cost: Cost, size: usize) -> usize {
    const MEMBERS_A_ROUND: usize = 80_000;
    match cost {
        Point => 24_000,
        Few => 8_000,
        Second => MEMBERS_A_ROUND / size.min(SECOND_INPUT_MAX_MEMBERS),
        Whole => MEMBERS_A_ROUND.div_ceil(size),
    }
}
