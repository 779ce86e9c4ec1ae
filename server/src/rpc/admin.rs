//! `AdminService`.

use std::sync::Arc;

use futures_util::future::OptionFuture;
use prost::Message;
use zset_proto::{Reason, v1::*};

use super::{Executor, call::Call, outbox::Replies};
use crate::{
    capacity::{Capacity, resident_bytes},
    cluster::Cluster,
    config::is_peer_address,
    error::{Error, Result},
    log::{SnapshotWriter, random_id},
    store::args,
    work,
};

impl Call {
    pub(super) async fn backup(&self) -> Result<Replies> {
        self.grant.check_admin()?;
        let slot = self.executor.capacity.streams.take()?;
        self.executor.capacity.memory.check_transient(0, "a backup")?;
        self.executor.catch_up(self.consistency).await?;
        // A backup starts a history of its own.
        let mut snapshot = SnapshotWriter::new(self.executor.sequencer.capture().0, random_id(), 0);
        let estimated_size = Some(self.executor.store.stored_bytes() as i64);
        Ok(self.executor.stream(slot, |outbox| async move {
            while let Some(data) = snapshot.next() {
                let chunk =
                    BackupResponse { data: Some(data), estimated_size, more: !snapshot.is_done() };
                outbox.send(chunk.encode_to_vec()).await?;
            }
            Ok(())
        }))
    }

    pub(super) async fn info(&self) -> Result<InfoResponse> {
        self.grant.check_admin()?;
        let cluster = OptionFuture::from(self.executor.cluster.as_deref().map(Cluster::fresh_info));
        Ok(InfoResponse { cluster: cluster.await, ..self.executor.info() })
    }

    pub(super) async fn digest(&self) -> Result<DigestResponse> {
        self.grant.check_admin()?;
        let _turn = self.executor.long_turn(0).await?;
        let (capture, applied) = self.executor.sequencer.capture();
        let digest = work::sized(usize::MAX, || capture.digest());
        Ok(DigestResponse {
            digest: Some(format!("{digest:032x}")),
            applied_entry: applied.map(|it| it as i64),
        })
    }

    pub(super) async fn add_node(&self, request: AddNodeRequest) -> Result<AddNodeResponse> {
        let (cluster, id) = (self.operated_cluster()?, node_id(request.id)?);
        if !is_peer_address(&request.peer_address) {
            return Err(Error::invalid("peer_address", "must be HOST:PORT"));
        }
        let adding =
            self.executor.stopping.run_until_cancelled(cluster.add_node(id, request.peer_address));
        adding.await.ok_or_else(Error::shutting_down)?.map(|()| AddNodeResponse {})
    }

    pub(super) async fn remove_node(
        &self,
        request: RemoveNodeRequest,
    ) -> Result<RemoveNodeResponse> {
        self.operated_cluster()?.remove_node(node_id(request.id)?).await?;
        Ok(RemoveNodeResponse {})
    }

    pub(super) async fn transfer_leadership(
        &self,
        request: TransferLeadershipRequest,
    ) -> Result<TransferLeadershipResponse> {
        let cluster = self.operated_cluster()?;
        let leader = cluster.hand_over(request.id.map(|id| node_id(Some(id))).transpose()?).await?;
        Ok(TransferLeadershipResponse { leader_id: Some(leader as i64) })
    }

    fn operated_cluster(&self) -> Result<&Arc<Cluster>> {
        self.grant.check_admin()?;
        let single =
            || Error::new(Reason::BadClusterChange, "this server was started without --cluster");
        self.executor.cluster.as_ref().ok_or_else(single)
    }
}

fn node_id(id: Option<i64>) -> Result<u64> {
    match u32::try_from(id.ok_or_else(|| Error::missing("id"))?) {
        Ok(id @ 1..) => Ok(id.into()),
        _ => Err(Error::invalid("id", format_args!("must be from 1 to {}", u32::MAX))),
    }
}

impl Executor {
    pub fn info(&self) -> InfoResponse {
        let Capacity { memory, connections, streams, waiters, watchers, .. } = &*self.capacity;
        let number = |value: usize| Some(value.try_into().unwrap_or(i64::MAX));
        InfoResponse {
            version: Some(env!("CARGO_PKG_VERSION").into()),
            uptime: Some(args::wire_duration(self.started.elapsed().as_millis() as i64)),
            keys: number(self.store.key_count()),
            data_bytes: Some(self.store.stored_bytes() as i64),
            used_memory_bytes: number(self.used_memory()),
            max_memory_bytes: number(memory.max_bytes),
            resident_memory_bytes: resident_bytes().map(|bytes| bytes as i64),
            connections: number(connections.taken()),
            streams: number(streams.taken()),
            waiters: number(waiters.taken()),
            watchers: number(watchers.taken()),
            disk: self.sequencer.disk_info(),
            cluster: self.cluster.as_ref().map(|cluster| cluster.info()),
            receipt_bytes: number(self.store.receipts().bytes()),
        }
    }
}
