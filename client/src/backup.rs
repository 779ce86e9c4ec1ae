//! A copy of all data, taken while the server runs.

use futures_util::{StreamExt, TryStreamExt, stream};
use zset_proto::v1;

use crate::{Client, Error, Streamed, values::count};

/// A backup on its way. See [`Client::backup`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Backup {
    /// About how many bytes it will have, for showing progress.
    pub estimated_size: u64,
    /// Joined, these are a file for `zset-server --restore`. After an error it is not whole.
    pub chunks: Streamed<Vec<u8>>,
}

/// Operating a server.
impl Client {
    /// Streams all keys as they are at one point in time, while writes go on.
    ///
    /// The client's timeout covers all of it, as with any streamed reply.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0)]).await?;
    /// let mut backup = client.backup().await?;
    /// let mut file = Vec::new();
    /// while let Some(chunk) = backup.chunks.next().await {
    ///     file.extend(chunk?);
    /// }
    /// assert!(!file.is_empty());
    /// # });
    /// ```
    pub async fn backup(&self) -> Result<Backup, Error> {
        let mut rest = self.connection.call(v1::BackupRequest {}).await?;
        let first = rest.try_next().await?.ok_or_else(Error::bad_reply)?;
        let estimated_size = count(first.estimated_size);
        let chunks = stream::iter([Ok(first)]).chain(rest);
        let chunks = Streamed::of_items(chunks.map_ok(|chunk| chunk.data.unwrap_or_default()));
        Ok(Backup { estimated_size, chunks })
    }
}
