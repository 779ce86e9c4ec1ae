//! Operating a cluster. Where tokens are in use, these calls need an `admin` one.

use zset_proto::v1;

use crate::{Client, Error};

/// Operating a cluster. [`Client::info`] describes it.
impl Client {
    /// Copies the data to a running node that holds none, and then gives it a vote. For a member, it
    /// records a new address.
    pub async fn add_node(&self, id: u32, peer_address: impl Into<String>) -> Result<(), Error> {
        let request = v1::AddNodeRequest { id: Some(id.into()), peer_address: peer_address.into() };
        self.connection.unary(request).await.map(drop)
    }

    /// Takes a node out of the cluster, unless those that stay and answer would be no majority.
    pub async fn remove_node(&self, id: u32) -> Result<(), Error> {
        self.connection.unary(v1::RemoveNodeRequest { id: Some(id.into()) }).await.map(drop)
    }

    /// Makes a node the leader, or with `None` the one that is furthest along. Gives its id.
    pub async fn transfer_leadership(&self, id: Option<u32>) -> Result<u32, Error> {
        let request = v1::TransferLeadershipRequest { id: id.map(i64::from) };
        self.connection.unary(request).await?.leader_id().try_into().map_err(|_| Error::bad_reply())
    }

    /// Condenses all data of the server that answers. Nodes that have applied the same entry have
    /// the same digest.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// let before = client.digest().await?;
    /// client.sadd("tags", ["red"]).await?;
    /// assert_ne!(client.digest().await?.digest, before.digest);
    /// # });
    /// ```
    pub async fn digest(&self) -> Result<v1::DigestResponse, Error> {
        self.connection.unary(v1::DigestRequest {}).await
    }
}
