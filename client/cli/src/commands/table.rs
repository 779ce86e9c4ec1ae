//! The one list of commands. Parsing, help and completion all read it.

use super::{
    Parsed, Request, combining, control,
    expiry::{
        self,
        Since::{Epoch, Now},
    },
    keys, members, popping, queues, ranges, scans, sets,
};
use crate::{
    Shape::{ExpiryTime, TimeLeft},
    Unit::{Milliseconds, Seconds},
    syntax::{Arguments, Result},
};

type Parser = fn(&mut Arguments) -> Result<Parsed>;

pub struct Spec {
    pub name: &'static str,
    pub parse: Parser,
    /// The arguments. Words in capitals are keywords, which the prompt completes.
    pub syntax: &'static str,
    pub summary: &'static str,
}

const fn row(
    name: &'static str,
    parse: Parser,
    syntax: &'static str,
    summary: &'static str,
) -> Spec {
    Spec { name, parse, syntax, summary }
}

pub fn all() -> impl Iterator<Item = &'static Spec> {
    GROUPS.iter().flat_map(|(_, specs)| *specs)
}

pub fn find(name: &str) -> Option<&'static Spec> {
    all().find(|spec| spec.name.eq_ignore_ascii_case(name))
}

/// Runs of options that several commands share.
macro_rules! options {
    (lifetimes) => {
        "[EX seconds|PX milliseconds [TTLNX]] [MEX seconds|MPX milliseconds]"
    };
    (write) => {
        concat!("[KEEP HIGHEST|LOWEST count] ", options!(lifetimes))
    };
    (range) => {
        "start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count]"
    };
    (page) => {
        " [WITHRANKS] [TIES] [AFTER score member]"
    };
    (weighted) => {
        "numkeys key [key ...] [WEIGHTS weight [weight ...]] \
                     [AGGREGATE SUM|MIN|MAX|COUNT] [REV] [LIMIT count]"
    };
    (store) => {
        " [EX seconds|PX milliseconds]"
    };
    (members) => {
        " MEMBERS nummembers member [member ...]"
    };
}

#[rustfmt::skip]
pub static GROUPS: &[(&str, &[Spec])] = &[
    ("Sorted sets: members", &[
        row("ZADD", members::zadd,
            concat!("key [NX|XX] [GT|LT] [CH] [INCR] ", options!(write),
                " score member [score member ...]"),
            "Adds members or changes their scores."),
        row("ZINCRBY", members::zincrby,
            concat!("key increment member ", options!(write), " [WITHRANK] [REV] [TIES]"),
            "Adds to a member's score."),
        row("ZREM", members::zrem, "key member [member ...]", "Removes members."),
        row("ZCARD", members::zcard, "key", "Counts the members."),
        row("ZSCORE", members::zscore, "key member", "Reads a member's score."),
        row("ZMSCORE", members::zmscore, "key member [member ...]",
            "Reads the scores of several members."),
        row("ZRANK", members::zrank, "key member [WITHSCORE] [TIES]",
            "Reads a member's position from the lowest."),
        row("ZREVRANK", members::zrevrank, "key member [WITHSCORE] [TIES]",
            "Reads a member's position from the highest."),
        row("ZRANDMEMBER", members::zrandmember, "key [count [WITHSCORES]]",
            "Picks at random; a negative count allows repeats."),
        row("ZSCAN", scans::zscan, "key cursor [MATCH pattern] [COUNT count] [NOSCORES]",
            "Lists all entries that match, with cursor 0."),
    ]),
    ("Sorted sets: ranges", &[
        row("ZRANGE", ranges::zrange,
            concat!("key ", options!(range), " [WITHSCORES]", options!(page)),
            "Reads a range by position, score or member."),
        row("ZREVRANGE", ranges::zrevrange,
            concat!("key start stop [LIMIT offset count] [WITHSCORES]", options!(page)),
            "Reads a range of positions, highest first."),
        row("ZRANGEBYSCORE", ranges::zrangebyscore,
            concat!("key min max [LIMIT offset count] [WITHSCORES]", options!(page)),
            "Reads a range of scores; (5 leaves out 5."),
        row("ZREVRANGEBYSCORE", ranges::zrevrangebyscore,
            concat!("key max min [LIMIT offset count] [WITHSCORES]", options!(page)),
            "Reads a range of scores, highest first."),
        row("ZRANGEBYLEX", ranges::zrangebylex,
            concat!("key min max [LIMIT offset count]", options!(page)),
            "Reads a range of members; bounds are [a, (a, - or +."),
        row("ZREVRANGEBYLEX", ranges::zrevrangebylex,
            concat!("key max min [LIMIT offset count]", options!(page)),
            "Reads a range of members, highest first."),
        row("ZRANGESTORE", ranges::zrangestore,
            concat!("destination source ", options!(range), options!(store)),
            "Stores what ZRANGE would read."),
        row("ZCOUNT", ranges::zcount, "key min max", "Counts a range of scores."),
        row("ZLEXCOUNT", ranges::zlexcount, "key min max", "Counts a range of members."),
        row("ZREMRANGEBYRANK", ranges::zremrangebyrank, "key start stop",
            "Removes a range of positions."),
        row("ZREMRANGEBYSCORE", ranges::zremrangebyscore, "key min max",
            "Removes a range of scores."),
        row("ZREMRANGEBYLEX", ranges::zremrangebylex, "key min max", "Removes a range of members."),
    ]),
    ("Sorted sets: popping", &[
        row("ZPOPMIN", popping::zpopmin, "key [count]", "Takes the lowest entries."),
        row("ZPOPMAX", popping::zpopmax, "key [count]", "Takes the highest entries."),
        row("ZMPOP", popping::zmpop, "numkeys key [key ...] MIN|MAX [COUNT count]",
            "Pops from the first key that has members."),
        row("BZPOPMIN", popping::bzpopmin, "key [key ...] timeout",
            "Waits for a lowest entry; 0 seconds is for ever."),
        row("BZPOPMAX", popping::bzpopmax, "key [key ...] timeout",
            "Waits for a highest entry; 0 seconds is for ever."),
        row("BZMPOP", popping::bzmpop, "timeout numkeys key [key ...] MIN|MAX [COUNT count]",
            "ZMPOP that waits; 0 seconds is for ever."),
        row("ZMOVE", popping::zmove, "source destination MIN|MAX|BYSCORE min max [COUNT count]",
            "Moves entries to another sorted set."),
        row("BZMOVE", popping::bzmove, "source destination MIN|MAX timeout [COUNT count]",
            "ZMOVE that waits; 0 seconds is for ever."),
    ]),
    ("Sorted sets: combining", &[
        row("ZUNION", combining::zunion, concat!(options!(weighted), " [WITHSCORES]"),
            "Reads the members of any key."),
        row("ZINTER", combining::zinter, concat!(options!(weighted), " [WITHSCORES]"),
            "Reads the members of every key."),
        row("ZDIFF", combining::zdiff, "numkeys key [key ...] [WITHSCORES]",
            "Reads the members of only the first key."),
        row("ZUNIONSTORE", combining::zunionstore,
            concat!("destination ", options!(weighted), options!(store)),
            "Stores what ZUNION would read."),
        row("ZINTERSTORE", combining::zinterstore,
            concat!("destination ", options!(weighted), options!(store)),
            "Stores what ZINTER would read."),
        row("ZDIFFSTORE", combining::zdiffstore,
            concat!("destination numkeys key [key ...]", options!(store)),
            "Stores what ZDIFF would read."),
        row("ZINTERCARD", combining::zintercard, "numkeys key [key ...] [LIMIT limit]",
            "Counts what ZINTER would read."),
    ]),
    ("Leaderboards", &[
        row("ZMRANK", members::zmrank, concat!("key [REV] [TIES]", options!(members)),
            "Reads the positions of several members."),
        row("ZAROUND", members::zaround, "key member [BEFORE count] [AFTER count] [REV] [TIES]",
            "Reads a member and its neighbours: member, score, rank."),
        row("ZSUM", ranges::zsum, concat!("key [", options!(range), "]"), "Adds up scores."),
        row("ZWATCH", ranges::zwatch,
            concat!("key ", options!(range),
                " [WITHSCORES] [WITHRANKS] [TIES] [INTERVAL milliseconds]"),
            "Prints a range whenever it has changed, until Ctrl-C."),
    ]),
    ("Delay queues and rate limiting", &[
        row("ZSCHEDULE", queues::zschedule,
            "key [NX|XX] [GT|LT] IN milliseconds|AT unix-milliseconds member [member ...]",
            "Adds jobs, or moves them to another time."),
        row("ZCLAIM", queues::zclaim, "key lease-milliseconds [COUNT count] [WAIT milliseconds]",
            "Takes due jobs: member, token, due, lease end, attempts."),
        row("ZACK", queues::zack, "key member token [member token ...]",
            "Removes jobs that their tokens still hold."),
        row("ZEXTEND", queues::zextend, "key lease-milliseconds member token [member token ...]",
            "Renews leases, and tells which jobs are still held."),
        row("ZRELEASE", queues::zrelease, "key delay-milliseconds member token [member token ...]",
            "Gives jobs back, to be due after a delay."),
        row("RATELIMIT", queues::ratelimit, "key limit window-milliseconds [COST cost]",
            "Counts a call: allowed, remaining, milliseconds to wait."),
    ]),
    ("Sets", &[
        row("SADD", sets::sadd, "key member [member ...]", "Adds members."),
        row("SADDEX", sets::saddex, concat!("key ", options!(lifetimes), options!(members)),
            "Adds members, with an expiry for them or the key."),
        row("SREM", sets::srem, "key member [member ...]", "Removes members."),
        row("SCARD", sets::scard, "key", "Counts the members."),
        row("SISMEMBER", sets::sismember, "key member", "Tells whether the set holds a member."),
        row("SMISMEMBER", sets::smismember, "key member [member ...]",
            "Tells which members the set holds."),
        row("SMEMBERS", sets::smembers, "key", "Lists the members, in byte order."),
        row("SRANDMEMBER", sets::srandmember, "key [count]",
            "Picks at random; a negative count allows repeats."),
        row("SPOP", sets::spop, "key [count]", "Takes members at random."),
        row("SMOVE", sets::smove, "source destination member", "Moves a member to another set."),
        row("SSCAN", scans::sscan, "key cursor [MATCH pattern] [COUNT count]",
            "Lists all members that match, with cursor 0."),
        row("SUNION", sets::sunion, "key [key ...]", "Lists the members of any set."),
        row("SINTER", sets::sinter, "key [key ...]", "Lists the members of every set."),
        row("SDIFF", sets::sdiff, "key [key ...]", "Lists the members of only the first set."),
        row("SUNIONSTORE", sets::sunionstore, "destination key [key ...]",
            "Stores what SUNION would list."),
        row("SINTERSTORE", sets::sinterstore, "destination key [key ...]",
            "Stores what SINTER would list."),
        row("SDIFFSTORE", sets::sdiffstore, "destination key [key ...]",
            "Stores what SDIFF would list."),
        row("SUNIONCARD", combining::sunioncard, "numkeys key [key ...] [LIMIT limit]",
            "Counts what SUNION would list."),
        row("SINTERCARD", combining::sintercard, "numkeys key [key ...] [LIMIT limit]",
            "Counts what SINTER would list."),
        row("SDIFFCARD", combining::sdiffcard, "numkeys key [key ...] [LIMIT limit]",
            "Counts what SDIFF would list."),
    ]),
    ("Keys", &[
        row("DEL", keys::del, "key [key ...]", "Deletes keys."),
        row("UNLINK", keys::del, "key [key ...]", "The same as DEL."),
        row("EXISTS", keys::exists, "key [key ...]", "Counts the keys that exist."),
        row("TYPE", keys::key_type, "key", "Tells what a key holds."),
        row("OBJECT", keys::object, "ENCODING key", "Tells how a key is held in memory."),
        row("MEMORY", keys::memory, "USAGE key", "Tells how many bytes of memory a key holds."),
        row("RENAME", |args| keys::rename(args, false), "key newkey",
            "Renames a key, replacing any other of that name."),
        row("RENAMENX", |args| keys::rename(args, true), "key newkey",
            "Renames a key unless the name is taken."),
        row("COPY", keys::copy, "source destination [DB 0] [REPLACE]",
            "Copies a key with its expiry."),
        row("KEYS", scans::keys, "pattern", "Lists the keys that match."),
        row("SCAN", scans::scan, "cursor [MATCH pattern] [COUNT count] [TYPE ZSET|SET]",
            "Lists all keys that match, with cursor 0."),
        row("DBSIZE", keys::dbsize, "", "Counts all keys."),
    ]),
    ("Expiry of keys", &[
        row("EXPIRE", |args| expiry::expire(args, Now, Seconds), "key seconds [NX|XX] [GT|LT]",
            "Deletes a key after so many seconds."),
        row("PEXPIRE", |args| expiry::expire(args, Now, Milliseconds),
            "key milliseconds [NX|XX] [GT|LT]",
            "Deletes a key after so many milliseconds."),
        row("EXPIREAT", |args| expiry::expire(args, Epoch, Seconds),
            "key unix-seconds [NX|XX] [GT|LT]",
            "Deletes a key at a time in seconds."),
        row("PEXPIREAT", |args| expiry::expire(args, Epoch, Milliseconds),
            "key unix-milliseconds [NX|XX] [GT|LT]",
            "Deletes a key at a time in milliseconds."),
        row("TTL", |args| expiry::ttl(args, TimeLeft(Seconds)), "key",
            "Seconds left; -1 without expiry, -2 if missing."),
        row("PTTL", |args| expiry::ttl(args, TimeLeft(Milliseconds)), "key",
            "TTL in milliseconds."),
        row("EXPIRETIME", |args| expiry::ttl(args, ExpiryTime(Seconds)), "key",
            "Unix time of expiry; -1 without, -2 if missing."),
        row("PEXPIRETIME", |args| expiry::ttl(args, ExpiryTime(Milliseconds)), "key",
            "EXPIRETIME in milliseconds."),
        row("PERSIST", expiry::persist, "key", "Clears a key's expiry."),
    ]),
    ("Expiry of members", &[
        row("MEXPIRE", |args| expiry::mexpire(args, Now, Seconds),
            concat!("key seconds [NX|XX] [GT|LT]", options!(members)),
            "Removes members after so many seconds."),
        row("MPEXPIRE", |args| expiry::mexpire(args, Now, Milliseconds),
            concat!("key milliseconds [NX|XX] [GT|LT]", options!(members)),
            "Removes members after so many milliseconds."),
        row("MEXPIREAT", |args| expiry::mexpire(args, Epoch, Seconds),
            concat!("key unix-seconds [NX|XX] [GT|LT]", options!(members)),
            "Removes members at a time in seconds."),
        row("MPEXPIREAT", |args| expiry::mexpire(args, Epoch, Milliseconds),
            concat!("key unix-milliseconds [NX|XX] [GT|LT]", options!(members)),
            "Removes members at a time in milliseconds."),
        row("MTTL", |args| expiry::mttl(args, TimeLeft(Seconds)), concat!("key", options!(members)),
            "Seconds left; -1 without expiry, -2 if missing."),
        row("MPTTL", |args| expiry::mttl(args, TimeLeft(Milliseconds)),
            concat!("key", options!(members)), "MTTL in milliseconds."),
        row("MEXPIRETIME", |args| expiry::mttl(args, ExpiryTime(Seconds)),
            concat!("key", options!(members)), "Unix time of expiry; -1 without, -2 if missing."),
        row("MPEXPIRETIME", |args| expiry::mttl(args, ExpiryTime(Milliseconds)),
            concat!("key", options!(members)), "MEXPIRETIME in milliseconds."),
        row("MPERSIST", expiry::mpersist, concat!("key", options!(members)),
            "Clears the expiry of members."),
    ]),
    ("Transactions", &[
        row("MULTI", |_| control::local(Request::Multi), "", "Starts queueing commands."),
        row("GUARD", control::guard,
            "key EXISTS | MISSING | HAS member | LACKS member | SCORE member EQ|NE|LT|LE|GT|GE \
             score | CARD EQ|NE|LT|LE|GT|GE count | CLAIM member token",
            "After MULTI: EXEC runs nothing unless this holds."),
        row("EXEC", |_| control::local(Request::Exec), "",
            "Runs the queued commands: all of them or none."),
        row("DISCARD", |_| control::local(Request::Discard), "", "Drops the queued commands."),
    ]),
    ("Other", &[
        row("PING", keys::ping, "[message]", "Checks that the server answers."),
        row("INFO", control::info, "[word]",
            "Lists the server's figures, or those with the word in their name."),
        row("HELP", control::help, "[command]", "Lists the commands, or describes one."),
        row("QUIT", |_| control::local(Request::Quit), "", "Stops reading commands."),
        row("EXIT", |_| control::local(Request::Quit), "", "The same as QUIT."),
    ]),
];
