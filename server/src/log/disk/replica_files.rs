//! What any thread may do with a replica's directory: read its log, and write and read snapshots.

use std::{fs::File, io, ops::Range};

use parking_lot::{Mutex, RwLock};
use zset_proto::v1::DiskInfo;

use super::{
    catalog::{Catalog, Place, Record},
    device::named,
    directory::Directory,
    snapshots::{self, Pace},
    upkeep::Upkeep,
};
use crate::log::format::{header::FileKind, snapshot::SnapshotWriter};

pub(crate) struct ReplicaFiles {
    pub lineage: u64,
    pub(super) directory: Directory,
    pub(super) catalog: Mutex<Catalog>,
    /// Keeps a reader from meeting a file that is being cut. Appending does not wait for readers.
    pub(super) cutting: RwLock<()>,
    pub(super) upkeep: Mutex<Upkeep>,
}

impl ReplicaFiles {
    /// The first entries of `range` that there are, until they have `max_bytes`.
    pub fn read(&self, range: Range<u64>, max_bytes: usize) -> io::Result<Vec<Record>> {
        let _steady = self.cutting.read();
        let places = self.catalog.lock().find(range, max_bytes);
        places.iter().map(Place::read).collect()
    }

    /// Looks at the free space.
    pub fn check(&self, last_entry: u64) -> DiskInfo {
        let mut upkeep = self.upkeep.lock();
        upkeep.check(&self.directory);
        upkeep.info(last_entry)
    }

    pub fn wants_snapshot(&self) -> bool {
        self.upkeep.lock().wants_snapshot()
    }

    pub fn is_tight(&self) -> bool {
        self.upkeep.lock().room.is_tight()
    }

    /// Counts long commands towards the next snapshot.
    pub fn note_work(&self, bytes: u64) {
        self.upkeep.lock().note_logged(0, bytes);
    }

    /// One at a time.
    pub fn save_snapshot(&self, snapshot: SnapshotWriter, is_urgent: bool) -> io::Result<()> {
        let pace = if is_urgent { Pace::hurried() } else { Pace::default() };
        let pace = self.upkeep.lock().begin_snapshot(pace);
        let saved = snapshots::save(&self.directory, snapshot, &pace);
        self.upkeep.lock().end_snapshot(&saved);
        saved.map(drop)
    }

    pub fn abandon_snapshot(&self) {
        self.upkeep.lock().abandon_snapshot();
    }

    pub fn open_snapshot(&self, index: u64) -> io::Result<File> {
        Ok(self.directory.open(self.directory.file(FileKind::Snapshot, index))?.file)
    }

    pub fn remove_snapshots_below(&self, index: u64) -> io::Result<()> {
        self.directory.remove_below(FileKind::Snapshot, index)
    }

    /// A file without a name, which no crash leaves behind.
    pub fn scratch_file(&self) -> io::Result<File> {
        named("make a file in", &self.directory.path, tempfile::tempfile_in(&self.directory.path))
    }
}
