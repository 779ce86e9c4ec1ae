//! Sorted sets: pops and moves that wait. The schema has no `Command` for them, so no `Batch`.

use std::time::Duration;

use zset_proto::v1;

use crate::{Client, Entry, Side, time::patience, values::list};

commands! {
    BZPopMin(bzpopmin, BzPopMinRequest) -> Option<(String, Entry)> =
        |reply| reply.key.zip(reply.entry.map(Entry::from));
    BZPopMax(bzpopmax, BzPopMaxRequest) -> Option<(String, Entry)> =
        |reply| reply.key.zip(reply.entry.map(Entry::from));
    BZMPop(bzmpop, BzmPopRequest) -> Option<(String, Vec<Entry>)> =
        |reply| Some((reply.key?, list(reply.entries)));
    BZMove(bzmove, BzMoveRequest) -> Vec<Entry> = |reply| list(reply.entries);
}

/// Sorted sets: pops and moves that wait. They cannot run in a pipeline or a transaction.
///
/// They give nothing when their `timeout` runs out or, if they have none, shortly before the
/// client's deadline. Other calls on the connection go on meanwhile. Dropping the future ends the
/// wait, but loses a popped entry that was already on its way.
impl Client {
    /// Pops the lowest entry of the first of `keys` that has one, waiting while none has.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("jobs", [("sweep", 1.0), ("mop", 2.0)]).await?;
    /// let (_key, job) = client.bzpopmin(["jobs"]).await?.unwrap();
    /// assert_eq!(job.member, "sweep");
    /// # });
    /// ```
    pub fn bzpopmin(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> BZPopMin<'_> {
        BZPopMin { client: self, request: v1::BzPopMinRequest { keys: list(keys), timeout: None } }
    }

    /// Pops the highest entry of the first of `keys` that has one, waiting while none has.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use std::time::Duration;
    /// assert_eq!(client.bzpopmax(["jobs"]).timeout(Duration::from_millis(10)).await?, None);
    /// # });
    /// ```
    pub fn bzpopmax(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> BZPopMax<'_> {
        BZPopMax { client: self, request: v1::BzPopMaxRequest { keys: list(keys), timeout: None } }
    }

    /// [`zmpop`](Self::zmpop) that waits while all of `keys` are empty.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use zset_client::Side;
    /// client.zadd("jobs", [("sweep", 1.0), ("mop", 2.0)]).await?;
    /// let (_key, jobs) = client.bzmpop(["jobs"], Side::Min).count(10).await?.unwrap();
    /// assert_eq!(jobs, [("sweep", 1.0), ("mop", 2.0)]);
    /// # });
    /// ```
    pub fn bzmpop(
        &self,
        keys: impl IntoIterator<Item = impl Into<String>>,
        side: Side,
    ) -> BZMPop<'_> {
        let (keys, side) = (list(keys), side.number());
        BZMPop { client: self, request: v1::BzmPopRequest { keys, side, ..Default::default() } }
    }

    /// [`zmove`](Self::zmove) that waits while `source` is empty.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use zset_client::Side;
    /// client.zadd("jobs", [("sweep", 1.0), ("mop", 2.0)]).await?;
    /// assert_eq!(client.bzmove("jobs", "started", Side::Min).await?, [("sweep", 1.0)]);
    /// # });
    /// ```
    pub fn bzmove(
        &self,
        source: impl Into<String>,
        destination: impl Into<String>,
        side: Side,
    ) -> BZMove<'_> {
        let (source, destination, side) = (source.into(), destination.into(), side.number());
        let request = v1::BzMoveRequest { source, destination, side, ..Default::default() };
        BZMove { client: self, request }
    }
}

options!([BZPopMin, BZPopMax, BZMPop, BZMove] {
    /// Waits up to this long, whatever the client's timeout. Unlike in Redis, zero does not wait.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.request.timeout = Some(patience(timeout));
        self
    }
});

list_count_option!(BZMPop, BZMove);
