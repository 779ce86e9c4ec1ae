//! Clients that call random nodes, and record what they see.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use fastrand::Rng;
use porcupine_rs::Operation;
use tokio::{task::JoinSet, time::sleep};
use zset_client::{Client, Entry, Error};
use zset_proto::v1;
use zset_test_support::stock::{duration, expire, sadd};

use crate::{
    history::{Command, Entries, SortedSet, Step},
    nodes::Clients,
};

const WORKERS: u64 = 8;
/// Then the next key is taken, which keeps the checker's search small.
const STEPS_A_KEY: u64 = 150;
/// Each step with an unknown outcome can double that search, so it counts as this many.
const STEPS_A_DOUBT: u64 = 40;
/// So that a worker does not spend a whole fault at a frozen node.
const TIMEOUT: Duration = Duration::from_millis(700);

struct Shared {
    clients: Clients,
    /// Turns the read barrier off.
    is_stale: bool,
    started: Instant,
    steps: AtomicU64,
    is_over: AtomicBool,
}

pub struct Workload {
    shared: Arc<Shared>,
    workers: JoinSet<Vec<Operation<SortedSet>>>,
}

impl Workload {
    pub fn start(clients: &Clients, seed: u64, is_stale: bool) -> Self {
        let (clients, started) = (Arc::clone(clients), Instant::now());
        let shared =
            Arc::new(Shared { clients, is_stale, started, steps: 0.into(), is_over: false.into() });
        let mut workers: JoinSet<_> = (0..WORKERS)
            .map(|worker| work(Arc::clone(&shared), Rng::with_seed(seed * WORKERS + worker)))
            .collect();
        workers.spawn(stir(Arc::clone(&shared), Rng::with_seed(seed)));
        Self { shared, workers }
    }

    /// A worker ends early only by a panic.
    pub fn assert_running(&mut self) {
        assert!(self.workers.try_join_next().is_none(), "a client has met an unexpected error");
    }

    pub async fn finish(self) -> Vec<Operation<SortedSet>> {
        self.shared.is_over.store(true, SeqCst);
        let mut history = self.workers.join_all().await.concat();
        // What was acknowledged long ago must have outlasted all faults since.
        let client = self.shared.clients.lock().values().next().unwrap().exactly_once();
        for key in 0..=self.shared.steps.load(SeqCst) / STEPS_A_KEY {
            let call_time = self.shared.now();
            let reply = Some(run(&client, &key.to_string(), &Command::Range, false).await.unwrap());
            let (op, return_time) =
                (Step { key, command: Command::Range, reply }, self.shared.now());
            history.push(Operation { client_id: None, call_time, return_time, op, metadata: None });
        }
        history
    }
}

impl Shared {
    fn any_client(&self, random: &mut Rng) -> Client {
        let client = random.choice(self.clients.lock().values()).unwrap().with_timeout(TIMEOUT);
        if self.is_stale { client.with_stale_reads() } else { client }
    }

    fn now(&self) -> i64 {
        self.started.elapsed().as_nanos() as i64
    }
}

async fn work(shared: Arc<Shared>, mut random: Rng) -> Vec<Operation<SortedSet>> {
    let mut history = Vec::new();
    while !shared.is_over.load(SeqCst) {
        sleep(Duration::from_millis(random.u64(..20))).await;
        let number = shared.steps.fetch_add(1, SeqCst);
        let command = match random.u8(..10) {
            0..4 => Command::Increment(random.char('a'..='c').into(), random.i64(1..1_000_000)),
            4 => Command::PopMin,
            _ => Command::Range,
        };
        let (key, is_keyed, is_pipelined) = (number / STEPS_A_KEY, random.bool(), random.bool());
        let (call_time, mut is_in_doubt) = (shared.now(), false);
        // A keyed write goes from node to node, and still counts as one step.
        let mut tries = if is_keyed { 10 } else { 1 };
        let reply = loop {
            let client = shared.any_client(&mut random);
            let client =
                if is_keyed { client.with_idempotency_key(number.to_string()) } else { client };
            match run(&client, &key.to_string(), &command, is_pipelined).await {
                Ok(reply) => break Some(reply),
                Err(Error::OutcomeUnknown(_)) => is_in_doubt = true,
                Err(Error::NotSent(_)) => {}
                Err(other) => panic!("{command:?}: {other:?}"),
            }
            tries -= 1;
            if tries == 0 {
                break None;
            }
        };
        // A write that is said not to be applied is left out, so the checker holds the node to it.
        if reply.is_some() || is_in_doubt && !matches!(command, Command::Range) {
            shared.steps.fetch_add(if reply.is_none() { STEPS_A_DOUBT } else { 0 }, SeqCst);
            let return_time = if reply.is_some() { shared.now() } else { i64::MAX };
            let op = Step { key, command, reply };
            history.push(Operation { client_id: None, call_time, return_time, op, metadata: None });
        }
    }
    history
}

async fn run(
    client: &Client,
    key: &str,
    command: &Command,
    is_pipelined: bool,
) -> Result<Entries, Error> {
    let whole = |entry: Entry| (entry.member, entry.score as i64);
    Ok(match command {
        Command::Increment(member, by) => {
            let call = client.zincrby(key, member, *by as f64);
            let score = if is_pipelined { client.pipeline(call).await? } else { call.await? };
            vec![(member.clone(), score as i64)]
        }
        Command::PopMin if is_pipelined => {
            client.pipeline(client.zpopmin(key)).await?.into_iter().map(whole).collect()
        }
        Command::PopMin => {
            let request =
                v1::BzPopMinRequest { keys: vec![key.into()], timeout: Some(duration(20)) };
            let popped = client.raw().bzpopmin(request).await?.entry;
            popped.into_iter().map(|entry| (entry.member().into(), entry.score() as i64)).collect()
        }
        Command::Range => {
            let call = client.zrange(key, ..);
            let entries = if is_pipelined { client.pipeline(call).await? } else { call.await? };
            entries.into_iter().map(whole).collect()
        }
    })
}

/// Writes that depend on time and chance, for the digests, and bulk, so that logs are purged.
async fn stir(shared: Arc<Shared>, mut random: Rng) -> Vec<Operation<SortedSet>> {
    while !shared.is_over.load(SeqCst) {
        let (key, millis) = (format!("other:{}", random.u8(..20)), random.i64(1..500));
        let window = Some(duration(millis));
        let commands: [v1::Command; _] = [
            sadd(&key, (0..50).map(|_| random.u16(..))).into(),
            v1::SPopRequest { key: key.clone(), count: Some(45) }.into(),
            expire(&key, millis).into(),
            v1::RateLimitRequest {
                key: "limit".into(),
                limit: Some(5),
                window,
                ..Default::default()
            }
            .into(),
            sadd("bulk", ["x".repeat(30_000)]).into(),
            v1::DelRequest { keys: vec!["bulk".into()] }.into(),
        ];
        if let Ok(mut replies) =
            shared.any_client(&mut random).raw().pipeline(tokio_stream::iter(commands)).await
        {
            while replies.next().await.is_some() {}
        }
        sleep(Duration::from_millis(20)).await;
    }
    Vec::new()
}
