//! Stopping a node without failing calls.

use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use zset_proto::peer::LeaveRequest;

use super::{Cluster, Lane};

impl Cluster {
    /// Cancelled when the process that forwards under this id announces that it is stopping.
    pub fn departure_of(&self, forwarder: u64) -> CancellationToken {
        self.departures.lock().entry(forwarder).or_default().clone()
    }

    /// Has the leader end the waits from this node. Merely cancelling them would leave open whether
    /// it had popped for them.
    pub async fn announce_departure(&self) {
        let Some(leader) = self.leader_now() else { return };
        let request = LeaveRequest { forwarder: self.forwarder };
        let request = self.peers.request(leader.id, &leader.node, None, request);
        let announcing =
            async { self.peers.stub(&leader.node.address, Lane::Control)?.leave(request).await };
        _ = timeout(self.election_timeout(), announcing).await;
    }
}
