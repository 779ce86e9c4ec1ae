//! Starting from an empty directory, a backup, or what a directory holds.

use std::{
    fs::File,
    io::{BufReader, Seek},
    path::Path,
    sync::Arc,
};

use anyhow::bail;

use super::{
    directory::{self, Directory},
    recovery::{self, Recovered, Visit},
    segment::Segment,
    snapshots,
};
use crate::{
    config::DiskConfig,
    log::format::{
        Fault,
        header::{FileKind, random_id},
        snapshot,
    },
    store::Store,
};

/// Fills `store` from a backup.
pub(crate) fn load_backup(path: &Path, store: &Store) -> anyhow::Result<()> {
    snapshot::load(recovery::reader(path)?, store).map(drop).map_err(|fault| {
        recovery::explain(path, fault, "Nothing was restored. Use another backup.")
    })
}

pub(crate) fn load_snapshot(mut file: File, store: &Store) -> Result<(), Fault> {
    file.rewind()?;
    snapshot::load(BufReader::new(file), store).map(drop)
}

pub(super) fn lock(config: &DiskConfig) -> anyhow::Result<Directory> {
    directory::create_private(&config.directory, &*config.device)?;
    Directory::lock(&config.directory, Arc::clone(&config.device))
}

/// Fills `store` from the directory, or a new directory from `backup`.
pub(super) fn open(
    directory: &Directory,
    backup: Option<&Path>,
    store: &Store,
    syncs_each: bool,
    visit: Visit,
) -> anyhow::Result<Recovered> {
    let is_new = directory.list(FileKind::Log)?.is_empty()
        && directory.list(FileKind::Snapshot)?.is_empty()
        && !directory.is_member();
    match backup {
        Some(_) if !is_new => bail!(
            "{} already holds data, which --restore never replaces. Start without --restore to use \
             that data, or choose an empty --data-dir.",
            directory.path.display()
        ),
        Some(backup) => {
            load_backup(backup, store)?;
            // Half a restore would be taken for data, and bar the next try.
            Ok(snapshots::found(directory, store, 1, syncs_each)
                .inspect_err(|_| _ = directory.remove_before(2))?)
        }
        None if is_new => {
            let lineage = random_id();
            let draft = Segment::draft(directory, lineage, 1, syncs_each)?;
            let segment = Segment::publish(directory, draft)?;
            Ok(Recovered { lineage, segment, snapshot: None, log_bytes: 0 })
        }
        None => recovery::recover(directory, store, syncs_each, visit),
    }
}
