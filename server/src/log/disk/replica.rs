//! The log of a cluster's node, in the same files as a single server's. It differs in that its end
//! may be uncommitted, and so is neither applied at the start nor safe from being cut off, and in
//! that a snapshot may stand anywhere in a file, or beyond the end.

use std::{collections::BTreeMap, fs, io, path::Path, sync::Arc};

use anyhow::ensure;
use zset_proto::peer::{LogId, SnapshotMeta};

use super::{
    ReplicaFiles,
    catalog::{Catalog, Place, Record},
    device::{DeviceFile, named},
    directory::{Directory, remove},
    opening,
    recovery::{REPLACE_NODE, Seen, explain},
    segment::Segment,
    upkeep::Upkeep,
};
use crate::{
    config::DiskConfig,
    log::format::{
        frame::{FRAME_HEADER_BYTES, Frame},
        header::{FileKind, LogState},
        member::Member,
    },
    store::Store,
};

/// Only whole files are deleted, so the log between two snapshots is spread over this many.
const FILES_A_SNAPSHOT: u64 = 4;

pub(crate) struct ReplicaLog {
    pub files: Arc<ReplicaFiles>,
    segment: Segment,
    /// The segment's file, for readers.
    reader: Arc<DeviceFile>,
    /// As on disk. `None` until the node joins a cluster.
    member: Option<Member>,
}

impl ReplicaLog {
    /// Fills `store` from the newest snapshot alone, and tells where that stands.
    pub fn open(
        config: &DiskConfig,
        backup: Option<&Path>,
        store: &Store,
    ) -> anyhow::Result<(Self, SnapshotMeta)> {
        let directory = opening::lock(config)?;
        let (member, mut entries) = (read_member(&directory)?, Vec::new());
        let found = opening::open(&directory, backup, store, false, &mut |seen: Seen| {
            let len = FRAME_HEADER_BYTES + seen.payload.len();
            entries.push((seen.frame.index, seen.file, seen.offset, len));
            Ok(())
        })?;
        ensure!(
            member.as_ref().is_none_or(|member| member.lineage == found.lineage),
            "{} belongs to another log than the one beside it. {REPLACE_NODE}",
            directory.member_file().display()
        );

        let mut readers = BTreeMap::new();
        for first in directory.list(FileKind::Log)? {
            readers.insert(first, reader_of(&directory, first)?);
        }
        let (mut catalog, mut log_bytes) = (Catalog::default(), 0);
        for (index, file, offset, len) in entries {
            catalog.push(index, Place { file: Arc::clone(&readers[&file]), offset, len });
            log_bytes += len as u64;
        }
        let files = Arc::new(ReplicaFiles {
            lineage: found.lineage,
            directory,
            catalog: catalog.into(),
            cutting: Default::default(),
            upkeep: Upkeep::new(config, store.clone(), found.snapshot_bytes(), log_bytes).into(),
        });
        let reader = Arc::clone(&readers[&found.segment.first_index()]);
        let mut log = Self { files, segment: found.segment, reader, member };

        let Some(base) = found.snapshot else { return Ok((log, SnapshotMeta::default())) };
        if base.index > log.last_index() {
            log.restart_at(base.index + 1)?;
        }
        // What a single server wrote counts as term 0.
        let last = base.index.checked_sub(1).map(|index| LogId { term: 0, index });
        Ok((log, base.meta.unwrap_or(SnapshotMeta { last, ..SnapshotMeta::default() })))
    }

    pub fn member(&self) -> Option<&Member> {
        self.member.as_ref()
    }

    pub fn save_member(&mut self, member: Member) -> io::Result<()> {
        if self.member.as_ref() != Some(&member) {
            // It may speak of any entry so far.
            self.sync()?;
            let directory = &self.files.directory;
            directory.put(directory.member_file(), &member.to_bytes())?;
            self.member = Some(member);
        }
        Ok(())
    }

    pub fn last_index(&self) -> u64 {
        self.segment.last_index()
    }

    /// The entry is durable after the next [`Self::sync`]. An empty log may start anywhere.
    pub fn append(&mut self, Record { index, term, payload }: &Record) -> io::Result<()> {
        let upkeep = self.files.upkeep.lock();
        let (file_bytes, spare_bytes) =
            (upkeep.debt_limit() / FILES_A_SNAPSHOT, upkeep.room.step_bytes());
        drop(upkeep);
        if *index != self.last_index() + 1 {
            assert!(self.files.catalog.lock().is_empty(), "entry {index} would leave a hole");
            self.restart_at(*index)?;
        } else if self.segment.end() > file_bytes {
            self.move_on()?;
        }
        let (mut buffer, offset) = (Frame::buffer(), self.segment.end());
        buffer.extend_from_slice(payload);
        self.segment.append(&mut buffer, *term, spare_bytes)?;
        let place = Place { file: Arc::clone(&self.reader), offset, len: buffer.len() };
        self.files.catalog.lock().push(*index, place);
        self.files.upkeep.lock().note_logged(buffer.len() as u64, 0);
        Ok(())
    }

    pub fn sync(&self) -> io::Result<()> {
        self.segment.sync_if_behind()
    }

    /// Drops the entries from `index` on, from the end, so that a crash leaves no hole.
    pub fn truncate(&mut self, index: u64) -> io::Result<()> {
        let files = Arc::clone(&self.files);
        let (_cutting, directory) = (files.cutting.write(), &files.directory);
        let Some((index, offset)) = files.catalog.lock().cut(index) else { return Ok(()) };
        for pair in directory.list(FileKind::Log)?.windows(2).rev() {
            if let [earlier, later] = *pair
                && later > index
            {
                self.segment = Segment::reopen(directory, earlier)?;
                remove(&directory.file(FileKind::Log, later))?;
                directory.sync()?;
            }
        }
        self.reader = reader_of(directory, self.segment.first_index())?;
        self.segment.cut(offset, index - 1)
    }

    /// Drops the entries up to `index`, which a durable snapshot must hold.
    pub fn purge(&mut self, index: u64) -> io::Result<()> {
        self.files.catalog.lock().forget_before(index + 1);
        if index > self.last_index() {
            return self.restart_at(index + 1);
        } else if index >= self.segment.first_index() {
            // So that the next purge can delete this file, however little is written until then.
            self.move_on()?;
        }
        let directory = &self.files.directory;
        let holder = directory.list(FileKind::Log)?.into_iter().rfind(|first| *first <= index + 1);
        directory.remove_below(FileKind::Log, holder.unwrap_or(0))
    }

    /// From now on, no damage passes for a torn write. Nothing may follow.
    pub fn seal(&mut self) -> io::Result<()> {
        self.segment.seal(LogState::Closed)
    }

    fn move_on(&mut self) -> io::Result<()> {
        if !self.segment.is_empty() {
            let directory = &self.files.directory;
            self.segment.continue_in(directory, self.segment.draft_next(directory)?)?;
            self.reader = reader_of(directory, self.segment.first_index())?;
        }
        Ok(())
    }

    fn restart_at(&mut self, first: u64) -> io::Result<()> {
        let ReplicaFiles { directory, lineage, .. } = &*self.files;
        self.segment =
            Segment::publish(directory, Segment::draft(directory, *lineage, first, false)?)?;
        self.reader = reader_of(directory, first)?;
        let mut others = directory.list(FileKind::Log)?.into_iter().filter(|other| *other != first);
        others.try_for_each(|other| remove(&directory.file(FileKind::Log, other)))
    }
}

fn reader_of(directory: &Directory, first: u64) -> io::Result<Arc<DeviceFile>> {
    directory.open(directory.file(FileKind::Log, first)).map(Arc::new)
}

fn read_member(directory: &Directory) -> anyhow::Result<Option<Member>> {
    let path = directory.member_file();
    if !directory.is_member() {
        return Ok(None);
    }
    let member = Member::from_bytes(&named("read", &path, fs::read(&path))?);
    member.map(Some).map_err(|fault| explain(&path, fault, REPLACE_NODE))
}
