//! Where a backup or an export goes: a file that appears whole or not at all, or standard output.

use std::{
    fs::{self, File},
    io::{self, IsTerminal, Write},
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::interruptible;

#[derive(Debug, Clone)]
pub enum Destination {
    StandardOutput,
    File(PathBuf),
}

impl From<&std::ffi::OsStr> for Destination {
    fn from(name: &std::ffi::OsStr) -> Self {
        if name == "-" { Self::StandardOutput } else { Self::File(name.into()) }
    }
}

impl Destination {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::StandardOutput => None,
            Self::File(path) => Some(path),
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.path().is_none() && io::stdout().is_terminal()
    }

    /// If `fill` fails, a file stays as it was.
    pub async fn write<T>(&self, fill: impl AsyncFnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        let Some(path) = self.path() else { return fill(&mut io::stdout()).await };
        let written = interruptible(replace(path, fill)).await;
        written.with_context(|| format!("{} was not written", path.display()))
    }
}

async fn replace<T>(path: &Path, fill: impl AsyncFnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    // Renaming would put a file in the place of a device or a link.
    let path = if path.exists() {
        ensure!(path.is_file(), "it is not a regular file");
        fs::canonicalize(path)?
    } else {
        path::absolute(path)?
    };
    let folder = path.parent().filter(|folder| folder.is_dir()).context("no such folder")?;
    // Readable by its owner alone, and removed when dropped.
    let mut draft = tempfile::Builder::new().prefix(".zset-partial-").tempfile_in(folder)?;
    let value = fill(draft.as_file_mut()).await?;
    draft.as_file().sync_all()?;
    draft.persist(&path).map_err(io::Error::from)?;
    if cfg!(unix) {
        File::open(folder)?.sync_all()?;
    }
    Ok(value)
}
