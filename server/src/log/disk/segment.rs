//! The log file being written.
//!
//! Frames go only into space that is zeroed, synced and counted in the header. So a sync has no
//! metadata to commit, a full disk shows before a frame is half written, and a file that was cut
//! short is told from one that ends in a torn frame.

use std::{
    io,
    os::unix::fs::FileExt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use parking_lot::Mutex;

use super::{
    device::{DeviceFile, is_out_of_space, named},
    directory::{Directory, Draft},
    recovery::explain,
};
use crate::log::format::{
    frame::Frame,
    header::{FileKind, HEADER_BYTES, Header, LogState},
};

const PAGE_BYTES: u64 = 4096;
/// The file doubles until it grows by this much at a time.
const MAX_GROWTH_BYTES: u64 = 1 << 20;
static ZEROS: [u8; 64 << 10] = [0; _];

pub(crate) enum AppendError {
    /// Nothing was written, and the log is as good as before.
    NoSpace(io::Error),
    Failed(io::Error),
}

impl From<AppendError> for io::Error {
    fn from((AppendError::NoSpace(error) | AppendError::Failed(error)): AppendError) -> Self {
        error
    }
}

/// What a thread needs to sync the file while another appends to it.
pub(crate) struct Syncer {
    file: DeviceFile,
    written: AtomicU64,
    synced: AtomicU64,
    /// After a failed sync the kernel may take the pages for clean, so a second one proves nothing.
    has_failed: Mutex<bool>,
}

impl Syncer {
    pub fn is_behind(&self) -> bool {
        self.synced.load(SeqCst) < self.written.load(SeqCst)
    }

    pub fn sync(&self) -> io::Result<()> {
        let mut has_failed = self.has_failed.lock();
        if *has_failed {
            return named("sync", &self.file.path, Err(io::Error::other("an earlier sync failed")));
        }
        let written = self.written.load(SeqCst);
        self.file.sync().inspect_err(|_| *has_failed = true)?;
        self.synced.store(written, SeqCst);
        Ok(())
    }
}

pub(super) struct Segment {
    pub syncer: Arc<Syncer>,
    header: Header,
    end: u64,
}

impl Segment {
    /// Prepares a file for the entries from `first` on. Nothing depends on it yet.
    pub fn draft(
        directory: &Directory,
        lineage: u64,
        first: u64,
        syncs_each: bool,
    ) -> io::Result<(Draft, Header)> {
        let (len, synced) = (HEADER_BYTES as u64, first - 1);
        let header = Header { syncs_each, len, synced, ..Header::new(lineage, first) };
        let draft = directory.draft(directory.file(FileKind::Log, first))?;
        draft.file.write(0, &header.encode(FileKind::Log))?;
        draft.file.sync()?;
        Ok((draft, header))
    }

    pub fn publish(directory: &Directory, (draft, header): (Draft, Header)) -> io::Result<Self> {
        Ok(Self::new(directory.publish(draft)?, header, header.len, header.synced))
    }

    pub fn draft_next(&self, directory: &Directory) -> io::Result<(Draft, Header)> {
        Self::draft(directory, self.header.lineage, self.last_index() + 1, self.header.syncs_each)
    }

    /// Seals this file, and becomes the next.
    pub fn continue_in(&mut self, directory: &Directory, next: (Draft, Header)) -> io::Result<()> {
        self.sync_if_behind()?;
        let next = Self::publish(directory, next)?;
        std::mem::replace(self, next).seal(LogState::Continued)
    }

    /// Takes over a sealed file, and makes it the last.
    pub fn reopen(directory: &Directory, first: u64) -> io::Result<Self> {
        let file = directory.open(directory.file(FileKind::Log, first))?;
        let header = Header::read(&file.file, FileKind::Log)
            .map_err(|fault| io::Error::other(explain(&file.path, fault, "")))?;
        let mut segment = Self::new(file, header, header.len, header.synced);
        segment.cut(header.len, header.synced)?;
        Ok(segment)
    }

    /// Drops the entries after `last`, which start at `end`. The header comes first, or a crash
    /// would leave a file that looks cut short.
    pub fn cut(&mut self, end: u64, last: u64) -> io::Result<()> {
        self.sync_if_behind()?;
        self.rewrite_header(Header {
            state: LogState::Open,
            len: end,
            synced: last,
            ..self.header
        })?;
        self.end = end;
        self.syncer.written.store(last, SeqCst);
        self.syncer.sync()?;
        named("shorten", &self.syncer.file.path, self.syncer.file.file.set_len(end))?;
        self.syncer.sync()
    }

    pub fn first_index(&self) -> u64 {
        self.header.index
    }

    /// Where the next frame goes.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// Takes over a file whose entries up to `last` end at `end`.
    pub fn new(file: DeviceFile, header: Header, end: u64, last: u64) -> Self {
        let (written, synced) = (AtomicU64::new(last), AtomicU64::new(header.synced));
        let syncer = Syncer { file, written, synced, has_failed: Mutex::new(false) };
        Self { syncer: Arc::new(syncer), header, end }
    }

    pub fn last_index(&self) -> u64 {
        self.syncer.written.load(SeqCst)
    }

    pub fn is_empty(&self) -> bool {
        self.last_index() < self.header.index
    }

    /// Writes the frames from `unsynced` on again and zeroes the rest, as a failed sync may have
    /// left either in the cache alone. Then opens the file for more.
    pub fn resume(&mut self, unsynced: u64, syncs_each: bool) -> io::Result<()> {
        let file = &self.syncer.file;
        let mut kept = vec![0; (self.end - unsynced) as usize];
        named("read", &file.path, file.file.read_exact_at(&mut kept, unsynced))?;
        file.write(unsynced, &kept)?;
        self.zero(self.end, named("measure", &file.path, file.file.metadata())?.len())?;
        self.syncer.sync()?;

        let (synced, len) = (self.last_index(), self.header.len.max(self.end));
        self.rewrite_header(Header {
            state: LogState::Open,
            syncs_each,
            synced,
            len,
            ..self.header
        })?;
        self.syncer.sync()
    }

    /// Takes a [`Frame::buffer`] with the next entry, and the most zeros to lay down ahead of it.
    pub fn append(
        &mut self,
        buffer: &mut [u8],
        term: u64,
        max_spare_bytes: u64,
    ) -> Result<(), AppendError> {
        let end = self.end + buffer.len() as u64;
        if end > self.header.len {
            self.grow(end, max_spare_bytes)?;
        }
        let (index, synced) = (self.last_index() + 1, self.syncer.synced.load(SeqCst));
        Frame { marker: self.header.marker, index, term, synced }.finish(buffer);
        self.syncer.file.write(self.end, buffer).map_err(AppendError::Failed)?;
        self.end = end;
        self.syncer.written.store(index, SeqCst);
        if self.header.syncs_each {
            self.syncer.sync().map_err(AppendError::Failed)?;
        }
        Ok(())
    }

    /// From now on, no damage to this file passes for a torn write.
    pub fn seal(&mut self, state: LogState) -> io::Result<()> {
        self.sync_if_behind()?;
        self.rewrite_header(Header {
            state,
            len: self.end,
            synced: self.last_index(),
            ..self.header
        })?;
        self.syncer.sync()?;
        named("shorten", &self.syncer.file.path, self.syncer.file.file.set_len(self.end))
    }

    pub fn sync_if_behind(&self) -> io::Result<()> {
        if self.syncer.is_behind() { self.syncer.sync() } else { Ok(()) }
    }

    /// The new length reaches the header only once it is durable, and is synced with the next frame.
    fn grow(&mut self, needed: u64, max_spare_bytes: u64) -> Result<(), AppendError> {
        let spare = self.header.len.min(MAX_GROWTH_BYTES).min(max_spare_bytes);
        let roomy = (needed + spare).next_multiple_of(PAGE_BYTES);
        let zero_up_to = |len| self.zero(self.header.len, len).map(|()| len);
        let len = match zero_up_to(roomy) {
            // A deletion should get through on the last free page.
            Err(error) if is_out_of_space(&error) => zero_up_to(needed),
            other => other,
        };
        let len = len.map_err(|error| match is_out_of_space(&error) {
            true => AppendError::NoSpace(error),
            false => AppendError::Failed(error),
        })?;
        self.syncer.sync().map_err(AppendError::Failed)?;
        let synced = self.syncer.synced.load(SeqCst);
        self.rewrite_header(Header { len, synced, ..self.header }).map_err(AppendError::Failed)
    }

    fn zero(&self, from: u64, to: u64) -> io::Result<()> {
        (from..to).step_by(ZEROS.len()).try_for_each(|offset| {
            self.syncer.file.write(offset, &ZEROS[..ZEROS.len().min((to - offset) as usize)])
        })
    }

    fn rewrite_header(&mut self, header: Header) -> io::Result<()> {
        self.header = header;
        self.syncer.file.write(0, &header.encode(FileKind::Log))
    }
}
