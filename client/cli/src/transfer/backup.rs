//! Saves the server's snapshot stream.

use std::io::Write;

use anyhow::{Result, ensure};
use indicatif::HumanBytes;

use super::{destination::Destination, progress};
use crate::server::Server;

#[derive(Debug, clap::Args)]
pub struct Backup {
    /// The file to write, or - for standard output
    file: Destination,
}

impl Backup {
    pub async fn run(self, server: &Server) -> Result<()> {
        ensure!(!self.file.is_terminal(), "a backup is not text; name a file");
        let bytes = self.file.write(async |out| download(server, out).await).await?;
        if self.file.path().is_some() {
            progress::summary(format!("Saved {}.", HumanBytes(bytes)));
        }
        Ok(())
    }
}

async fn download(server: &Server, out: &mut dyn Write) -> Result<u64> {
    let mut chunks = server.connect().await?.raw().backup().await?;
    let (bar, mut whole) = (progress::bytes("Saving", 0), false);
    while let Some(chunk) = chunks.next().await.transpose()? {
        out.write_all(chunk.data())?;
        bar.inc(chunk.data().len() as u64);
        bar.set_length(bar.position().max(chunk.estimated_size().unsigned_abs()));
        whole = !chunk.more;
    }
    ensure!(whole, "the server ended the backup early");
    out.flush()?;
    Ok(bar.position())
}
