//! `AdminService`.

use prost::Message;
use zset_proto::v1::{BackupResponse, InfoResponse};

use super::{Executor, methods::Call, outbox::Replies};
use crate::{
    capacity::{Capacity, resident_bytes},
    error::Result,
    store::args,
};

impl Call {
    pub(super) async fn backup(&self) -> Result<Replies> {
        self.grant.check_admin()?;
        let slot = self.executor.capacity.streams.take()?;
        self.executor.capacity.memory.check_transient(0, "a backup")?;
        let mut snapshot = self.executor.sequencer.backup().await?;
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

    pub(super) fn info(&self) -> Result<InfoResponse> {
        self.grant.check_admin()?;
        Ok(self.executor.info())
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
        }
    }
}
