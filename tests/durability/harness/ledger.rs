//! Numbered transactions over several keys. The keys tell how many have run, and show any that was
//! left out, applied twice or applied in part.

use zset_proto::v1::*;
use zset_test_support::stock::*;

const RECENT: u64 = 3;
const SLOTS: u64 = 3;

#[derive(Clone)]
pub struct Ledger {
    name: String,
    /// Steps differ in size, by up to this many bytes.
    padding: u64,
    pub acked: u64,
    pub sent: u64,
}

impl Ledger {
    pub fn new(name: impl ToString, padding: u64) -> Self {
        Self { name: name.to_string(), padding, acked: 0, sent: 0 }
    }

    /// Sends the next step by its own call.
    pub async fn step(&mut self, stub: &Stub) -> Result<(), Error> {
        self.sent = self.acked + 1;
        let reply = stub.clone().transaction(self.transaction(self.sent)).await;
        assert!(reply.map_err(|status| Error::from(&status))?.into_inner().committed());
        self.acked = self.sent;
        Ok(())
    }

    /// Sends steps that must succeed, a log entry each.
    pub async fn steps(&mut self, stub: &Stub, count: usize) {
        for _ in 0..count {
            self.step(stub).await.unwrap();
        }
    }

    /// Sends the next steps in one pipeline, a few to a message.
    pub async fn burst(&mut self, stub: &Stub, count: u64) -> Result<(), tonic::Status> {
        self.sent = self.acked + count;
        let steps: Vec<Command> =
            (self.acked + 1..=self.sent).map(|step| self.transaction(step).into()).collect();
        let requests: Vec<_> =
            steps.chunks(4).map(|few| PipelineRequest { commands: few.to_vec() }).collect();
        let mut responses = stub.clone().pipeline(tokio_stream::iter(requests)).await?.into_inner();
        while let Some(response) = responses.message().await? {
            for reply in response.replies {
                assert!(take::<TransactionResponse>(reply).committed());
                self.acked += 1;
            }
        }
        if self.acked < self.sent { Err(tonic::Status::aborted("cut short")) } else { Ok(()) }
    }

    /// Checks that a server holds every acknowledged step, and goes on from where it stands.
    pub async fn resume(&mut self, stub: &Stub) {
        self.resume_from(stub, self.acked).await;
    }

    /// The same where only the steps up to `least` must be there.
    pub async fn resume_from(&mut self, stub: &Stub, least: u64) {
        let (found, most) = (self.read(stub).await, self.sent);
        assert!((least..=most).contains(&found), "found {found} steps, not {least} to {most}");
        (self.acked, self.sent) = (found, found);
    }

    /// How many steps a server holds. They must be whole, and the first ones.
    pub async fn read(&self, stub: &Stub) -> u64 {
        let keys = ["recent", "sum", "draft"].map(|part| self.key(part));
        let keys = keys.into_iter().chain((0..SLOTS).map(|slot| self.key(slot)));
        let reads = keys.map(|key| ZDiffRequest { keys: vec![key] }.into());
        let replies = pipeline(stub, reads).await.into_iter();
        let found: Vec<_> = replies.map(|reply| take::<ZDiffResponse>(reply).entries).collect();
        let steps = found[0].last().map_or(0, |entry| entry.score() as u64);
        assert_eq!(found, self.after(steps), "not the state after {steps} steps");
        steps
    }

    fn transaction(&self, step: u64) -> TransactionRequest {
        let (recent, draft) = (self.key("recent"), self.key("draft"));
        let oldest = RankRange { start: Some(0), stop: Some(-1 - RECENT as i64) };
        let destination = self.key(step % SLOTS);
        transaction([
            ZAddRequest { incr: true, ..zadd(&self.key("sum"), [entry("", step as f64)]) }.into(),
            zadd(&recent, [self.entry(step)]).into(),
            ZRemRangeByRankRequest { key: recent, range: Some(oldest) }.into(),
            sadd(&draft, [step]).into(),
            RenameRequest { source: draft, destination, nx: false }.into(),
            DelRequest { keys: vec![self.key((step + 1) % SLOTS)] }.into(),
        ])
    }

    /// What `read` reads.
    fn after(&self, steps: u64) -> Vec<Vec<Entry>> {
        let last = |count| steps.saturating_sub(count) + 1..=steps;
        let recent = last(RECENT).map(|step| self.entry(step)).collect();
        let sum = last(1).map(|_| entry("", (steps * (steps + 1) / 2) as f64)).collect();
        let slot = |slot| {
            last(SLOTS - 1).filter(|step| step % SLOTS == slot).map(|it| entry(it, 1.0)).collect()
        };
        [recent, sum, Vec::new()].into_iter().chain((0..SLOTS).map(slot)).collect()
    }

    fn entry(&self, step: u64) -> Entry {
        let padding = fastrand::Rng::with_seed(step).u64(..=self.padding);
        entry(format!("{step}{}", "-".repeat(padding as usize)), step as f64)
    }

    fn key(&self, part: impl ToString) -> String {
        self.name.clone() + &part.to_string()
    }
}
