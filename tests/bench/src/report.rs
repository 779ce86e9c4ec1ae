//! The Markdown that a run prints.

use std::{fmt, fs};

use anyhow::Result;

use crate::{
    host::{Host, Product},
    measure::{Sample, Unit},
    options::Options,
    rows::Target,
    run::Outcome,
};

const NOTHING: &str = "–";
const HEAD: &str = "\
| row | zset | Redis | Valkey | ratio | target | p50 | p99 | server CPU a command | load CPU |
| --- | --: | --: | --: | --: | --- | --: | --: | --: | --: |";
const LEGEND: &str = "The ratio is how many times better zset is than the better peer of the row. \
    The last four columns give zset / that peer. Where commands go in batches, p50 and p99 are \
    those of a batch. With load CPU near 100%, the load is the limit and not the server.";

pub struct Report {
    /// The conditions of the run, an item each.
    conditions: Vec<String>,
    outcomes: Vec<Outcome>,
}

impl Report {
    pub async fn new(host: &Host, options: &Options) -> Result<Self> {
        let mut versions = Vec::new();
        for programs in &host.contenders {
            versions.push(format!("{} {}", programs.product, programs.version().await?));
        }
        let (server, load) = (&host.cores.server, host.cores.load);
        let mut conditions = vec![
            format!("Versions: {}", versions.join(", ")),
            format!("Hardware: {}", hardware()?),
            format!("Cores: the server on {server:?}, the load on [{load}], over loopback"),
            format!("Rounds in each median: {}", options.rounds()),
        ];
        if options.quick || cfg!(debug_assertions) {
            conditions.push("**A quick run or a debug build: the figures mean nothing**".into());
        }
        Ok(Self { conditions, outcomes: Vec::new() })
    }

    pub fn extend(&mut self, outcomes: Vec<Outcome>) {
        self.outcomes.extend(outcomes);
    }

    pub fn failures(&self) -> usize {
        self.outcomes.iter().filter(|outcome| !outcome.failures.is_empty()).count()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{HEAD}")?;
        for outcome in &self.outcomes {
            writeln!(f, "| {} | {} |", outcome.row.name, cells(outcome).join(" | "))?;
        }
        writeln!(f, "\n{LEGEND}\n")?;
        for condition in &self.conditions {
            writeln!(f, "- {condition}")?;
        }
        for outcome in &self.outcomes {
            for (product, error) in &outcome.failures {
                writeln!(f, "- **Failed**: {} on {product}: {error:#}", outcome.row.name)?;
            }
        }
        Ok(())
    }
}

fn cells(outcome: &Outcome) -> Vec<String> {
    if !outcome.failures.is_empty() {
        return vec!["**failed**".to_owned()];
    }
    let unit = Unit::of(outcome.row.measure);
    let all = [Product::Zset, Product::Redis, Product::Valkey].map(|it| outcome.median(it));
    let ours = all[0];
    let peer = better(unit, all[1..].iter().flatten().copied());
    let ratio = ours.zip(peer).map(|(ours, peer)| merit(unit, ours) / merit(unit, peer));
    let pair = |field: fn(Sample) -> Option<f64>, show: fn(f64) -> String| {
        let side = |sample: Option<Sample>| sample.and_then(field).map_or(NOTHING.to_owned(), show);
        format!("{} / {}", side(ours), side(peer))
    };
    let mut cells = all.map(|sample| figure(unit, sample)).to_vec();
    cells.extend([
        ratio.map_or(NOTHING.to_owned(), |ratio| format!("{ratio:.2}x")),
        verdict(outcome.row.target, ours, ratio),
        pair(|sample| sample.p50, time),
        pair(|sample| sample.p99, time),
        pair(|sample| sample.server_cpu, time),
        pair(|sample| sample.load_share, |share| format!("{:.0}%", share * 100.0)),
    ]);
    cells
}

/// Higher is better.
fn merit(unit: Unit, sample: Sample) -> f64 {
    if unit == Unit::Rate { sample.value } else { sample.value.recip() }
}

fn better(unit: Unit, peers: impl Iterator<Item = Sample>) -> Option<Sample> {
    peers.max_by(|one, other| merit(unit, *one).total_cmp(&merit(unit, *other)))
}

fn verdict(target: Option<Target>, ours: Option<Sample>, ratio: Option<f64>) -> String {
    let (text, met) = match target {
        None => return NOTHING.to_owned(),
        Some(Target::Times(least)) => {
            (format!("{}x", (least * 100.0).round() / 100.0), ratio.map(|ratio| ratio >= least))
        }
        Some(Target::UnderMs(limit)) => {
            (format!("under {limit} ms"), ours.map(|ours| ours.value * 1e3 < limit))
        }
        Some(Target::UnderTimes(limit)) => {
            (format!("under {limit}x"), ours.map(|ours| ours.value < limit))
        }
    };
    if met == Some(false) { format!("{text}, **missed**") } else { text }
}

/// A sample's value with its unit.
pub fn figure(unit: Unit, sample: Option<Sample>) -> String {
    match (unit, sample.map(|sample| sample.value)) {
        (_, None) => NOTHING.to_owned(),
        (Unit::Rate, Some(rate @ 1e6..)) => format!("{}M/s", three_digits(rate / 1e6)),
        (Unit::Rate, Some(rate @ 1e3..)) => format!("{}k/s", three_digits(rate / 1e3)),
        (Unit::Rate, Some(rate)) => format!("{}/s", three_digits(rate)),
        (Unit::Seconds, Some(seconds)) => time(seconds),
        (Unit::Bytes, Some(bytes)) => format!("{} B", three_digits(bytes)),
        (Unit::Slowdown, Some(factor)) => format!("{factor:.2}x"),
    }
}

fn time(seconds: f64) -> String {
    match seconds {
        1.0.. => format!("{} s", three_digits(seconds)),
        1e-3.. => format!("{} ms", three_digits(seconds * 1e3)),
        _ => format!("{} µs", three_digits(seconds * 1e6)),
    }
}

fn three_digits(value: f64) -> String {
    match value {
        100.0.. => format!("{value:.0}"),
        10.0.. => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

fn hardware() -> Result<String> {
    let cpus = fs::read_to_string("/proc/cpuinfo")?;
    let values = |name| {
        let fields = cpus.lines().filter_map(|line| line.split_once(':'));
        fields.filter(move |(field, _)| field.trim() == name).map(|(_, value)| value.trim())
    };
    let model = values("model name").next().unwrap_or(std::env::consts::ARCH);
    let cores = values("processor").count();
    let gibibytes = nix::sys::sysinfo::sysinfo()?.ram_total() as f64 / f64::from(1 << 30);
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    Ok(format!("{model}, {cores} cores, {gibibytes:.0} GiB, Linux {}", kernel.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_better_peer_is_the_faster_or_the_smaller() {
        let peers = [2.0, 3.0].map(|value| Sample { value, ..Sample::default() });
        for (unit, expected) in [(Unit::Rate, 3.0), (Unit::Seconds, 2.0), (Unit::Bytes, 2.0)] {
            assert_eq!(better(unit, peers.into_iter()).unwrap().value, expected, "{unit:?}");
        }
    }

    #[test]
    fn a_missed_target_is_marked() {
        let ours = Some(Sample { value: 0.012, ..Sample::default() });
        assert_eq!(verdict(Some(Target::Times(4.0)), ours, Some(4.0)), "4x");
        assert_eq!(verdict(Some(Target::Times(4.0)), ours, Some(3.99)), "4x, **missed**");
        assert_eq!(verdict(Some(Target::UnderMs(10.0)), ours, None), "under 10 ms, **missed**");
    }
}
