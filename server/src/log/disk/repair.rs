//! Rebuilding a damaged directory from every frame that is still whole.

use std::{fs, path::Path, sync::Arc};

use anyhow::{Context, bail};
use zset_engine::ZiplistLimits;

use super::{
    device::{RealDevice, named},
    directory::{Directory, create_private, remove},
    recovery::{crashed, ensure_one_lineage, examine, explain, replaying},
    snapshots,
};
use crate::{
    error::Quoted,
    log::format::{
        Fault,
        entry::{ReplayError, replay},
        frame::Found,
        header::{FileKind, HEADER_BYTES, Header, LogState},
        snapshot::{Loader, Shortfall},
    },
    store::Store,
};

const LEFT_NOTE: &str = "Left the cluster. Writes that never reached this node are missing, and its last ones may never have been acknowledged.";
const TORN_NOTE: &str = "Its log ends in a torn write, which the next start drops and keeps aside.";

#[derive(Debug, Default)]
pub struct RepairOptions {
    /// Log entries to leave out.
    pub skip_entries: Vec<u64>,
    /// Turns the directory of a cluster's node into a single server's.
    pub leave_cluster: bool,
}

/// Makes the directory usable again, and tells what was lost, a line each. The former files are
/// kept in a folder inside it.
pub fn repair(path: &Path, options: &RepairOptions) -> anyhow::Result<Vec<String>> {
    let (directory, skip) = (Directory::lock(path, Arc::new(RealDevice))?, &options.skip_entries);
    let is_member = directory.is_member();
    if is_member && !options.leave_cluster {
        bail!(
            "{} belongs to a node of a cluster, and a repaired copy would differ from the others. \
             Replace the node instead. If the cluster is gone for good, add --leave-cluster. No file \
             was changed.",
            path.display()
        );
    }
    let (snapshots, logs) = (directory.list(FileKind::Snapshot)?, directory.list(FileKind::Log)?);
    if snapshots.is_empty() && logs.is_empty() {
        bail!("{} holds no zset data", path.display());
    }
    ensure_one_lineage(&directory)?;

    let base = snapshots.last().copied();
    let whole_from = |base| {
        let store = new_store();
        let examined = skip
            .is_empty()
            .then(|| examine(&directory, base, &store, &mut replaying(&store)).ok())??;
        Some((store, examined))
    };
    if !is_member && let Some((_, examined)) = whole_from(base) {
        let torn = examined.is_torn().then(|| TORN_NOTE.into());
        return Ok([format!("{} needs no repair.", path.display())]
            .into_iter()
            .chain(torn)
            .collect());
    }
    // A crash may have left the files that a damaged snapshot was to replace.
    let mut older = snapshots.iter().rev().copied().map(Some).chain([None]).skip(1);
    let (store, next, mut report) = match older.find_map(whole_from) {
        Some((store, examined)) if !examined.is_torn() && Some(examined.last_index()) >= base => {
            (store, examined.last_index() + 1, vec![])
        }
        _ => salvage(&directory, base, skip)?,
    };

    let index = next.max(logs.last().map_or(0, |first| first + 1));
    if index >= 1 << 62 {
        bail!(
            "the log has an entry numbered {index}, which zset never wrote. No file was changed."
        );
    }
    let aside = path.join(format!("before-repair-{index}-{:08x}", fastrand::u32(..)));
    create_private(&aside, &RealDevice)?;
    let files = (snapshots.iter().map(|index| directory.file(FileKind::Snapshot, *index)))
        .chain(logs.iter().map(|index| directory.file(FileKind::Log, *index)))
        .chain(is_member.then(|| directory.member_file()));
    for file in files {
        let name = file.file_name().context("a file has a name")?;
        named("keep", &file, fs::hard_link(&file, aside.join(name)))?;
    }
    Directory::lock(&aside, Arc::new(RealDevice))?.sync()?;
    snapshots::found(&directory, &store, index, true)?.segment.seal(LogState::Closed)?;
    if is_member {
        remove(&directory.member_file())?;
        directory.sync()?;
        report.push(LEFT_NOTE.into());
    }

    if report.is_empty() {
        report.push("No entry or key was lost.".into());
    }
    report.push(format!(
        "Kept {} keys. The former files are in {}.",
        store.key_count(),
        aside.display()
    ));
    Ok(report)
}

fn new_store() -> Store {
    Store::new(ZiplistLimits::DEFAULT)
}

/// Gives what could be read, the index of the entry after it, and the losses.
fn salvage(
    directory: &Directory,
    base: Option<u64>,
    skip: &[u64],
) -> anyhow::Result<(Store, u64, Vec<String>)> {
    let mut salvage =
        Salvage { directory, store: new_store(), next: base.unwrap_or(0) + 1, report: vec![] };
    if let Some(index) = base {
        salvage.snapshot(&directory.file(FileKind::Snapshot, index))?;
    }
    let (mut skip, mut state) = (skip.to_vec(), LogState::Continued);
    for first in directory.logs_after(base.unwrap_or(0))? {
        state = salvage.log(first, &mut skip)?;
    }
    if let Some(index) = skip.first() {
        bail!("the log has no entry {index} to skip. No file was changed.");
    }
    let Salvage { store, next, mut report, .. } = salvage;
    if state == LogState::Continued {
        report.push(format!("Lost any entries from {next} on: their log file is missing."));
    }
    Ok((store, next, report))
}

struct Salvage<'a> {
    directory: &'a Directory,
    store: Store,
    /// The entry that should come next.
    next: u64,
    report: Vec<String>,
}

/// A file's bytes, and its header if that is whole.
fn read(path: &Path, kind: FileKind) -> anyhow::Result<(Vec<u8>, Option<Header>)> {
    let bytes = named("read", path, fs::read(path))?;
    match Header::read(&bytes[..], kind) {
        Ok(header) => Ok((bytes, Some(header))),
        Err(Fault::Damaged { .. }) => Ok((bytes, None)),
        Err(fault) => Err(explain(path, fault, "")),
    }
}

fn whole_frames(
    bytes: &[u8],
    header: Option<Header>,
) -> impl Iterator<Item = (usize, Found, &[u8])> {
    Found::all(bytes, header.map(|header| header.marker))
        .filter_map(|(offset, found)| Some((offset, found, found.payload(&bytes[offset..])?)))
}

impl Salvage<'_> {
    fn snapshot(&mut self, path: &Path) -> anyhow::Result<()> {
        let (bytes, header) = read(path, FileKind::Snapshot)?;
        let (mut loader, mut end, mut is_complete) =
            (Loader::new(&self.store), HEADER_BYTES, false);
        let file = path.display();
        for (offset, found, payload) in whole_frames(&bytes, header) {
            let Ok(is_last) = loader.add(payload) else { continue };
            if offset > end {
                self.report.push(format!("Lost the keys in bytes {end} to {offset} of {file}."));
            }
            (end, is_complete) = (offset + found.len(), is_last);
        }
        if !is_complete {
            self.report.push(format!("Lost the keys from byte {end} of {file} on."));
        }
        for Shortfall { key, lost, total } in loader.finish() {
            self.report
                .push(format!("Lost {lost} of the {total} members of key {}.", Quoted(&key)));
        }
        Ok(())
    }

    fn log(&mut self, first: u64, skip: &mut Vec<u64>) -> anyhow::Result<LogState> {
        let path = self.directory.file(FileKind::Log, first);
        let (bytes, header) = read(&path, FileKind::Log)?;
        self.lose_before(first, "their file is missing or damaged");
        let (file, mut end) = (path.display(), HEADER_BYTES);
        for (offset, found, payload) in whole_frames(&bytes, header) {
            let index = found.frame.index;
            if index < self.next {
                end = end.max(offset + found.len());
                continue;
            }
            self.lose_before(index, &format!("bytes {end} to {offset} of {file} are damaged"));
            (self.next, end) = (index + 1, offset + found.len());
            if skip.extract_if(.., |skipped| *skipped == index).count() > 0 {
                self.report.push(format!("Skipped entry {index}, as asked."));
                continue;
            }
            match replay(&self.store, payload, offset as u64) {
                Ok(_) => {}
                Err(ReplayError::Fault(Fault::Damaged { what, .. })) => {
                    self.report.push(format!("Lost entry {index}: {what}."));
                }
                Err(ReplayError::Fault(fault)) => return Err(explain(&path, fault, "")),
                Err(ReplayError::Crashed) => {
                    return Err(crashed(self.directory, &path, index, offset as u64));
                }
            }
        }
        let Header { synced, len, state, .. } = header.unwrap_or_default();
        let has_remains = bytes.iter().skip(end).any(|byte| *byte != 0);
        if state != LogState::Open || synced >= self.next {
            self.lose_before(synced + 1, &format!("{file} is damaged from byte {end} on"));
        }
        if state == LogState::Open
            && (has_remains || (bytes.len() as u64) < len.max(HEADER_BYTES as u64))
        {
            let next = self.next;
            self.report.push(format!(
                "Lost any entries from {next} on: {file} is damaged from byte {end} on."
            ));
        }
        Ok(state)
    }

    fn lose_before(&mut self, index: u64, why: &str) {
        match (self.next, index.saturating_sub(1)) {
            (first, last) if first == last => {
                self.report.push(format!("Lost entry {first}: {why}."))
            }
            (first, last) if first < last => {
                self.report.push(format!("Lost entries {first} to {last}: {why}."))
            }
            _ => {}
        }
        self.next = self.next.max(index);
    }
}
