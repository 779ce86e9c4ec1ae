//! Sorted sets: moving entries from one to another.

use std::ops::RangeBounds;

use zset_proto::v1::{self, z_move_request::By};

use crate::{
    Client, Entry, Side, bounds,
    values::{list, signed},
};

commands! {
    ZMove(zmove, ZMoveRequest) -> Vec<Entry> = |reply| list(reply.entries);
}

/// Sorted sets: moving. Entries keep their score and expiry, and replace members of the same name.
impl Client {
    /// Moves the entry at one end, or up to [`count`](ZMove::count), and gives what it moved.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use zset_client::Side;
    /// client.zadd("heat", [("ada", 30.0), ("bob", 20.0)]).await?;
    /// assert_eq!(client.zmove("heat", "final", Side::Max).await?, [("ada", 30.0)]);
    /// # });
    /// ```
    pub fn zmove(
        &self,
        source: impl Into<String>,
        destination: impl Into<String>,
        side: Side,
    ) -> ZMove<'_> {
        self.move_by(source.into(), destination.into(), By::Side(side.number()))
    }

    /// Moves a range of scores, lowest first, and gives what it moved.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("heat", [("ada", 30.0), ("bob", 20.0)]).await?;
    /// assert_eq!(client.zmovebyscore("heat", "final", 25.0..).await?, [("ada", 30.0)]);
    /// # });
    /// ```
    pub fn zmovebyscore(
        &self,
        source: impl Into<String>,
        destination: impl Into<String>,
        scores: impl RangeBounds<f64>,
    ) -> ZMove<'_> {
        self.move_by(source.into(), destination.into(), By::ByScore(bounds::scores(scores)))
    }

    fn move_by(&self, source: String, destination: String, by: By) -> ZMove<'_> {
        let request = v1::ZMoveRequest { source, destination, by: Some(by), count: None };
        ZMove { client: self, request }
    }
}

impl ZMove<'_> {
    /// Moves up to `count` entries, instead of one from an end or all of a range. 0 is refused.
    pub fn count(mut self, count: u64) -> Self {
        self.request.count = Some(signed(count));
        self
    }
}
