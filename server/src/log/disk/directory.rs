//! The data directory: its lock, the names of its files, and making a file atomically.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, bail};

use super::device::{Device, DeviceFile, Space, named};
use crate::log::format::header::FileKind;

const DRAFT_EXTENSION: &str = "tmp";
const MEMBER_FILE: &str = "member";
const INDEX_DIGITS: usize = 20;

/// Locked against other servers for as long as this lives.
pub(super) struct Directory {
    pub path: PathBuf,
    handle: File,
    device: Arc<dyn Device>,
}

/// Makes a directory, and any above it, for the owner alone.
pub(super) fn create_private(path: &Path, device: &dyn Device) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let made = path.ancestors().take_while(|path| !path.exists()).count();
    named("create", &path, DirBuilder::new().recursive(true).mode(0o700).create(&path))?;
    let sync = |parent| named("sync", parent, device.sync_directory(&File::open(parent)?, parent));
    // Left in place, they would pass for durable on the next start.
    let unmake = |_: &_| path.ancestors().take(made).for_each(|made| _ = fs::remove_dir(made));
    path.ancestors().skip(1).take(made).try_for_each(sync).inspect_err(unmake)
}

impl Directory {
    pub fn lock(path: &Path, device: Arc<dyn Device>) -> anyhow::Result<Self> {
        let handle = named("open", path, File::open(path))?;
        match handle.try_lock() {
            Ok(()) => Ok(Self { path: path.to_owned(), handle, device }),
            Err(TryLockError::WouldBlock) => bail!(
                "{} is in use by another zset-server; stop it, or choose another --data-dir",
                path.display()
            ),
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {}", path.display()))
            }
        }
    }

    pub fn file(&self, kind: FileKind, index: u64) -> PathBuf {
        self.path.join(format!("{}-{index:0INDEX_DIGITS$}", kind.name()))
    }

    pub fn member_file(&self) -> PathBuf {
        self.path.join(MEMBER_FILE)
    }

    pub fn is_member(&self) -> bool {
        self.member_file().exists()
    }

    /// For the `bytes` of a torn write that would have been entry `index`.
    pub fn torn_file(&self, index: u64, bytes: &[u8]) -> PathBuf {
        self.path.join(format!("torn-{index:0INDEX_DIGITS$}-{:08x}", crc32fast::hash(bytes)))
    }

    /// The indexes in the names of one kind of file, rising.
    pub fn list(&self, kind: FileKind) -> io::Result<Vec<u64>> {
        let index_of = |path: PathBuf| {
            let index = path.file_name()?.to_str()?.rsplit_once('-')?.1.parse().ok()?;
            (path == self.file(kind, index)).then_some(index)
        };
        let mut indexes: Vec<_> = self.entries()?.into_iter().filter_map(index_of).collect();
        indexes.sort_unstable();
        Ok(indexes)
    }

    /// The log files that follow the snapshot at `base`. A cluster's node takes snapshots anywhere,
    /// so the first of them may start before it.
    pub fn logs_after(&self, base: u64) -> io::Result<Vec<u64>> {
        let mut firsts = self.list(FileKind::Log)?;
        let replaced = match self.is_member() {
            true => firsts.partition_point(|first| *first <= base + 1).saturating_sub(1),
            false => firsts.partition_point(|first| *first <= base),
        };
        Ok(firsts.split_off(replaced))
    }

    pub fn open(&self, path: PathBuf) -> io::Result<DeviceFile> {
        self.open_with(path, File::options().read(true).write(true))
    }

    /// Starts a file that gets the name `path` only once it is published.
    pub fn draft(&self, path: PathBuf) -> io::Result<Draft> {
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(true).mode(0o600);
        let file = self.open_with(path.with_extension(DRAFT_EXTENSION), &options)?;
        Ok(Draft { _litter: Litter(file.path.clone()), file, path })
    }

    /// Makes or replaces a small file, atomically and durably.
    pub fn put(&self, path: PathBuf, bytes: &[u8]) -> io::Result<DeviceFile> {
        let draft = self.draft(path)?;
        draft.file.write(0, bytes)?;
        draft.file.sync()?;
        self.publish(draft)
    }

    /// Gives a synced draft its name, durably.
    pub fn publish(&self, Draft { file, path, _litter }: Draft) -> io::Result<DeviceFile> {
        named("rename", &file.path, fs::rename(&file.path, &path))?;
        self.sync()?;
        Ok(DeviceFile { path, ..file })
    }

    /// Deletes what the snapshot at `index` has replaced. It must be durable.
    pub fn remove_before(&self, index: u64) -> io::Result<()> {
        self.remove_below(FileKind::Snapshot, index)?;
        self.remove_below(FileKind::Log, index + 1)
    }

    pub fn remove_below(&self, kind: FileKind, first_kept: u64) -> io::Result<()> {
        let mut older = self.list(kind)?.into_iter().filter(|old| *old < first_kept);
        older.try_for_each(|old| remove(&self.file(kind, old)))
    }

    /// Deletes the drafts that a crash left.
    pub fn remove_drafts(&self) -> io::Result<()> {
        let is_draft = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            path.extension().is_some_and(|extension| extension == DRAFT_EXTENSION)
                && name.split_once('-').is_some_and(|(kind, rest)| {
                    ["log", "snapshot", "torn"].contains(&kind)
                        && rest.bytes().take_while(u8::is_ascii_digit).count() == INDEX_DIGITS
                })
        };
        self.entries()?.into_iter().filter(is_draft).try_for_each(|path| remove(&path))
    }

    pub fn sync(&self) -> io::Result<()> {
        named("sync", &self.path, self.device.sync_directory(&self.handle, &self.path))
    }

    pub fn space(&self) -> io::Result<Space> {
        named("measure", &self.path, self.device.space(&self.path))
    }

    fn entries(&self) -> io::Result<Vec<PathBuf>> {
        let entries = named("list", &self.path, fs::read_dir(&self.path))?;
        entries.map(|entry| Ok(entry?.path())).collect()
    }

    fn open_with(&self, path: PathBuf, options: &OpenOptions) -> io::Result<DeviceFile> {
        let file = named("open", &path, options.open(&path))?;
        Ok(DeviceFile { device: Arc::clone(&self.device), file, path })
    }
}

impl Drop for Directory {
    /// Closing is not enough while a child process that is being spawned shares the handle.
    fn drop(&mut self) {
        _ = self.handle.unlock();
    }
}

pub(super) fn remove(path: &Path) -> io::Result<()> {
    named("delete", path, fs::remove_file(path))
}

/// Deleted if it is dropped unpublished.
pub(super) struct Draft {
    pub file: DeviceFile,
    path: PathBuf,
    _litter: Litter,
}

struct Litter(PathBuf);

impl Drop for Litter {
    fn drop(&mut self) {
        // After publishing there is nothing here, and the next start deletes what this cannot.
        _ = fs::remove_file(&self.0);
    }
}
