//! Keys of either type, and their expiry.

use std::time::{Duration, SystemTime};

use zset_proto::v1::{self, expire_request::When};

use crate::{
    Client, KeyType, Ttl,
    values::{count, list, signed},
};

commands! {
    Del(del, DelRequest) -> u64 = |reply| count(reply.count);
    Exists(exists, ExistsRequest) -> u64 = |reply| count(reply.count);
    Type(key_type, TypeRequest) -> Option<KeyType> = |reply| KeyType::from_schema(reply.r#type());
    ObjectEncoding(object_encoding, ObjectEncodingRequest) -> Option<String> =
        |reply| reply.encoding;
    Rename(rename, RenameRequest) -> bool = |reply| reply.renamed();
    CopyKey(copy, CopyRequest) -> bool = |reply| reply.copied();
    DbSize(dbsize, DbSizeRequest) -> u64 = |reply| count(reply.count);
    Expire(expire, ExpireRequest) -> bool = |reply| reply.applied();
    ReadTtl(ttl, TtlRequest) -> Ttl = |reply| ttl(reply);
    Persist(persist, PersistRequest) -> bool = |reply| reply.applied();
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

    /// Has a key deleted after `ttl`. False if it is missing or a condition held the change back.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use std::time::Duration;
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert!(client.expire("tags", Duration::from_hours(1)).nx().await?);
    /// # });
    /// ```
    pub fn expire(&self, key: impl Into<String>, ttl: Duration) -> Expire<'_> {
        let (seconds, nanos) = (signed(ttl.as_secs()), ttl.subsec_nanos().cast_signed());
        self.expire_when(key.into(), When::Ttl(prost_types::Duration { seconds, nanos }))
    }

    /// [`expire`](Self::expire) at a moment of the server's clock. A past one deletes the key.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use std::time::{Duration, SystemTime};
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert!(client.expireat("tags", SystemTime::now() + Duration::from_hours(1)).await?);
    /// # });
    /// ```
    pub fn expireat(&self, key: impl Into<String>, at: SystemTime) -> Expire<'_> {
        self.expire_when(key.into(), When::At(at.into()))
    }

    fn expire_when(&self, key: String, when: When) -> Expire<'_> {
        let request = v1::ExpireRequest { key, when: Some(when), ..Default::default() };
        Expire { client: self, request }
    }

    /// Tells when a key expires.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use zset_client::Ttl;
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert_eq!(client.ttl("tags").await?, Ttl::Never);
    /// # });
    /// ```
    pub fn ttl(&self, key: impl Into<String>) -> ReadTtl<'_> {
        ReadTtl { client: self, request: v1::TtlRequest { key: key.into() } }
    }

    /// Clears a key's expiry, and tells whether it had one.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use std::time::Duration;
    /// client.sadd("tags", ["red", "new"]).await?;
    /// client.expire("tags", Duration::from_hours(1)).await?;
    /// assert!(client.persist("tags").await?);
    /// # });
    /// ```
    pub fn persist(&self, key: impl Into<String>) -> Persist<'_> {
        Persist { client: self, request: v1::PersistRequest { key: key.into() } }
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

impl Rename<'_> {
    /// Leaves an existing destination alone.
    pub fn nx(mut self) -> Self {
        self.request.nx = true;
        self
    }
}

impl CopyKey<'_> {
    /// Replaces an existing destination.
    pub fn replace(mut self) -> Self {
        self.request.replace = true;
        self
    }
}

impl Expire<'_> {
    /// Only if the key has no expiry. Excludes `xx`, `gt` and `lt`.
    pub fn nx(mut self) -> Self {
        self.request.nx = true;
        self
    }

    /// Only if the key has an expiry.
    pub fn xx(mut self) -> Self {
        self.request.xx = true;
        self
    }

    /// Only if this is later than its expiry. No expiry counts as never.
    pub fn gt(mut self) -> Self {
        self.request.gt = true;
        self
    }

    /// Only if this is earlier than its expiry. No expiry counts as never.
    pub fn lt(mut self) -> Self {
        self.request.lt = true;
        self
    }
}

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

fn ttl(reply: v1::TtlResponse) -> Ttl {
    let after = reply.ttl.and_then(|ttl| ttl.try_into().ok());
    let at = reply.at.and_then(|at| at.try_into().ok());
    match after.zip(at) {
        Some((after, at)) => Ttl::Expires { after, at },
        None if reply.exists() => Ttl::Never,
        None => Ttl::Missing,
    }
}
