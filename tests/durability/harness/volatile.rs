//! A disk that can fail and lose power. The real files play the kernel's cache, and this keeps
//! what is beneath it.
//!
//! - A power cut keeps what was synced, and of each other sector any version or none. Each name
//!   made or deleted since the directory's last sync may go either way too.
//! - A failed write leaves its bytes up to the start of some sector.
//! - A failed sync stores some sectors and forgets the others, as Linux does: they stay readable,
//!   but no later sync stores them unless they are written again.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs::File,
    io,
    os::unix::fs::{DirEntryExt, FileExt, MetadataExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use rustix::io::Errno;
use zset_server::Device;

use super::{Files, Site, entries, name_of};

const SECTOR_BYTES: usize = 512;

#[derive(Debug, Clone, Copy)]
pub struct Fault {
    /// How many operations succeed first.
    pub after: usize,
    pub error: Errno,
    /// Whether all later operations fail too.
    pub lasts: bool,
}

/// What a power cut left, and the last step that was promised to survive it.
#[derive(Debug, Clone)]
pub struct Cut {
    pub files: Files,
    pub promised: u64,
}

#[derive(Debug)]
pub struct Volatile(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    directory: PathBuf,
    /// Whether the directory's own name is stored.
    is_named: bool,
    names: BTreeMap<String, u64>,
    inodes: HashMap<u64, Inode>,
    fault: Option<Fault>,
    struck: Option<String>,
    promised: u64,
    /// While recording, a cut from before each operation.
    cuts: Option<Vec<Cut>>,
}

#[derive(Debug)]
struct Inode {
    /// Held open, so that its number is not used again.
    cache: File,
    stored: Vec<u8>,
    /// The versions of each unsynced sector, oldest first.
    dirty: BTreeMap<usize, Vec<Vec<u8>>>,
}

impl Volatile {
    /// Becomes the site's disk, with all that is there stored.
    pub fn under(site: &mut Site) -> Arc<Self> {
        let directory = site.path().to_owned();
        let mut state = State { is_named: directory.exists(), directory, ..State::default() };
        for (name, stored) in site.files() {
            let file = File::open(site.path().join(name)).unwrap();
            state.inode(&file).stored = stored;
        }
        state.names = state.listing();
        let disk = Arc::new(Self(Mutex::new(state)));
        site.disk.device = disk.clone();
        disk
    }

    pub fn inject(&self, fault: Fault) {
        self.0.lock().fault = Some(fault);
    }

    /// Ends the fault, and names the first operation that it struck, if any.
    pub fn mend(&self) -> Option<String> {
        let mut state = self.0.lock();
        state.fault = None;
        state.struck.take()
    }

    pub fn promise(&self, step: u64) {
        self.0.lock().promised = step;
    }

    /// What losing power now might leave. The disk itself goes on.
    pub fn cut(&self) -> Cut {
        self.0.lock().cut()
    }

    pub fn is_all_stored(&self) -> bool {
        self.0.lock().inodes.values().all(|inode| inode.dirty.is_empty())
    }

    pub fn record_cuts(&self) {
        self.0.lock().cuts = Some(Vec::new());
    }

    pub fn recorded_cuts(&self) -> Vec<Cut> {
        self.0.lock().cuts.take().unwrap()
    }
}

impl Device for Volatile {
    fn write(&self, file: &File, path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut state = self.0.lock();
        let is_zeros = bytes.iter().all(|byte| *byte == 0);
        let outcome = state.begin(if is_zeros { "zero" } else { "write" }, &kind_of(path));
        let stop = fastrand::usize(..=bytes.len()) + offset as usize;
        let partial = (stop - stop % SECTOR_BYTES).saturating_sub(offset as usize);
        let len = if outcome.is_ok() { bytes.len() } else { partial };
        file.write_all_at(&bytes[..len], offset)?;
        let (inode, start) = (state.inode(file), offset as usize);
        for sector in
            (start / SECTOR_BYTES..(start + len).div_ceil(SECTOR_BYTES)).filter(|_| len > 0)
        {
            let mut version = vec![0; SECTOR_BYTES];
            file.read_at(&mut version, (sector * SECTOR_BYTES) as u64)?;
            inode.dirty.entry(sector).or_default().push(version);
        }
        outcome
    }

    fn sync(&self, file: &File, path: &Path) -> io::Result<()> {
        let mut state = self.0.lock();
        let outcome = state.begin("sync", &kind_of(path));
        let inode = state.inode(file);
        inode.stored = if outcome.is_ok() { inode.synced() } else { inode.survivor() };
        inode.dirty.clear();
        outcome
    }

    fn sync_directory(&self, _: &File, path: &Path) -> io::Result<()> {
        let mut state = self.0.lock();
        if path == state.directory {
            state.begin("sync", "directory")?;
            state.names = state.listing();
        } else {
            state.begin("sync", "parent")?;
            state.is_named = true;
        }
        Ok(())
    }
}

/// A file's name without its numbers.
fn kind_of(path: &Path) -> String {
    let name = name_of(path);
    let kind = name.split('-').next().unwrap();
    if name.ends_with(".tmp") { format!("{kind} draft") } else { kind.into() }
}

impl State {
    fn begin(&mut self, verb: &str, object: &str) -> io::Result<()> {
        if let Some(mut cuts) = self.cuts.take() {
            cuts.push(self.cut());
            self.cuts = Some(cuts);
        }
        match &mut self.fault {
            Some(Fault { after: after @ 1.., .. }) => *after -= 1,
            Some(fault) if fault.lasts || self.struck.is_none() => {
                self.struck.get_or_insert(format!("{verb} {object}"));
                return Err(fault.error.into());
            }
            _ => {}
        }
        Ok(())
    }

    fn inode(&mut self, file: &File) -> &mut Inode {
        self.inodes.entry(file.metadata().unwrap().ino()).or_insert_with(|| Inode {
            cache: file.try_clone().unwrap(),
            stored: Vec::new(),
            dirty: BTreeMap::new(),
        })
    }

    fn listing(&self) -> BTreeMap<String, u64> {
        entries(&self.directory).map(|(name, entry)| (name, entry.ino())).collect()
    }

    fn cut(&self) -> Cut {
        Cut { files: self.survivors(), promised: self.promised }
    }

    fn survivors(&self) -> Files {
        if !self.is_named {
            return Files::new();
        }
        let cached = self.listing();
        let names: BTreeSet<_> = self.names.keys().chain(cached.keys()).collect();
        let survivor = |name: &String| {
            let inode = if fastrand::bool() { &self.names } else { &cached }.get(name)?;
            Some((name.clone(), self.inodes.get(inode).map(Inode::survivor).unwrap_or_default()))
        };
        names.into_iter().filter_map(survivor).collect()
    }
}

impl Inode {
    fn synced(&self) -> Vec<u8> {
        self.with_sectors(self.cached_len(), |versions| versions.last())
    }

    fn survivor(&self) -> Vec<u8> {
        let len = if fastrand::bool() { self.stored.len() } else { self.cached_len() };
        self.with_sectors(len, |versions| versions.get(fastrand::usize(..=versions.len())))
    }

    fn cached_len(&self) -> usize {
        self.cache.metadata().unwrap().len() as usize
    }

    fn with_sectors(&self, len: usize, pick: fn(&[Vec<u8>]) -> Option<&Vec<u8>>) -> Vec<u8> {
        let mut bytes = self.stored.clone();
        bytes.resize(len, 0);
        for (sector, place) in bytes.chunks_mut(SECTOR_BYTES).enumerate() {
            if let Some(version) = self.dirty.get(&sector).and_then(|versions| pick(versions)) {
                place.copy_from_slice(&version[..place.len()]);
            }
        }
        bytes
    }
}
