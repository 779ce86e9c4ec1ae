//! Keys of either type.

use zset_proto::v1;

use crate::{
    Client, KeyType,
    values::{count, list},
};

commands! {
    Del(del, DelRequest) -> u64 = |reply| count(reply.count);
    Exists(exists, ExistsRequest) -> u64 = |reply| count(reply.count);
    Type(key_type, TypeRequest) -> Option<KeyType> = |reply| KeyType::from_schema(reply.r#type());
    ObjectEncoding(object_encoding, ObjectEncodingRequest) -> Option<String> =
        |reply| reply.encoding;
    MemoryUsage(memory_usage, MemoryUsageRequest) -> Option<u64> =
        |reply| reply.size.map(i64::unsigned_abs);
    Rename(rename, RenameRequest) -> bool = |reply| reply.renamed();
    CopyKey(copy, CopyRequest) -> bool = |reply| reply.copied();
    DbSize(dbsize, DbSizeRequest) -> u64 = |reply| count(reply.count);
    Ping(ping, PingRequest) -> String = |reply| reply.message.unwrap_or_default();
}

streamed_commands! {
    Scan(scan, ScanRequest) -> String = keys;
}

/// Keys.
impl Client {
    /// Deletes keys, and tells how many existed.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert_eq!(client.del(["tags", "board"]).await?, 1);
    /// # });
    /// ```
    pub fn del(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> Del<'_> {
        Del { client: self, request: v1::DelRequest { keys: list(keys) } }
    }

    /// Counts the keys that exist. A repeated key counts each time.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert_eq!(client.exists(["tags", "board"]).await?, 1);
    /// # });
    /// ```
    pub fn exists(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> Exists<'_> {
        Exists { client: self, request: v1::ExistsRequest { keys: list(keys) } }
    }

    /// Tells what a key holds. This is Redis's TYPE.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use zset_client::KeyType;
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert_eq!(client.key_type("tags").await?, Some(KeyType::Set));
    /// # });
    /// ```
    #[doc(alias = "type")]
    pub fn key_type(&self, key: impl Into<String>) -> Type<'_> {
        Type { client: self, request: v1::TypeRequest { key: key.into() } }
    }

    /// Tells how a key is held in memory: "ziplist" or "skiplist".
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.zadd("board", [("ada", 30.0), ("bob", 20.0)]).await?;
    /// assert_eq!(client.object_encoding("board").await?.as_deref(), Some("ziplist"));
    /// # });
    /// ```
    pub fn object_encoding(&self, key: impl Into<String>) -> ObjectEncoding<'_> {
        ObjectEncoding { client: self, request: v1::ObjectEncodingRequest { key: key.into() } }
    }

    /// Tells how many bytes of memory a key holds. Refused in a transaction.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert!(client.memory_usage("tags").await? > Some(0));
    /// # });
    /// ```
    pub fn memory_usage(&self, key: impl Into<String>) -> MemoryUsage<'_> {
        MemoryUsage { client: self, request: v1::MemoryUsageRequest { key: key.into() } }
    }

    /// Gives a key another name. False if [`nx`](Rename::nx) found that name taken.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert!(client.rename("tags", "labels").await?);
    /// # });
    /// ```
    pub fn rename(&self, source: impl Into<String>, destination: impl Into<String>) -> Rename<'_> {
        let (source, destination) = (source.into(), destination.into());
        Rename { client: self, request: v1::RenameRequest { source, destination, nx: false } }
    }

    /// Copies a key with its expiry. False if `source` is missing or `destination` is left alone.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert!(client.copy("tags", "backup").replace().await?);
    /// # });
    /// ```
    pub fn copy(&self, source: impl Into<String>, destination: impl Into<String>) -> CopyKey<'_> {
        let (source, destination) = (source.into(), destination.into());
        CopyKey { client: self, request: v1::CopyRequest { source, destination, replace: false } }
    }

    /// Lists keys, in no fixed order. Refused in a transaction.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tags:1", ["red"]).await?;
    /// assert_eq!(client.scan().pattern("tags:*").await?, ["tags:1"]);
    /// # });
    /// ```
    pub fn scan(&self) -> Scan<'_> {
        Scan { client: self, request: v1::ScanRequest::default() }
    }

    /// Counts all keys. Refused in a transaction.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert_eq!(client.dbsize().await?, 1);
    /// # });
    /// ```
    pub fn dbsize(&self) -> DbSize<'_> {
        DbSize { client: self, request: v1::DbSizeRequest {} }
    }

    /// Checks that the server answers.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// assert_eq!(client.ping().await?, "PONG");
    /// # });
    /// ```
    pub fn ping(&self) -> Ping<'_> {
        Ping { client: self, request: v1::PingRequest::default() }
    }
}

flags!([Rename]
    /// Leaves an existing destination alone.
    nx;
);

flags!([CopyKey]
    /// Replaces an existing destination.
    replace;
);

impl Scan<'_> {
    /// Keeps the keys of this type.
    pub fn key_type(mut self, key_type: KeyType) -> Self {
        self.request.r#type = key_type.number();
        self
    }
}

pattern_option!(Scan);

impl Ping<'_> {
    /// Asks for this answer instead of "PONG".
    pub fn message(mut self, message: impl Into<String>) -> Self {
        self.request.message = Some(message.into());
        self
    }
}
