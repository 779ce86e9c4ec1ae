//! Writing and syncing files, behind a seam at which tests put faults.

use std::{
    fmt::Debug,
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
};

/// The bytes of a file system.
#[derive(Debug, Clone, Copy)]
pub struct Space {
    pub available: u64,
    pub total: u64,
}

/// The operations on which durability rests. The provided methods are the real ones.
pub trait Device: Debug + Send + Sync {
    fn write(&self, file: &File, _path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }

    /// Makes a file's contents and length durable.
    fn sync(&self, file: &File, _path: &Path) -> io::Result<()> {
        file.sync_data()
    }

    /// Makes the names in a directory durable.
    fn sync_directory(&self, directory: &File, _path: &Path) -> io::Result<()> {
        directory.sync_all()
    }

    fn space(&self, directory: &Path) -> io::Result<Space> {
        let stats = rustix::fs::statvfs(directory)?;
        let bytes = |blocks: u64| blocks.saturating_mul(stats.f_frsize);
        Ok(Space { available: bytes(stats.f_bavail), total: bytes(stats.f_blocks) })
    }
}

#[derive(Debug)]
pub struct RealDevice;

impl Device for RealDevice {}

/// An open file, whose errors name it.
pub(super) struct DeviceFile {
    pub device: Arc<dyn Device>,
    pub file: File,
    pub path: PathBuf,
}

impl DeviceFile {
    pub fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        named("write", &self.path, self.device.write(&self.file, &self.path, offset, bytes))
    }

    pub fn sync(&self) -> io::Result<()> {
        named("sync", &self.path, self.device.sync(&self.file, &self.path))
    }
}

pub(super) fn named<T>(action: &str, path: &Path, result: io::Result<T>) -> io::Result<T> {
    result.map_err(|error| {
        io::Error::new(error.kind(), format!("cannot {action} {}: {error}", path.display()))
    })
}

pub(super) fn is_out_of_space(error: &io::Error) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge)
}
