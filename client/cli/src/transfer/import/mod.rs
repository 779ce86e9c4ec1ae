//! Loads keys into the server. A source fills batches on its own thread while `load` writes them.

mod batch;
mod file;
mod load;
mod redis;

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use tokio::sync::mpsc;

use super::{
    files::Reading,
    interruptible,
    progress::{self, counted},
};
use crate::server::Server;
use batch::Batcher;
use load::Loader;

/// One to write and one to fill are enough to keep both sides busy.
const MAX_QUEUED_BATCHES: usize = 2;

#[derive(Debug, clap::Args)]
pub struct Import {
    /// A file, - for standard input, or redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DB]
    source: PathBuf,

    /// Replace keys that exist. Otherwise they are named and left alone
    #[arg(long)]
    replace: bool,

    #[command(flatten, next_help_heading = "From Redis or Valkey")]
    redis: redis::Options,

    #[command(flatten, next_help_heading = "From a file")]
    reading: Reading,
}

/// What a source did not pass on.
#[derive(Default)]
struct Omitted {
    /// Keys and members that zset cannot hold. Each has been named.
    unfit: u64,
    /// The number of keys for each type that zset does not have.
    other_types: BTreeMap<String, u64>,
}

trait Source: Send {
    fn bar(&self) -> ProgressBar;
    fn feed(self: Box<Self>, batcher: &mut Batcher, bar: &ProgressBar) -> Result<Omitted>;
}

impl Import {
    pub async fn run(self, server: &Server) -> Result<()> {
        let (client, replace) = (server.connect().await?, self.replace);
        let source = self.open()?;
        let bar = source.bar();
        let mut loader = Loader::new(client, replace, bar.clone());
        let outcome = interruptible(copy(source, &mut loader, &bar)).await;
        bar.finish_and_clear();
        let tally = loader.finish().await;

        let (keys, members) = (counted(tally.keys, "key"), counted(tally.members, "member"));
        let omitted = outcome.with_context(|| format!("stopped after importing {keys}"))?;
        progress::summary(format!("Imported {keys} with {members}."));
        for (name, count) in omitted.other_types {
            progress::summary(format!("Skipped {} of type {name}.", counted(count, "key")));
        }
        if tally.expired > 0 {
            progress::summary(format!("{} had expired.", counted(tally.expired, "key")));
        }
        let mut faults = Vec::new();
        if tally.existing > 0 {
            let keys = counted(tally.existing, "existing key");
            faults.push(format!("{keys} left alone, which --replace would replace"));
        }
        if omitted.unfit > 0 {
            faults.push(format!(
                "{} left out, which zset cannot hold",
                counted(omitted.unfit, "name")
            ));
        }
        ensure!(faults.is_empty(), "not everything was imported: {}", faults.join("; "));
        Ok(())
    }

    fn open(self) -> Result<Box<dyn Source>> {
        let name = self.source.to_string_lossy();
        Ok(if name.contains("://") {
            ensure!(
                self.reading == Reading::default(),
                "--key, --format, --encoding and --decimal are for files"
            );
            Box::new(redis::Copier::connect(&name, self.redis)?)
        } else {
            ensure!(self.redis == redis::Options::default(), "--match and --hex are for Redis");
            let checked = file::Checked::open(&self.source, self.reading);
            Box::new(checked.with_context(|| format!("nothing was imported from {name}"))?)
        })
    }
}

async fn copy(source: Box<dyn Source>, loader: &mut Loader, bar: &ProgressBar) -> Result<Omitted> {
    let (sender, mut batches) = mpsc::channel(MAX_QUEUED_BATCHES);
    let bar = bar.clone();
    // Not a task of the runtime, which would wait for a blocked read before the program could end.
    let reader = std::thread::spawn(move || {
        let mut batcher = Batcher::new(sender);
        let omitted = source.feed(&mut batcher, &bar)?;
        batcher.send().map(|()| omitted)
    });
    while let Some(batch) = batches.recv().await {
        loader.write(batch).await?;
    }
    reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
