//! `AdminService`.

use tonic::Request;
use zset_proto::v1::{BackupRequest, BackupResponse, admin_service_server::AdminService};

use super::{Service, outbox::Stream, service::Answer};

#[tonic::async_trait]
impl AdminService for Service {
    type BackupStream = Stream<BackupResponse>;

    async fn backup(&self, _: Request<BackupRequest>) -> Answer<Self::BackupStream> {
        let executor = self.executor.wait().await;
        let mut snapshot = executor.sequencer.backup().await?;
        let estimated_size = Some(executor.store.stored_bytes() as i64);
        let stream = self.cutoff.stream(|outbox| async move {
            while let Some(data) = snapshot.next() {
                let more = !snapshot.is_done();
                outbox.send(BackupResponse { data: Some(data), estimated_size, more }).await?;
            }
            Ok(())
        });
        Ok(stream.into())
    }
}
