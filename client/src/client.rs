//! The handle that every call starts from.

use std::time::Duration;

use crate::{
    Builder, Error,
    raw::Raw,
    transport::{Connection, Keys},
};

/// A connection to a zset server, or to the nodes of a cluster.
///
/// Clones are cheap and share the connection, and their calls run side by side. After a break the
/// next call connects again.
///
/// With several addresses, a call that no node took goes to the next, and so does a read that broke.
/// A write that broke is resent only if it has an idempotency key: see [`Client::exactly_once`].
/// Tries end ten seconds after the first failure, or at the timeout.
#[derive(Debug, Clone)]
pub struct Client {
    pub(crate) connection: Connection,
}

impl Client {
    /// Connects to `HOST:PORT`, `http://HOST:PORT` or `https://HOST:PORT`, with no options. For a
    /// cluster, give several, with commas between them.
    ///
    /// ```
    /// # zset_client::doctest!(_client, {
    /// # let server = zset_test_support::TestServer::start();
    /// # let address = server.address();
    /// let client = zset_client::Client::connect(&address).await?;
    /// client.ping().await?;
    /// # });
    /// ```
    pub async fn connect(address: &str) -> Result<Self, Error> {
        Self::builder(address).connect().await
    }

    /// Prepares a connection with a token, TLS or a client certificate.
    ///
    /// ```
    /// # zset_client::doctest!(_client, {
    /// # let server = zset_test_support::TestServer::start();
    /// # let (address, token) = (server.address(), "example");
    /// let client = zset_client::Client::builder(address).token(token).connect().await?;
    /// client.ping().await?;
    /// # });
    /// ```
    pub fn builder(address: impl Into<String>) -> Builder {
        Builder::new(address.into())
    }

    /// A client on the same connection whose concurrent calls travel together, over one Pipeline
    /// stream. Make it once, inside a Tokio runtime, and clone it: its clones share the stream.
    ///
    /// Results and errors stay the same. What could hold up the others keeps a call of its own:
    /// lists, waits, work on whole sets, and requests above 8 KiB. When the stream breaks, the calls
    /// in flight fail as [`Error::OutcomeUnknown`], and the next call opens another.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// let client = client.auto_pipelined();
    /// let likes = (0..100).map(|_| client.zincrby("likes", "post", 1.0).into_future());
    /// futures_util::future::try_join_all(likes).await?;
    /// assert_eq!(client.zscore("likes", "post").await?, Some(100.0));
    /// # });
    /// ```
    #[must_use = "only the returned client's calls travel together"]
    pub fn auto_pipelined(&self) -> Self {
        Self { connection: self.connection.with_shared_stream() }
    }

    /// A client on the same connection whose calls each fail after `timeout`.
    ///
    /// The server is told the deadline. It covers the whole of a streamed reply or a pipeline.
    /// Without one, a call may take any time.
    ///
    /// It cuts no wait whose length the call names, but begins after it. Of a watch it covers only
    /// the first state.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use std::time::Duration;
    /// let client = client.with_timeout(Duration::from_secs(30));
    /// assert_eq!(client.zcard("board").await?, 0);
    /// # });
    /// ```
    #[must_use = "the timeout applies to the returned client only"]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { connection: self.connection.with_timeout(timeout) }
    }

    /// A client on the same connection that gives each write a random idempotency key, and sends it
    /// again if its outcome is unknown. It is applied once, and gets its first reply.
    ///
    /// Reads are sent again too, and so are the unanswered commands of a pipeline.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// let client = client.exactly_once();
    /// assert_eq!(client.zincrby("likes", "post", 1.0).await?, 1.0);
    /// assert_eq!(client.zincrby("likes", "post", 1.0).await?, 2.0);
    /// # });
    /// ```
    #[must_use = "only the returned client's writes have keys"]
    pub fn exactly_once(&self) -> Self {
        Self { connection: self.connection.with_keys(Keys::Random) }
    }

    /// As [`exactly_once`](Self::exactly_once) with a key of your own, so that another process can
    /// repeat the write too, for five minutes. Use it for one write on each key.
    ///
    /// The commands of a pipeline get `KEY/0`, `KEY/1` and so on.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// let order = client.with_idempotency_key("order 17");
    /// assert_eq!(order.zincrby("sales", "tea", 3.0).await?, 3.0);
    /// assert_eq!(order.zincrby("sales", "tea", 3.0).await?, 3.0);
    /// # });
    /// ```
    #[must_use = "only the returned client's writes have the key"]
    pub fn with_idempotency_key(&self, key: impl AsRef<str>) -> Self {
        Self { connection: self.connection.with_keys(Keys::Given(key.as_ref().into())) }
    }

    /// A client on the same connection whose reads a node answers from what it has, without asking
    /// the others. They are quicker and work without a leader, but may miss any recent write.
    ///
    /// Call [`auto_pipelined`](Self::auto_pipelined) after this, not before.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// assert_eq!(client.with_stale_reads().zcard("board").await?, 0);
    /// # });
    /// ```
    #[must_use = "only the returned client's reads may be stale"]
    pub fn with_stale_reads(&self) -> Self {
        Self { connection: self.connection.with_stale_reads() }
    }

    /// Calls that take and return the schema's own messages.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use zset_client::proto::v1;
    /// let commands = futures_util::stream::iter([v1::DbSizeRequest {}.into()]);
    /// let mut replies = client.raw().pipeline(commands).await?;
    /// assert_eq!(replies.next().await, Some(Ok(v1::DbSizeResponse { count: Some(0) }.into())));
    /// # });
    /// ```
    pub fn raw(&self) -> Raw<'_> {
        Raw { connection: &self.connection }
    }
}
