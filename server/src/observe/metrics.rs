//! Calls, errors and latency by command.

use std::time::{Duration, Instant};

use compact_str::CompactString;
use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, Opts, Registry,
    exponential_buckets,
};
use smallvec::SmallVec;
use zset_proto::{Keyed, v1::command::Kind};

use crate::{
    error::{Error, Quoted, Result},
    store::output::Output,
};

pub(crate) struct Metrics {
    pub(super) registry: Registry,
    calls: IntCounterVec,
    errors: IntCounterVec,
    /// By field number, so that counting a command looks nothing up.
    commands: Vec<Option<(&'static str, IntCounter, Histogram)>>,
    slow_call: Duration,
}

impl Metrics {
    pub fn new(slow_call: Duration) -> prometheus::Result<Self> {
        let calls = IntCounterVec::new(
            Opts::new("zset_calls_total", "Calls, and commands in pipelines"),
            &["command"],
        )?;
        let errors = IntCounterVec::new(
            Opts::new("zset_errors_total", "Refused calls and commands"),
            &["command", "reason"],
        )?;
        let help = "Time until a reply is ready to send; commands that run together count once";
        let options = HistogramOpts::new("zset_latency_seconds", help)
            .buckets(exponential_buckets(25e-6, 4.0, 10)?);
        let latency = HistogramVec::new(options, &["command"])?;

        let mut commands = Vec::new();
        for &(name, field) in Kind::ALL {
            commands.resize(commands.len().max(field as usize + 1), None);
            commands[field as usize] =
                Some((name, calls.with_label_values(&[name]), latency.with_label_values(&[name])));
        }
        let registry = Registry::new();
        registry.register(Box::new(calls.clone()))?;
        registry.register(Box::new(errors.clone()))?;
        registry.register(Box::new(latency))?;
        Ok(Self { registry, calls, errors, commands, slow_call })
    }

    /// Counts a call that is no command.
    pub fn called(&self, name: &'static str) {
        self.calls.with_label_values(&[name]).inc();
    }

    /// Counts an error, and hands it back. `name` is empty if no command is known.
    pub fn refused(&self, name: &'static str, error: Error) -> Error {
        self.errors.with_label_values(&[name, error.reason()]).inc();
        error
    }

    pub fn observe(&self) -> Observation<'_> {
        Observation {
            metrics: self,
            started: Instant::now(),
            fields: SmallVec::new(),
            first_key: None,
        }
    }
}

/// One batch on its way.
pub(crate) struct Observation<'a> {
    metrics: &'a Metrics,
    started: Instant,
    /// Each command's field number, or 0 for an empty one.
    fields: SmallVec<[u8; 64]>,
    first_key: Option<CompactString>,
}

impl Observation<'_> {
    #[inline]
    pub fn add(&mut self, command: Option<&Kind>) {
        self.fields.push(command.map_or(0, |command| command.field() as u8));
        if let (Some(command), 1) = (command, self.fields.len()) {
            command
                .visit_keys(&mut |key| _ = self.first_key.get_or_insert_with(|| key.name.into()));
        }
    }

    pub fn finish(mut self, results: &[Result<Output>]) {
        let (metrics, took) = (self.metrics, self.started.elapsed());
        let command = |field: u8| metrics.commands[usize::from(field)].as_ref();
        let name = |field| command(field).map_or("", |(name, ..)| *name);
        for (field, result) in self.fields.iter().zip(results) {
            if let Err(error) = result {
                metrics.errors.with_label_values(&[name(*field), error.reason()]).inc();
            }
        }
        if took >= metrics.slow_call {
            let key = Quoted(self.first_key.as_deref().unwrap_or(""));
            tracing::warn!(?took, command = name(self.fields[0]), %key, batch = self.fields.len(), "slow call");
        }
        self.fields.sort_unstable();
        for same in self.fields.chunk_by(u8::eq) {
            if let Some((_, calls, latency)) = command(same[0]) {
                calls.inc_by(same.len() as u64);
                latency.observe(took.as_secs_f64());
            }
        }
    }
}
