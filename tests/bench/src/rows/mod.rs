//! What is measured. A row is a name, a template (see `work::expand`) and a way to measure it.
//!
//! The rows of a scene run in order on one server, and each sees what those before it left.

mod cluster;
mod durable;
mod equivalent;
mod every_command;
mod headline;
mod jobs;
mod width;

use std::fmt;

use anyhow::{Result, bail};

use self::equivalent::Equivalent;
use crate::work::{Fill, Kind};

const THOUSAND: usize = 1_000;
const MILLION: usize = 1_000_000;

/// Enough that a whole set takes several chunks.
const QUICK_MAX_SIZE: usize = 5_000;
const QUICK_REPEATS_DIVISOR: usize = 100;
const QUICK_MAX_REPEATS: usize = 200;

/// Enough batches are in flight that the server need not wait for the load.
pub const PIPELINED: Depth = Depth { batch: 64, in_flight: 8 };

/// A key that templates may write to. It is deleted after each round, outside the timed part.
pub const SCRATCH_KEY: &str = "out";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Depth {
    /// Commands in a batch.
    pub batch: usize,
    /// Batches sent but not yet answered, all on one connection.
    pub in_flight: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    /// Commands a second, in batches.
    Pipelined(Depth),
    /// As `Pipelined`, but each batch in flight has a caller of its own. On the peers it ends with
    /// WAITAOF, which blocks its connection.
    Confirmed(Depth),
    /// Commands a second, each by its own RPC, from callers that each wait for their reply.
    Calls { callers: usize },
    /// The time of a command by its own RPC, until the whole reply is decoded.
    Elapsed,
    /// The slowest of the `probe` calls that another connection makes during the command.
    Stall { probe: &'static str },
    /// The median time from sending the second command to the reply to the first, which blocks.
    WakeUp,
    /// As `WakeUp`, but the p99 of the time from a job's falling due to the reply that holds it.
    Lateness,
    /// Commands a second, pipelined: all claims, then all commands with the `JOB TOKEN` that they
    /// gave. The template's third command refills the queue, untimed.
    Leases,
    /// One caller's median own-RPC call, over that to an empty tonic handler.
    OverEmptyHandler,
    /// ZADDs a second through zset-client's typed pipeline, which picks its own depth. The peers
    /// get this one, as in `Pipelined`.
    TypedClient(Depth),
    /// As `Calls`, but ZADDs by tasks that share an `auto_pipelined` zset-client.
    AutoPipelined { callers: usize },
    /// Members a second that `zset-cli import` loads from a file. The peers get ZADDs, as in `Cli`
    /// with `pipe`.
    Import,
    /// Commands a second from the standard input of each product's own command line.
    Cli { pipe: bool },
    /// Resident bytes for each member (or key) after the commands, above the empty server's.
    Memory,
    /// The time from a new process to its being ready, after a clean shutdown or a kill. The
    /// commands follow untimed, to compare the data.
    Restart { clean: bool },
    /// The p99 of one caller's commands while zset takes a snapshot, over that while it does not.
    SnapshotSlowdown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    InMemory,
    /// Each write is on disk before its reply.
    Synced,
    /// As `Synced` for zset. The peers keep only a dump, which they load faster than their log.
    Dumped,
    /// As `Synced`, on three servers that share the cores of one.
    Replicated {
        at_follower: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Target {
    /// At least so many times better than the better peer.
    Times(f64),
    /// Under so many milliseconds.
    UnderMs(f64),
    /// A slowdown under this factor.
    UnderTimes(f64),
}

#[derive(Debug, Clone)]
pub struct Row {
    pub name: String,
    pub template: &'static str,
    /// How often the template is expanded for one round.
    pub repeats: usize,
    pub measure: Measure,
    pub durability: Durability,
    pub target: Option<Target>,
    /// False for a command that the peers lack.
    pub on_peers: bool,
    /// What the peers run instead of `template`.
    pub equivalent: Option<Equivalent>,
    pub shares_loads_core: bool,
}

impl Row {
    fn new(name: &str, repeats: usize, template: &'static str) -> Self {
        Self {
            name: name.to_owned(),
            template,
            repeats,
            measure: Measure::Pipelined(PIPELINED),
            durability: Durability::InMemory,
            target: None,
            on_peers: true,
            equivalent: None,
            shares_loads_core: false,
        }
    }

    fn by(self, measure: Measure) -> Self {
        Self { measure, ..self }
    }

    fn times(self, ratio: f64) -> Self {
        Self { target: Some(Target::Times(ratio)), ..self }
    }

    fn under_ms(self, limit: f64) -> Self {
        Self { target: Some(Target::UnderMs(limit)), ..self }
    }

    fn under_times(self, limit: f64) -> Self {
        Self { target: Some(Target::UnderTimes(limit)), ..self }
    }

    fn durable(self) -> Self {
        Self { durability: Durability::Synced, ..self }
    }

    fn dumped(self) -> Self {
        Self { durability: Durability::Dumped, ..self }
    }

    fn without_peers(self) -> Self {
        Self { on_peers: false, ..self }
    }

    fn against(self, equivalent: Equivalent) -> Self {
        Self { equivalent: Some(equivalent), ..self }
    }

    fn on_the_loads_core_too(self) -> Self {
        Self { shares_loads_core: true, ..self }
    }

    pub fn needs_cli(&self) -> bool {
        matches!(self.measure, Measure::Cli { .. } | Measure::Import)
    }

    fn uses(&self, fill: &Fill) -> bool {
        let probe = if let Measure::Stall { probe } = self.measure { probe } else { "" };
        let mut words = self.template.split([' ', ';']).chain(probe.split(' '));
        words.any(|word| word == fill.key)
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.template {
            "" => write!(f, "the data as loaded")?,
            template => write!(f, "{} × `{template}`", self.repeats)?,
        }
        if let Some(Equivalent { template, .. }) = self.equivalent {
            write!(f, " against `{template}`")?;
        }
        if self.measure != Measure::Pipelined(PIPELINED) {
            write!(f, ", {:?}", self.measure)?;
        }
        Ok(())
    }
}

/// Rows that share their data.
#[derive(Debug, Clone)]
pub struct Scene {
    /// How many members (or keys) the placeholders draw from.
    pub size: usize,
    pub fills: Vec<Fill>,
    pub rows: Vec<Row>,
}

impl Scene {
    /// The data alone is a memory row's result, so each of its rounds needs a new server.
    pub fn restarts_each_round(&self) -> bool {
        self.rows.iter().any(|row| row.measure == Measure::Memory)
    }

    /// A server's durability and its cores are settled when it starts.
    fn split_by_server(&self) -> impl Iterator<Item = Self> {
        let server = |row: &Row| (row.durability, row.shares_loads_core);
        let runs = self.rows.chunk_by(move |one, next| server(one) == server(next));
        runs.map(|rows| {
            let mut fills = self.fills.clone();
            if fills.len() > 1 {
                fills.retain(|fill| rows.iter().any(|row| row.uses(fill)));
            }
            Self { size: self.size, fills, rows: rows.to_vec() }
        })
    }
}

fn fill(key: &'static str, kind: Kind, first: usize, count: usize) -> Fill {
    Fill { key, kind, members: first..first + count }
}

#[derive(Debug, Clone, Copy)]
pub struct Scale {
    pub quick: bool,
    pub longer: usize,
}

impl Scale {
    fn size(self, full: usize) -> usize {
        if self.quick { full.min(QUICK_MAX_SIZE) } else { full }
    }

    fn repeats(self, row: &Row) -> usize {
        match row.measure {
            // Churn and growth follow the size of the data.
            Measure::Memory | Measure::Stall { .. } => row.repeats,
            _ if self.quick => row.repeats.div_ceil(QUICK_REPEATS_DIVISOR).min(QUICK_MAX_REPEATS),
            _ => row.repeats * self.longer,
        }
    }
}

/// The rows whose name contains one of `filters`, or all rows, with only the data they use.
pub fn select(filters: &[String], scale: Scale) -> Result<Vec<Scene>> {
    let groups = [
        headline::scenes,
        durable::scenes,
        cluster::scenes,
        jobs::scenes,
        width::scenes,
        every_command::scenes,
    ];
    let mut scenes = groups.map(|of| of(scale)).concat();
    let matches = |row: &Row, filter: &String| row.name.contains(&filter.to_lowercase());
    for filter in filters {
        if !scenes.iter().flat_map(|scene| &scene.rows).any(|row| matches(row, filter)) {
            bail!("no row has {filter:?} in its name; --list shows them");
        }
    }
    for scene in &mut scenes {
        scene.rows.retain(|row| filters.is_empty() || filters.iter().any(|it| matches(row, it)));
        scene.rows.iter_mut().for_each(|row| row.repeats = scale.repeats(row));
    }
    Ok(scenes.iter().flat_map(Scene::split_by_server).collect())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::{wire, work};

    const QUICK: Scale = Scale { quick: true, longer: 1 };

    #[test]
    fn every_command_of_the_schema_has_a_row() {
        macro_rules! names {
            ($(($name:literal, $($rest:tt)*))*) => { BTreeSet::from([$($name),*]) };
        }
        let mut missing = zset_proto::with_commands!(names);
        for scene in select(&[], QUICK).unwrap() {
            let waits = |row: &Row| matches!(row.measure, Measure::WakeUp | Measure::Lateness);
            for row in scene.rows.iter().filter(|row| !waits(row)) {
                let round = work::Round {
                    number: 0,
                    repeats: row.repeats.min(1),
                    size: scene.size,
                    seed: 0,
                };
                for operation in work::expand(row.template, round).unwrap() {
                    missing.remove(wire::translate(&operation).unwrap().kind.unwrap().name());
                }
            }
        }
        assert_eq!(missing, BTreeSet::new());
    }

    #[test]
    fn a_filter_keeps_its_rows_and_their_data_alone() {
        let scenes = select(&["ZLexCount/1k".to_owned()], QUICK).unwrap();
        let [Scene { rows, fills, .. }] = scenes.as_slice() else { panic!("{scenes:?}") };
        assert_eq!(rows.iter().map(|row| &row.name).collect::<Vec<_>>(), ["every/zlexcount/1k"]);
        assert_eq!(fills.iter().map(|fill| fill.key).collect::<Vec<_>>(), ["lex"]);
    }

    #[test]
    fn a_filter_that_matches_nothing_is_refused() {
        let error = select(&["zadd".to_owned(), "zdad".to_owned()], QUICK).unwrap_err();
        assert!(error.to_string().contains("\"zdad\""), "{error}");
    }
}
