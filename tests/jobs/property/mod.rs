//! Random commands, clock jumps and restarts. Every reply must be the model's.
//!
//! `ZSET_TEST_SEEDS=100..200` runs other seeds.

mod generate;
mod model;

use std::{
    collections::{BTreeSet, HashSet},
    ops::Range,
    sync::Arc,
};

use zset_proto::v1::{reply::Kind, *};
use zset_test_support::{stock::*, *};

use self::{
    generate::{Generator, LIMITERS, collections},
    model::Model,
};
use crate::{YEAR, requests::own_rpc, start_with};

const STEPS: usize = 200;
const NO_ZIPLISTS: ZiplistLimits = ZiplistLimits { max_entries: 0, max_value_bytes: 0 };

#[tokio::test]
async fn small_sets_in_either_encoding() {
    for ziplist in [ZiplistLimits::DEFAULT, NO_ZIPLISTS] {
        let mut seen = BTreeSet::new();
        for seed in seeds(0..8) {
            seen.append(&mut run(seed, 12, Config { ziplist, ..Config::default() }).await);
        }
        let rare = ["evicted", "claimed again", "acked", "late", "released", "limited", "undone"];
        assert_eq!(seen, rare.into(), "the seeds no longer reach all of these");
    }
}

#[tokio::test]
async fn sets_of_several_blocks() {
    for seed in seeds(10..12) {
        run(seed, 500, Config::default()).await;
    }
}

#[tokio::test]
async fn across_crashes_and_clean_restarts() {
    for seed in seeds(20..28) {
        let directory = tempfile::tempdir().unwrap();
        let mut disk = DiskConfig::new(directory.path());
        if seed % 2 == 0 {
            disk.snapshot_after_bytes = 4096;
        }
        let members = if seed % 8 == 0 { 200 } else { 12 };
        run(seed, members, Config { disk: Some(disk), ..Config::default() }).await;
    }
}

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(given) = std::env::var("ZSET_TEST_SEEDS") else { return usual };
    let (first, end) = given.split_once("..").expect("ZSET_TEST_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

struct Trial {
    seed: u64,
    generator: Generator,
    model: Model,
    clock: Arc<TestClock>,
    tokens: HashSet<String>,
    /// The rarer outcomes that came up.
    seen: BTreeSet<&'static str>,
}

async fn run(seed: u64, members: usize, config: Config) -> BTreeSet<&'static str> {
    let clock = Arc::new(TestClock::default());
    let mut config = Config { clock: clock.clone(), ..config };
    let (mut server, mut stub) = start_with(config.clone()).await;
    let generator = Generator::new(seed, clock.now(), members);
    let (model, tokens, seen) = Default::default();
    let mut trial = Trial { seed, generator, model, clock, tokens, seen };
    trial.advance(0);

    for _ in 0..STEPS {
        let rng = &mut trial.generator.rng;
        let (event, time, coin) = (rng.u8(..100), rng.i64(1..30), rng.bool());
        match event {
            0..40 => trial.advance(time),
            40..44 => trial.set_back(&stub, time * if coin { 1 } else { 10 }).await,
            44..46 if trial.clock.now() < TestClock::START + YEAR / 2 => trial.advance(YEAR),
            44..56 if trial.clock.now() > TestClock::START + YEAR / 2 => {
                trial.set_back(&stub, YEAR).await;
            }
            56..62 if config.disk.is_some() => {
                drop(stub);
                if coin {
                    drop(server)
                } else {
                    server.shut_down().await
                }
                // The files mean the same whatever the encoding.
                config.ziplist = if time % 3 == 0 { NO_ZIPLISTS } else { ZiplistLimits::DEFAULT };
                (server, stub) = start_with(config.clone()).await;
                trial.compare_everything(&stub).await;
            }
            62..70 => trial.compare_everything(&stub).await,
            _ => {}
        }
        trial.send_some(&stub).await;
    }
    trial.compare_everything(&stub).await;
    trial.seen
}

impl Trial {
    fn advance(&mut self, by: Millis) {
        self.clock.advance(by);
        self.generator.now = self.clock.now();
        self.model.set_clock(self.clock.now());
    }

    /// What has expired stays gone once it has been looked for. Before that, it would depend on
    /// whether the server's own purge had come by.
    async fn set_back(&mut self, stub: &Stub, by: Millis) {
        self.compare_everything(stub).await;
        self.advance(-by);
    }

    async fn send_some(&mut self, stub: &Stub) {
        let count = self.generator.rng.usize(1..16);
        let commands: Vec<_> = (0..count).map(|_| self.generator.command()).collect();
        if count > 4 {
            return self.compare(stub, commands).await;
        }
        for command in commands {
            self.check(&command, own_rpc(stub, command.clone()).await);
        }
    }

    async fn compare_everything(&mut self, stub: &Stub) {
        let mut commands: Vec<Command> = Vec::new();
        for key in collections() {
            let members = self.generator.members.clone();
            commands.push(ZDiffRequest { keys: vec![key.clone()] }.into());
            commands.push(MemberTtlRequest { key, members }.into());
        }
        for key in collections().chain(strings(&LIMITERS)) {
            commands.extend([TypeRequest { key: key.clone() }.into(), TtlRequest { key }.into()]);
        }
        commands.push(DbSizeRequest {}.into());
        self.compare(stub, commands).await;
    }

    async fn compare(&mut self, stub: &Stub, commands: Vec<Command>) {
        let replies = pipeline(stub, commands.clone()).await;
        assert_eq!(replies.len(), commands.len(), "seed {}", self.seed);
        commands.iter().zip(replies).for_each(|(command, reply)| self.check(command, reply));
    }

    fn check(&mut self, command: &Command, mut reply: Reply) {
        if let Some(Kind::Error(error)) = &mut reply.kind {
            error.message = None;
        }
        let choices = self.learn(&reply);
        let (expected, now) = (self.model.answer(command, choices), self.clock.now());
        assert_eq!(reply, expected, "server and model, seed {}, at {now}: {command:?}", self.seed);
    }

    /// Gives what the server was free to choose.
    fn learn(&mut self, reply: &Reply) -> Vec<String> {
        let kind = reply.kind.as_ref().unwrap();
        self.seen.extend(rare_outcome(kind));
        match kind {
            Kind::Transaction(it) => {
                it.replies.iter().flat_map(|reply| self.learn(reply)).collect()
            }
            Kind::Spop(it) => it.members.clone(),
            Kind::Zclaim(it) => {
                for claim in &it.claims {
                    assert!(self.tokens.insert(claim.token().into()), "seen before: {claim:?}");
                    self.generator.remember(claim.clone());
                }
                it.claims.iter().map(|claim| claim.token().into()).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn rare_outcome(reply: &Kind) -> Option<&'static str> {
    Some(match reply {
        Kind::Zincrby(it) if !it.evicted.is_empty() => "evicted",
        Kind::Zclaim(it) if it.claims.iter().any(|claim| claim.attempts() > 2) => "claimed again",
        Kind::Zack(it) if it.count() > 0 => "acked",
        Kind::Zextend(it) if it.held.contains(&true) && it.held.contains(&false) => "late",
        Kind::Zrelease(it) if it.count() > 0 => "released",
        Kind::RateLimit(it) if !it.allowed() && it.retry_after.is_some() => "limited",
        Kind::Error(it) if it.command_index() > 3 => "undone",
        _ => return None,
    })
}
