//! Runs a scene on each server in turn. A failure ends its row, not the benchmark.

use std::{
    hash::BuildHasher,
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use foldhash::quality::FixedState;
use tokio::time::timeout;

use crate::{
    check::{self, Transcript},
    host::{Host, Product, Programs, Server},
    measure::{self, Sample, Unit, untimed},
    report,
    rows::{Row, SCRATCH_KEY, Scene},
    wire::{Answer, Grpc, Resp, Wire},
    work::{self, Operation, Round},
};

/// For a load or a round; it only ends a run that hangs.
const STEP_LIMIT: Duration = Duration::from_secs(300);

/// What became of one row.
pub struct Outcome {
    pub row: Row,
    /// One for each round on each server.
    pub samples: Vec<(Product, Sample)>,
    pub failures: Vec<(Product, anyhow::Error)>,
    /// For each round, the replies of the first server that ran it.
    transcripts: Vec<(Product, Transcript)>,
}

pub async fn scene(scene: &Scene, host: &Host, rounds: usize) -> Vec<Outcome> {
    let load: Vec<_> = scene.fills.iter().flat_map(|fill| fill.load()).collect();
    let sitting = Sitting { scene, host, load: &load };
    let mut outcomes: Vec<_> = scene.rows.iter().cloned().map(Outcome::new).collect();
    let rounds_a_sitting = if scene.restarts_each_round() { 1 } else { rounds };
    let on_peers = scene.rows.iter().any(|row| row.on_peers);
    for programs in host.contenders.iter().filter(|it| on_peers || it.product == Product::Zset) {
        for first in (0..rounds).step_by(rounds_a_sitting) {
            let rounds = first..first + rounds_a_sitting;
            let result = match programs.product {
                Product::Zset => sitting.run::<Grpc>(programs, rounds, &mut outcomes).await,
                _ => sitting.run::<Resp>(programs, rounds, &mut outcomes).await,
            };
            if let Err(error) = result {
                eprintln!("{}: {error:#}", programs.product);
                for outcome in &mut outcomes {
                    outcome.fail_unless_done(programs.product, first + rounds_a_sitting, &error);
                }
                break;
            }
        }
    }
    outcomes.iter_mut().for_each(|outcome| outcome.transcripts = Vec::new());
    outcomes
}

/// The life of one server process.
struct Sitting<'a> {
    scene: &'a Scene,
    host: &'a Host,
    load: &'a [Operation],
}

impl Sitting<'_> {
    async fn run<W: Wire>(
        &self,
        programs: &Programs,
        rounds: Range<usize>,
        outcomes: &mut [Outcome],
    ) -> Result<()> {
        let product = programs.product;
        let (Row { durability, shares_loads_core, .. }, cores) =
            (&self.scene.rows[0], &self.host.cores);
        let cores = if *shares_loads_core { &cores.shared() } else { cores };
        let mut server = Server::start(programs, *durability, cores).await?;
        let loaded = bounded(untimed::<W>(&server, self.load)).await;
        server.ensure_running()?;
        loaded.context("cannot load the data")?;

        for outcome in outcomes {
            if product != Product::Zset && !outcome.row.on_peers {
                continue;
            }
            let started = Instant::now();
            let mut result = Ok(());
            for round in rounds.clone() {
                result = bounded(self.round::<W>(&mut server, outcome, round)).await;
                if result.is_err() {
                    break;
                }
            }
            let figure = match result {
                Ok(()) => report::figure(Unit::of(outcome.row.measure), outcome.median(product)),
                Err(error) => {
                    server.ensure_running()?;
                    let message = format!("FAILED: {error:#}");
                    outcome.failures.push((product, error));
                    message
                }
            };
            let seconds = started.elapsed().as_secs_f64();
            eprintln!("{:<36} {product:<6} {figure:>14}  ({seconds:.1} s)", outcome.row.name);
        }
        Ok(())
    }

    async fn round<W: Wire>(
        &self,
        server: &mut Server,
        outcome: &mut Outcome,
        round: usize,
    ) -> Result<()> {
        let (row, size) = (&outcome.row, self.scene.size);
        let seed = FixedState::default().hash_one((&row.name, round));
        let template = match row.equivalent {
            Some(it) if server.product != Product::Zset => it.install::<W>(server).await?,
            _ => row.template.to_owned(),
        };
        let work = Round { number: round, repeats: row.repeats, size, seed };
        let operations = work::expand(&template, work)?;
        let (sample, mut answers) =
            measure::round::<W>(server, row.measure, &operations, size).await?;
        if let Some(equivalent) = row.equivalent {
            check::ensure_no_errors(&operations, &answers)?;
            answers.iter_mut().for_each(|it| *it = equivalent.comparable(server.product, it));
        }
        self.tidy::<W>(server).await?;
        outcome.compare(server.product, round, &operations, &answers)?;
        outcome.samples.push((server.product, sample));
        Ok(())
    }

    /// Deletes what the round stored, and checks that the data still has its size.
    async fn tidy<W: Wire>(&self, server: &Server) -> Result<()> {
        let (mut operations, sizes): (Vec<_>, Vec<_>) =
            self.scene.fills.iter().map(|fill| fill.size_check()).unzip();
        operations.push(Operation(format!("DEL {SCRATCH_KEY}")));
        let answers = untimed::<W>(server, &operations).await?;
        for ((operation, answer), size) in operations.iter().zip(&answers).zip(sizes) {
            let holds = *answer == Answer::Integer(size.try_into()?);
            ensure!(holds, "afterwards {operation} is {}, not {size}", check::preview(answer));
        }
        Ok(())
    }
}

async fn bounded<T>(step: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(STEP_LIMIT, step).await.with_context(|| format!("no end after {STEP_LIMIT:?}"))?
}

impl Outcome {
    fn new(row: Row) -> Self {
        Self { row, samples: Vec::new(), failures: Vec::new(), transcripts: Vec::new() }
    }

    /// The median of each figure over the rounds.
    pub fn median(&self, product: Product) -> Option<Sample> {
        let median = |figure: fn(&Sample) -> Option<f64>| {
            let mut values: Vec<_> = self.samples_of(product).filter_map(figure).collect();
            values.sort_by(f64::total_cmp);
            let upper = values.get(values.len() / 2)?;
            Some(upper.midpoint(values[(values.len() - 1) / 2]))
        };
        Some(Sample {
            value: median(|sample| Some(sample.value))?,
            p50: median(|sample| sample.p50),
            p99: median(|sample| sample.p99),
            server_cpu: median(|sample| sample.server_cpu),
            load_share: median(|sample| sample.load_share),
        })
    }

    fn samples_of(&self, product: Product) -> impl Iterator<Item = &Sample> {
        self.samples.iter().filter(move |(of, _)| *of == product).map(|(_, sample)| sample)
    }

    fn fail_unless_done(&mut self, product: Product, rounds: usize, error: &anyhow::Error) {
        if self.samples_of(product).count() < rounds {
            self.failures.push((product, anyhow::anyhow!("{error:#}")));
        }
    }

    fn compare(
        &mut self,
        product: Product,
        round: usize,
        operations: &[Operation],
        answers: &[Answer],
    ) -> Result<()> {
        let transcript = Transcript::new(operations, answers)?;
        match self.transcripts.get(round) {
            None => self.transcripts.push((product, transcript)),
            Some((first, expected)) => {
                if let Some(at) = transcript.difference(expected) {
                    let (operation, answer) = (&operations[at], check::preview(&answers[at]));
                    bail!("command {at}, {operation}, gave {answer}, unlike on {first}");
                }
            }
        }
        Ok(())
    }
}
