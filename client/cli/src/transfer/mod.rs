//! Moves whole data sets: `backup`, `export` and `import`.
//!
//! `files` reads and writes rows, and `import` loads rows from a file or from Redis.

mod backup;
mod destination;
mod export;
mod files;
mod import;
mod progress;
mod replies;
mod row;

use anyhow::{Result, bail};

use crate::server::Server;

#[derive(Debug, clap::Subcommand)]
pub enum Transfer {
    /// Save a snapshot that `zset-server --restore` starts from
    #[command(alias = "BACKUP")]
    Backup(backup::Backup),
    /// Write keys as CSV or JSON Lines
    #[command(alias = "EXPORT")]
    Export(export::Export),
    /// Load keys from Redis, Valkey, CSV or JSON Lines
    #[command(alias = "IMPORT")]
    Import(import::Import),
}

impl Transfer {
    pub async fn run(self, server: &Server) -> Result<()> {
        match self {
            Self::Backup(backup) => backup.run(server).await,
            Self::Export(export) => export.run(server).await,
            Self::Import(import) => import.run(server).await,
        }
    }
}

/// Turns Ctrl-C and SIGTERM into an error, so that the caller can clean up.
async fn interruptible<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    tokio::select! {
        biased;
        _ = tokio::signal::ctrl_c() => bail!("interrupted"),
        _ = terminate.recv() => bail!("interrupted"),
        outcome = work => outcome,
    }
}
