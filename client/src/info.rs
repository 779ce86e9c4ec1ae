//! What a server says of its own state.

use std::time::Duration;

use zset_proto::v1;

use crate::{Client, Error, values::count};

/// See [`Client::info`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Info {
    /// The server's version.
    pub version: String,
    /// How long it has been running.
    pub uptime: Duration,
    /// How many keys there are, expired ones that are not yet freed included.
    pub keys: u64,
    /// About how large a backup would be.
    pub data_bytes: u64,
    /// The memory that counts against the limit.
    pub used_memory_bytes: u64,
    /// The limit at which growth is refused.
    pub max_memory_bytes: u64,
    /// The memory that the process holds of the system, if that is known.
    pub resident_memory_bytes: Option<u64>,
    /// Open connections.
    pub connections: u64,
    /// Open pipelines, backups and long replies.
    pub streams: u64,
    /// Calls that wait for members.
    pub waiters: u64,
    /// Open watches.
    pub watchers: u64,
    /// The log and its snapshots. `None` when the server runs in memory.
    pub disk: Option<v1::DiskInfo>,
    /// The cluster, as the node that answers sees it. `None` for a single server.
    pub cluster: Option<v1::ClusterInfo>,
    /// The memory for the replies to idempotency keys.
    pub receipt_bytes: u64,
}

/// Watching a server.
impl Client {
    /// Describes the server's state. Where tokens are in use, it needs an `admin` one.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert_eq!(client.info().await?.keys, 1);
    /// # });
    /// ```
    pub async fn info(&self) -> Result<Info, Error> {
        let info = self.connection.unary(v1::InfoRequest {}).await?;
        Ok(Info {
            version: info.version.unwrap_or_default(),
            uptime: info.uptime.and_then(|time| time.try_into().ok()).unwrap_or_default(),
            keys: count(info.keys),
            data_bytes: count(info.data_bytes),
            used_memory_bytes: count(info.used_memory_bytes),
            max_memory_bytes: count(info.max_memory_bytes),
            resident_memory_bytes: info.resident_memory_bytes.map(i64::unsigned_abs),
            connections: count(info.connections),
            streams: count(info.streams),
            waiters: count(info.waiters),
            watchers: count(info.watchers),
            disk: info.disk,
            cluster: info.cluster,
            receipt_bytes: count(info.receipt_bytes),
        })
    }
}
