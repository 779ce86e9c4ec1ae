use openraft::{
    LogIdOptionExt, RaftLogReader, RaftSnapshotBuilder, StorageError,
    entry::RaftEntry,
    storage::{RaftLogStorage, RaftLogStorageExt, RaftStateMachine},
    testing::log::{StoreBuilder, Suite},
};
use tempfile::TempDir;
use zset_engine::ZiplistLimits;

use super::{LogStore, Machine};
use crate::{
    DiskConfig,
    cluster::types::{Entry, LogId, Payload, Types, Vote, payload_of},
    log::Sequencer,
    store::Store,
};

/// With files so small that a few entries fill one.
async fn open(directory: &TempDir) -> (LogStore, Machine) {
    let disk = DiskConfig { snapshot_after_bytes: 1024, ..DiskConfig::new(directory.path()) };
    let sequencer = Sequencer::new(Store::new(ZiplistLimits::DEFAULT));
    let (log, machine) = super::open(&disk, None, sequencer).unwrap();
    if log.member().is_none() {
        log.join(0, 1).await.unwrap();
    }
    (log, machine)
}

struct Fresh;

impl StoreBuilder<Types, LogStore, Machine, TempDir> for Fresh {
    async fn build(&self) -> Result<(TempDir, LogStore, Machine), StorageError<Types>> {
        let directory = TempDir::new().unwrap();
        let (log, machine) = open(&directory).await;
        Ok((directory, log, machine))
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn openrafts_storage_suite_passes() {
    Suite::test_all(Fresh).await.unwrap();
}

/// openraft's suite never restarts a store.
#[tokio::test(flavor = "multi_thread")]
async fn appends_cuts_snapshots_and_purges_outlast_restarts() {
    let (directory, mut random) = (TempDir::new().unwrap(), fastrand::Rng::with_seed(1));
    let (mut log, mut machine) = open(&directory).await;
    // The entries after the snapshot.
    let (mut model, mut snapshot, mut term) = (Vec::<Entry>::new(), None::<LogId>, 1);
    for step in 0..300 {
        let last = model.last().map(|entry| entry.log_id).or(snapshot);
        match random.u8(..10) {
            0..5 => {
                let entries = (last.next_index()..).take(random.usize(1..6)).map(|index| {
                    let payload = Payload(format!("\0{step:<0$}", random.usize(..200)).into());
                    Entry::new_normal(LogId::new_term_index(term, index), payload)
                });
                let entries: Vec<_> = entries.collect();
                model.extend(entries.clone());
                log.blocking_append(entries).await.unwrap();
            }
            5 | 6 => {
                model.truncate(random.usize(..=model.len()));
                term += 1;
                log.save_vote(&Vote::new(term, 2)).await.unwrap();
                log.truncate_after(model.last().map(|it| it.log_id).or(snapshot)).await.unwrap();
            }
            7 => {
                // Inside the log, or beyond its end as the leader's would be.
                let covered = random.usize(..model.len() + 3);
                let beyond = LogId::new_term_index(term, snapshot.next_index() + covered as u64);
                let id = model.get(covered).map_or(beyond, |entry| entry.log_id);
                machine
                    .apply(futures_util::stream::iter([Ok((Entry::new_blank(id), None))]))
                    .await
                    .unwrap();
                machine.get_snapshot_builder().await.build_snapshot().await.unwrap();
                model.retain(|entry| entry.log_id.index > id.index);
                snapshot = Some(id);
                if random.bool() {
                    log.purge(id).await.unwrap();
                } else {
                    drop((log, machine));
                    (log, machine) = open(&directory).await;
                }
            }
            _ => {
                drop((log, machine));
                (log, machine) = open(&directory).await;
            }
        }
        let contents = |entries: &[Entry]| {
            Vec::from_iter(entries.iter().map(|it| (it.log_id, payload_of(it))))
        };
        assert_eq!(
            contents(&log.try_get_log_entries(..).await.unwrap()),
            contents(&model),
            "step {step}"
        );
        let state = log.get_log_state().await.unwrap();
        assert_eq!(state.last_purged_log_id, snapshot);
        assert_eq!(state.last_log_id, model.last().map(|entry| entry.log_id).or(snapshot));
        assert_eq!(log.read_vote().await.unwrap(), (term > 1).then(|| Vote::new(term, 2)));
    }
}
