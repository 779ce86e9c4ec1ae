//! Starting from a data directory: the newest snapshot, then the log after it.
//!
//! Everything is read and judged before any file is changed. A bad frame is a torn write only if
//! nothing shows that it had been synced; all other damage stops the start.

use std::{
    collections::{BTreeMap, VecDeque},
    fs::File,
    io::{self, BufReader},
    path::Path,
};

use anyhow::{anyhow, bail, ensure};
use zset_proto::peer::SnapshotMeta;

use super::{device::named, directory::Directory, segment::Segment};
use crate::{
    log::format::{
        Fault,
        entry::{ReplayError, replay},
        frame::{Found, Frame, Frames},
        header::{FileKind, HEADER_BYTES, Header, LogState},
        snapshot,
    },
    store::Store,
};

pub(super) struct Recovered {
    pub lineage: u64,
    pub segment: Segment,
    pub snapshot: Option<Base>,
    pub log_bytes: u64,
}

impl Recovered {
    pub fn snapshot_bytes(&self) -> u64 {
        self.snapshot.as_ref().map_or(0, |snapshot| snapshot.bytes)
    }
}

/// The snapshot that the log follows.
pub(super) struct Base {
    pub index: u64,
    pub bytes: u64,
    pub meta: Option<SnapshotMeta>,
}

/// An entry after the snapshot.
pub(super) struct Seen<'a> {
    /// The first index of its file.
    pub file: u64,
    pub offset: u64,
    pub frame: Frame,
    pub payload: &'a [u8],
}

pub(super) type Visit<'a> = &'a mut dyn FnMut(Seen) -> Result<(), ReplayError>;

pub(super) fn replaying(store: &Store) -> impl FnMut(Seen) -> Result<(), ReplayError> {
    |seen| replay(store, seen.payload, seen.offset).map(drop)
}

pub(super) const REPLACE_NODE: &str = "No file was changed. Replace this node: remove it from the \
                                       cluster, empty its directory and add it again.";
/// Without its vote, a node could give a second one.
const LOST_MEMBER_FILE: &str = "a node of a cluster wrote this, but the file `member` is gone";

/// A directory that has been read to its end, and not yet changed.
pub(super) struct Examined {
    snapshot: Option<Base>,
    earlier: Vec<Replayed>,
    newest: Replayed,
}

impl Examined {
    pub fn is_torn(&self) -> bool {
        !self.newest.torn.is_empty()
    }

    pub fn last_index(&self) -> u64 {
        self.newest.last.max(self.snapshot.as_ref().map_or(0, |snapshot| snapshot.index))
    }
}

/// A log file that has been read.
struct Replayed {
    header: Header,
    last: u64,
    /// Where the frames start that may not be on disk yet, and where all whole frames end.
    unsynced: u64,
    end: u64,
    torn: Vec<u8>,
}

pub(super) fn reader(path: &Path) -> io::Result<BufReader<File>> {
    Ok(BufReader::with_capacity(1 << 20, named("open", path, File::open(path))?))
}

/// Words a fault for the operator. `advice` is the way forward from damage.
pub(crate) fn explain(path: &Path, fault: Fault, advice: &str) -> anyhow::Error {
    let file = path.display();
    match fault {
        Fault::Damaged { offset, what } => {
            anyhow!("{file} is damaged at offset {offset}: {what}. {advice}")
        }
        Fault::Newer(what) => anyhow!(
            "{file} was written by a newer zset-server ({what}). No file was changed. Run that version or a later one."
        ),
        Fault::Io(error) => anyhow!(error).context(format!("cannot read {file}")),
    }
}

pub(super) fn crashed(
    directory: &Directory,
    path: &Path,
    index: u64,
    offset: u64,
) -> anyhow::Error {
    anyhow!(
        "entry {index} of {} at offset {offset} crashes the server, which is a bug in zset. No file \
         was changed. To go on without that entry, run `zset-server repair --data-dir {} \
         --skip-entry {index}`.",
        path.display(),
        directory.path.display()
    )
}

/// The directory must not be new.
pub(super) fn recover(
    directory: &Directory,
    store: &Store,
    syncs_each: bool,
    visit: Visit,
) -> anyhow::Result<Recovered> {
    ensure_one_lineage(directory)?;
    let base = directory.list(FileKind::Snapshot)?.pop();
    let Examined { snapshot, earlier, newest } = examine(directory, base, store, visit)?;
    let log_bytes =
        earlier.iter().chain([&newest]).map(|file| file.end - HEADER_BYTES as u64).sum();

    // A crash may have come between a rename and its sync.
    directory.sync()?;
    directory.remove_drafts()?;
    directory.remove_below(FileKind::Snapshot, base.unwrap_or(0))?;
    directory.remove_below(FileKind::Log, earlier.first().unwrap_or(&newest).header.index)?;
    for file in earlier.iter().filter(|file| file.header.state != LogState::Continued) {
        resume(directory, file, syncs_each)?.seal(LogState::Continued)?;
    }
    let segment = resume(directory, &newest, syncs_each)?;
    Ok(Recovered { lineage: newest.header.lineage, segment, snapshot, log_bytes })
}

/// This covers the files that look superseded too, which would otherwise be deleted unread.
pub(super) fn ensure_one_lineage(directory: &Directory) -> anyhow::Result<()> {
    let mut lineages = BTreeMap::<u64, Vec<String>>::new();
    for kind in [FileKind::Snapshot, FileKind::Log] {
        for path in directory.list(kind)?.into_iter().map(|index| directory.file(kind, index)) {
            // A bad header is judged where its file is needed.
            if let Ok(header) = Header::read(named("open", &path, File::open(&path))?, kind) {
                let name = path.file_name().unwrap_or_default().display().to_string();
                lineages.entry(header.lineage).or_default().push(name);
            }
        }
    }
    let groups: Vec<_> = lineages.values().map(|names| format!("[{}]", names.join(", "))).collect();
    ensure!(
        groups.len() <= 1,
        "{} mixes the files of different data directories: {}. No file was changed. Move away all \
         groups but the one that belongs here.",
        directory.path.display(),
        groups.join(" and ")
    );
    Ok(())
}

/// Fills `store` from the snapshot at `base`, if any, and visits the log after it.
pub(super) fn examine(
    directory: &Directory,
    base: Option<u64>,
    store: &Store,
    visit: Visit,
) -> anyhow::Result<Examined> {
    let advice = format!(
        "No file was changed. Restore a backup into an empty directory with --restore, or keep what \
         can be read with `zset-server repair --data-dir {}`.",
        directory.path.display()
    );
    let advice = if directory.is_member() { REPLACE_NODE } else { &advice };
    let missing = |first| {
        let path = directory.file(FileKind::Log, first);
        anyhow!("{} is missing, with the entries from {first} on. {advice}", path.display())
    };

    let (is_member, mut snapshot) = (directory.is_member(), None);
    if let Some(index) = base {
        let path = directory.file(FileKind::Snapshot, index);
        let meta = snapshot::load(reader(&path)?, store).and_then(|(header, meta)| match meta {
            Some(_) if !is_member => Err(Fault::damaged(0, LOST_MEMBER_FILE)),
            meta => matches_name(&header, index).map(|()| meta),
        });
        let meta = meta.map_err(|fault| explain(&path, fault, advice))?;
        snapshot = Some(Base { index, bytes: path.metadata()?.len(), meta });
    }
    let mut visit_new = |seen: Seen| match seen.frame {
        Frame { term: 1.., .. } if !is_member => {
            Err(ReplayError::Fault(Fault::damaged(seen.offset, LOST_MEMBER_FILE)))
        }
        Frame { index, .. } if Some(index) <= base => Ok(()),
        _ => visit(seen),
    };

    let firsts = directory.logs_after(base.unwrap_or(0))?;
    let mut next = (base.unwrap_or(0) + 1).min(firsts.first().copied().unwrap_or(u64::MAX));
    let mut files = Vec::new();
    for &first in &firsts {
        let path = directory.file(FileKind::Log, first);
        if first != next && base.is_none() && files.is_empty() {
            let snapshot = directory.file(FileKind::Snapshot, first - 1);
            bail!("{} is missing, or the log files before it are. {advice}", snapshot.display());
        } else if first != next {
            return Err(missing(next));
        }
        let file = match read_file(&path, first, &mut visit_new) {
            Ok(file) if file.torn.is_empty() || Some(&first) == firsts.last() => file,
            Ok(file) => return Err(explain(&path, bad_entry(&file), advice)),
            Err(Stop::Fault(fault)) => return Err(explain(&path, fault, advice)),
            Err(Stop::Crashed { index, offset }) => {
                return Err(crashed(directory, &path, index, offset));
            }
        };
        next = file.last + 1;
        files.push(file);
    }
    let newest = files.pop().filter(|file| file.header.state != LogState::Continued);
    Ok(Examined { snapshot, earlier: files, newest: newest.ok_or_else(|| missing(next))? })
}

fn matches_name(header: &Header, index: u64) -> Result<(), Fault> {
    if header.index != index {
        return Err(Fault::damaged(
            0,
            format!("its header says {}, unlike its name", header.index),
        ));
    }
    Ok(())
}

enum Stop {
    Fault(Fault),
    Crashed { index: u64, offset: u64 },
}

impl<T: Into<Fault>> From<T> for Stop {
    fn from(fault: T) -> Self {
        Self::Fault(fault.into())
    }
}

fn read_file(path: &Path, first: u64, visit: Visit) -> Result<Replayed, Stop> {
    let mut file = reader(path)?;
    let len = file.get_ref().metadata()?.len();
    let header = Header::read(&mut file, FileKind::Log)?;
    matches_name(&header, first)?;
    if len < header.len {
        let what = format!("the file ends here, but was {} bytes long", header.len);
        return Err(Fault::damaged(len, what).into());
    }

    let (mut frames, mut last) = (Frames::new(file, header.marker), first - 1);
    // The ends of the last entry known to be synced, and of those after it.
    let mut ends = VecDeque::from([HEADER_BYTES as u64]);
    while let offset = frames.offset
        && let Some((frame, payload)) = frames.next()?
    {
        if frame.index != last + 1 {
            let what = format!("entry {} stands where {} belongs", frame.index, last + 1);
            return Err(Fault::damaged(offset, what).into());
        }
        visit(Seen { file: first, offset, frame, payload }).map_err(|error| match error {
            ReplayError::Fault(fault) => Stop::Fault(fault),
            ReplayError::Crashed => Stop::Crashed { index: frame.index, offset },
        })?;
        last = frame.index;
        ends.push_back(frames.offset);
        let unsynced = last.saturating_sub(frame.synced.max(header.synced)) as usize;
        ends.drain(..ends.len().saturating_sub(unsynced + 1));
    }

    let end = frames.offset;
    let mut torn = frames.into_rest()?;
    torn.truncate(torn.iter().rposition(|byte| *byte != 0).map_or(0, |at| at + 1));
    let file = Replayed { header, last, unsynced: ends[0], end, torn };
    if was_synced(&file) { Err(bad_entry(&file).into()) } else { Ok(file) }
}

/// Whether anything shows that the entry after the last whole one had reached the disk.
fn was_synced(Replayed { header, last, torn, .. }: &Replayed) -> bool {
    // Zeros at its end were trimmed, and may belong to a header.
    let padded = [torn, &[0; 64][..]].concat();
    let marker = Some(header.marker);
    let is_followed = Found::at(&padded, marker).is_some_and(|bad| bad.len() < torn.len());
    header.synced > *last
        || header.state != LogState::Open && !torn.is_empty()
        || header.syncs_each && is_followed
        || Found::all(&padded, marker).any(|(_, later)| later.frame.synced > *last)
}

fn bad_entry(file: &Replayed) -> Fault {
    let what = format!("entry {} is not whole, and no crash explains that", file.last + 1);
    Fault::damaged(file.end, what)
}

fn resume(directory: &Directory, file: &Replayed, syncs_each: bool) -> io::Result<Segment> {
    let path = directory.file(FileKind::Log, file.header.index);
    if !file.torn.is_empty() {
        let kept = directory.put(directory.torn_file(file.last + 1, &file.torn), &file.torn)?;
        tracing::warn!(
            log = %path.display(),
            offset = file.end,
            bytes = file.torn.len(),
            kept_in = %kept.path.display(),
            "dropped a torn write at the end of the log"
        );
    }
    let mut segment = Segment::new(directory.open(path)?, file.header, file.end, file.last);
    segment.resume(file.unsynced, syncs_each)?;
    Ok(segment)
}
