//! Writing snapshot files.

use std::{
    io,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    time::Instant,
};

use super::{
    directory::{Directory, Draft},
    recovery::{Base, Recovered},
    segment::Segment,
};
use crate::{
    log::format::{
        header::{FileKind, random_id},
        snapshot::SnapshotWriter,
    },
    store::Store,
};

/// A sync of the log may have to wait for this much of a snapshot to reach the disk.
const POLITE_SYNC_BYTES: u64 = 128 << 10;

/// How a snapshot under way is steered.
#[derive(Default)]
pub(super) struct Pace {
    /// Otherwise it leaves at least half of its core and disk to the writes.
    pub hurry: AtomicBool,
    pub abandon: AtomicBool,
    pub written: AtomicU64,
}

impl Pace {
    pub fn hurried() -> Self {
        Self { hurry: true.into(), ..Self::default() }
    }
}

/// Writes a snapshot, and returns its size.
pub(super) fn save(
    directory: &Directory,
    snapshot: SnapshotWriter,
    pace: &Pace,
) -> io::Result<u64> {
    let (index, started) = (snapshot.index(), Instant::now());
    let (draft, bytes) = write_draft(directory, snapshot, pace)?;
    directory.publish(draft)?;
    tracing::info!(index, bytes, took = ?started.elapsed(), "wrote a snapshot");
    Ok(bytes)
}

/// Starts a new history from what `store` holds, numbered as if it followed entry `index`.
pub(super) fn found(
    directory: &Directory,
    store: &Store,
    index: u64,
    syncs_each: bool,
) -> io::Result<Recovered> {
    let lineage = random_id();
    let snapshot = SnapshotWriter::new(store.capture(), lineage, index);
    let (draft, bytes) = write_draft(directory, snapshot, &Pace::hurried())?;
    let segment =
        Segment::publish(directory, Segment::draft(directory, lineage, index + 1, syncs_each)?)?;
    directory.publish(draft)?;
    directory.remove_before(index)?;
    // Files of another history must not come back.
    directory.sync()?;
    Ok(Recovered {
        lineage,
        segment,
        snapshot: Some(Base { index, bytes, meta: None }),
        log_bytes: 0,
    })
}

fn write_draft(
    directory: &Directory,
    snapshot: SnapshotWriter,
    pace: &Pace,
) -> io::Result<(Draft, u64)> {
    let draft = directory.draft(directory.file(FileKind::Snapshot, snapshot.index()))?;
    let (mut written, mut synced, mut resumed) = (0, 0, Instant::now());
    for frame in snapshot {
        if pace.abandon.load(Relaxed) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        draft.file.write(written, &frame)?;
        written += frame.len() as u64;
        pace.written.store(written, Relaxed);
        if !pace.hurry.load(Relaxed) {
            let worked = resumed.elapsed();
            if written - synced >= POLITE_SYNC_BYTES {
                draft.file.sync()?;
                synced = written;
            }
            std::thread::sleep(worked);
            resumed = Instant::now();
        }
    }
    draft.file.sync()?;
    Ok((draft, written))
}
