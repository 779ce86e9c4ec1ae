//! The store as openraft's state machine.

use std::{io, sync::Arc, time::Instant};

use futures_util::{Stream, TryStreamExt};
use openraft::{
    EntryPayload, LogIdOptionExt,
    storage::{EntryResponder, RaftStateMachine},
};
use parking_lot::Mutex;
use prost::bytes::Bytes;
use tokio::{sync::watch, task::spawn_blocking};

use super::snapshots::{Builder, Snapshots};
use crate::{
    cluster::types::{LogId, Snapshot, SnapshotFile, SnapshotMeta, StoredMembership, Types},
    log::{Group, Sequencer},
    work,
};

/// About what a member takes in an entry.
const BYTES_A_MEMBER: usize = 32;
/// About how fast a log of short commands is replayed. An entry that takes much longer than its
/// size suggests counts towards the next snapshot by its time.
const REPLAY_BYTES_A_MILLI: u64 = 20_000;
const LONG_MILLIS: u64 = 50;

/// The group that this node has proposed, with its callers, until its entry comes to be applied.
/// The payload identifies it, as each holds a random seed.
pub(crate) type Parked = Mutex<Option<(Bytes, Group)>>;

pub(crate) struct Machine {
    sequencer: Sequencer,
    pub(in crate::cluster) snapshots: Arc<Snapshots>,
    pub(in crate::cluster) parked: Arc<Parked>,
    pub(in crate::cluster) applied: watch::Sender<u64>,
    position: SnapshotMeta,
}

impl Machine {
    pub(super) fn new(
        sequencer: Sequencer,
        snapshots: Arc<Snapshots>,
        position: SnapshotMeta,
    ) -> Self {
        let applied = position.last_log_id.next_index();
        sequencer.skip_to(applied);
        Self {
            sequencer,
            snapshots,
            parked: Arc::default(),
            applied: watch::Sender::new(applied),
            position,
        }
    }

    fn apply_writes(&self, payload: &Bytes, index: u64) -> io::Result<()> {
        let (own, started) = (self.parked.lock().take_if(|(it, _)| it == payload), Instant::now());
        work::sized(payload.len() / BYTES_A_MEMBER, || match own {
            Some((_, mut group)) => {
                self.sequencer.apply(&mut group, Some(index));
                Ok(())
            }
            None => self.sequencer.replay(payload, index),
        })?;
        if let millis @ LONG_MILLIS.. = started.elapsed().as_millis() as u64 {
            self.snapshots.files.note_work(millis * REPLAY_BYTES_A_MILLI);
        }
        Ok(())
    }
}

impl RaftStateMachine<Types> for Machine {
    type SnapshotData = SnapshotFile;
    type SnapshotBuilder = Builder;

    async fn applied_state(&mut self) -> io::Result<(Option<LogId>, StoredMembership)> {
        Ok((self.position.last_log_id, self.position.last_membership.clone()))
    }

    async fn apply<S>(&mut self, mut entries: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send,
    {
        while let Some((entry, responder)) = entries.try_next().await? {
            let index = entry.log_id.index + 1;
            match entry.payload {
                EntryPayload::Normal(payload) => self.apply_writes(&payload.0, index)?,
                EntryPayload::Blank => self.sequencer.skip_to(index),
                EntryPayload::Membership(membership) => {
                    let nodes = Vec::from_iter(
                        membership.nodes().map(|(id, it)| format!("{id}={}", it.address)),
                    );
                    tracing::info!(index, nodes = nodes.join(","), voters = ?membership.get_joint_config(), "members");
                    self.position.last_membership =
                        StoredMembership::new(Some(entry.log_id), membership);
                    self.sequencer.skip_to(index);
                }
            }
            self.position.last_log_id = Some(entry.log_id);
            self.applied.send_replace(index);
            responder.into_iter().for_each(|responder| responder.send(()));
            // Heartbeats share this worker.
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> Builder {
        Builder::new(&self.snapshots, self.sequencer.store.capture(), self.position.clone())
    }

    async fn install_snapshot(
        &mut self,
        meta: &SnapshotMeta,
        file: SnapshotFile,
    ) -> io::Result<()> {
        let (sequencer, snapshots) = (self.sequencer.clone(), Arc::clone(&self.snapshots));
        let (index, position) = (meta.last_log_id.next_index(), meta.clone());
        spawn_blocking(move || {
            snapshots.files.abandon_snapshot();
            sequencer.install(file.ok_or(io::ErrorKind::NotFound)?, index)?;
            // The leader's file has the leader's lineage, so this node writes its own.
            snapshots.save(sequencer.store.capture(), position, true)
        })
        .await??;
        tracing::info!(
            index,
            keys = self.sequencer.store.key_count(),
            "installed the leader's snapshot"
        );
        self.position = meta.clone();
        self.applied.send_replace(index);
        Ok(())
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<Snapshot>> {
        self.snapshots.open_newest()
    }
}
