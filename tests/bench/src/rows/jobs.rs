//! Limiters, queues and leaderboards: zset's one command against the peers' script or sequence.

use super::{
    Equivalent, MILLION,
    Measure::{Elapsed, Lateness, Leases},
    Row, Scale, Scene, THOUSAND,
    equivalent::Pick,
    fill,
};
use crate::{wire::Answer, work::Kind};

const TIMES_A_SCRIPT: f64 = 3.0;
const DAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

pub fn scenes(scale: Scale) -> Vec<Scene> {
    let mut scenes = limiters(scale);
    scenes.extend([
        large_set(scale.size(MILLION)),
        lateness(),
        capped(),
        week(scale.size(100_000)),
    ]);
    scenes
}

fn row(name: &str, repeats: usize, template: &'static str) -> Row {
    Row::new(&format!("jobs/{name}"), repeats, template)
}

fn alike(template: &'static str, pick: Pick) -> Equivalent {
    Equivalent { template, of_zset: pick, of_peers: pick }
}

/// The size is the number of users.
fn limiters(scale: Scale) -> Vec<Scene> {
    let scene = |name, size, template, script| {
        let row = row(name, 96_000, template).against(script).times(TIMES_A_SCRIPT);
        Scene { size, fills: vec![], rows: vec![row] }
    };
    // The time to wait depends on the clock, and so does what remains once calls leave the window.
    let allowed_and_remaining: Pick = |values| values.into_iter().take(2).collect();
    let allowed: Pick = |values| values.into_iter().take(1).collect();
    vec![
        scene(
            "ratelimit",
            scale.size(10_000),
            "RATELIMIT {user} 100 600000",
            alike("EVALSHA rate_limit.lua 1 {user} 100 600000", allowed_and_remaining),
        ),
        scene(
            "ratelimit-sliding",
            100,
            "RATELIMIT {user} 100000 10",
            alike("EVALSHA rate_limit.lua 1 {user} 100000 10", allowed),
        ),
        scene(
            "ratelimit-refused",
            10,
            "RATELIMIT {user} 10 600000",
            alike("EVALSHA rate_limit.lua 1 {user} 10 600000", allowed_and_remaining),
        ),
    ]
}

/// Read as times, all scores are long past.
fn large_set(size: usize) -> Scene {
    let around = Equivalent {
        template: "EVALSHA around.lua 1 z {member}",
        of_zset: |values| {
            let entries = values.chunks(3).flat_map(|entry| &entry[..2]);
            values.get(2).into_iter().chain(entries).cloned().collect()
        },
        of_peers: |values| values,
    };
    let claim_and_ack = alike(
        "EVALSHA claim.lua 2 z claims 600000 {new}; EVALSHA ack.lua 2 z claims JOB TOKEN; \
         ZADD z {next_entry}",
        // Of a claim: the job, when it was due and its attempts.
        |values| [0, 2, 4].iter().filter_map(|&at| values.get(at)).cloned().collect(),
    );
    let rows = [
        row("zaround-1m", 48_000, "ZAROUND z {member} REV").against(around),
        row("zclaim-zack-1m", 48_000, "ZCLAIM z 600000; ZACK z JOB TOKEN; ZADD z {next_entry}")
            .by(Leases)
            .against(claim_and_ack),
    ];
    let rows = rows.map(|row| row.times(TIMES_A_SCRIPT)).into();
    Scene { size, fills: vec![fill("z", Kind::Ranked, 0, size)], rows }
}

/// The peers cannot wait for a time; their workers poll.
fn lateness() -> Scene {
    let template = "ZCLAIM out 600000 WAIT 60000; ZSCHEDULE out IN 10 {new}";
    let row = |name| row(name, 300, template).by(Lateness).without_peers().under_ms(5.0);
    let rows = vec![row("due-to-worker-p99"), row("due-to-worker-p99-durable").durable()];
    Scene { size: 1, fills: vec![], rows }
}

fn capped() -> Scene {
    let sequence = Equivalent {
        template: "ZADD z {rising} {new} & ZRANGE z 0 -1001 WITHSCORES & ZREMRANGEBYRANK z 0 -1001",
        of_zset: |values| values,
        of_peers: without_last,
    };
    let row = row("capped-zadd-1k", 64_000, "ZADD z KEEP HIGHEST 1000 {rising} {new}");
    let fills = vec![fill("z", Kind::Ranked, 0, THOUSAND)];
    Scene { size: THOUSAND, fills, rows: vec![row.against(sequence).times(1.0)] }
}

/// Each day has `size` players, a quarter of them new.
fn week(size: usize) -> Scene {
    let sequence = Equivalent {
        template: "ZUNIONSTORE out 7 mon tue wed thu fri sat sun & \
                   ZREVRANGE out 0 99 WITHSCORES & UNLINK out",
        of_zset: |values| values,
        of_peers: |values| without_last(values).into_iter().skip(1).collect(),
    };
    let top = "ZUNION 7 mon tue wed thu fri sat sun WITHSCORES REV LIMIT 100";
    let fills = DAYS.iter().zip(0..).map(|(day, at)| fill(day, Kind::Random, at * size / 4, size));
    let rows = vec![row("weekly-top-100", 2, top).by(Elapsed).against(sequence).times(1.0)];
    Scene { size, fills: fills.collect(), rows }
}

fn without_last(mut values: Vec<Answer>) -> Vec<Answer> {
    values.pop();
    values
}
