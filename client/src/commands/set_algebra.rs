//! Sets: unions, intersections and differences.

use zset_proto::v1;

use crate::{
    Client,
    values::{count, list},
};

streamed_commands! {
    SUnion(sunion, SUnionRequest) -> String = members;
    SInter(sinter, SInterRequest) -> String = members;
    SDiff(sdiff, SDiffRequest) -> String = members;
}

commands! {
    SUnionStore(sunionstore, SUnionStoreRequest) -> u64 = |reply| count(reply.count);
    SInterStore(sinterstore, SInterStoreRequest) -> u64 = |reply| count(reply.count);
    SDiffStore(sdiffstore, SDiffStoreRequest) -> u64 = |reply| count(reply.count);
    SUnionCard(sunioncard, SUnionCardRequest) -> u64 = |reply| count(reply.count);
    SInterCard(sintercard, SInterCardRequest) -> u64 = |reply| count(reply.count);
    SDiffCard(sdiffcard, SDiffCardRequest) -> u64 = |reply| count(reply.count);
}

/// Sets: combining. Members are listed in byte order.
impl Client {
    /// Lists the members of any of the sets.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tea", ["ada", "bob"]).await?;
    /// client.sadd("coffee", ["bob", "cy"]).await?;
    /// assert_eq!(client.sunion(["tea", "coffee"]).await?, ["ada", "bob", "cy"]);
    /// # });
    /// ```
    pub fn sunion(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> SUnion<'_> {
        SUnion { client: self, request: v1::SUnionRequest { keys: list(keys) } }
    }

    /// Lists the members of all of the sets.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tea", ["ada", "bob"]).await?;
    /// client.sadd("coffee", ["bob", "cy"]).await?;
    /// assert_eq!(client.sinter(["tea", "coffee"]).await?, ["bob"]);
    /// # });
    /// ```
    pub fn sinter(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> SInter<'_> {
        SInter { client: self, request: v1::SInterRequest { keys: list(keys) } }
    }

    /// Lists the members of the first set that are in no other.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tea", ["ada", "bob"]).await?;
    /// client.sadd("coffee", ["bob", "cy"]).await?;
    /// assert_eq!(client.sdiff(["tea", "coffee"]).await?, ["ada"]);
    /// # });
    /// ```
    pub fn sdiff(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> SDiff<'_> {
        SDiff { client: self, request: v1::SDiffRequest { keys: list(keys) } }
    }

    /// Replaces `destination` with what [`sunion`](Self::sunion) would list, and gives its size.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tea", ["ada", "bob"]).await?;
    /// client.sadd("coffee", ["bob", "cy"]).await?;
    /// assert_eq!(client.sunionstore("either", ["tea", "coffee"]).await?, 3);
    /// # });
    /// ```
    pub fn sunionstore(
        &self,
        destination: impl Into<String>,
        keys: impl IntoIterator<Item = impl Into<String>>,
    ) -> SUnionStore<'_> {
        let request = v1::SUnionStoreRequest {
            destination: destination.into(),
            keys: list(keys),
            ..Default::default()
        };
        SUnionStore { client: self, request }
    }

    /// Replaces `destination` with what [`sinter`](Self::sinter) would list, and gives its size.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tea", ["ada", "bob"]).await?;
    /// client.sadd("coffee", ["bob", "cy"]).await?;
    /// assert_eq!(client.sinterstore("both", ["tea", "coffee"]).await?, 1);
    /// # });
    /// ```
    pub fn sinterstore(
        &self,
        destination: impl Into<String>,
        keys: impl IntoIterator<Item = impl Into<String>>,
    ) -> SInterStore<'_> {
        let request = v1::SInterStoreRequest {
            destination: destination.into(),
            keys: list(keys),
            ..Default::default()
        };
        SInterStore { client: self, request }
    }

    /// Replaces `destination` with what [`sdiff`](Self::sdiff) would list, and gives its size.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tea", ["ada", "bob"]).await?;
    /// client.sadd("coffee", ["bob", "cy"]).await?;
    /// assert_eq!(client.sdiffstore("only tea", ["tea", "coffee"]).await?, 1);
    /// # });
    /// ```
    pub fn sdiffstore(
        &self,
        destination: impl Into<String>,
        keys: impl IntoIterator<Item = impl Into<String>>,
    ) -> SDiffStore<'_> {
        let request = v1::SDiffStoreRequest {
            destination: destination.into(),
            keys: list(keys),
            ..Default::default()
        };
        SDiffStore { client: self, request }
    }

    /// Counts what [`sunion`](Self::sunion) would list.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tea", ["ada", "bob"]).await?;
    /// client.sadd("coffee", ["bob", "cy"]).await?;
    /// assert_eq!(client.sunioncard(["tea", "coffee"]).await?, 3);
    /// # });
    /// ```
    pub fn sunioncard(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> SUnionCard<'_> {
        let request = v1::SUnionCardRequest { keys: list(keys), limit: None };
        SUnionCard { client: self, request }
    }

    /// Counts what [`sinter`](Self::sinter) would list.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tea", ["ada", "bob"]).await?;
    /// client.sadd("coffee", ["bob", "cy"]).await?;
    /// assert_eq!(client.sintercard(["tea", "coffee"]).await?, 1);
    /// # });
    /// ```
    pub fn sintercard(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> SInterCard<'_> {
        let request = v1::SInterCardRequest { keys: list(keys), limit: None };
        SInterCard { client: self, request }
    }

    /// Counts what [`sdiff`](Self::sdiff) would list.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tea", ["ada", "bob"]).await?;
    /// client.sadd("coffee", ["bob", "cy"]).await?;
    /// assert_eq!(client.sdiffcard(["tea", "coffee"]).await?, 1);
    /// # });
    /// ```
    pub fn sdiffcard(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> SDiffCard<'_> {
        SDiffCard { client: self, request: v1::SDiffCardRequest { keys: list(keys), limit: None } }
    }
}

cardinality_limit_option!(SUnionCard, SInterCard, SDiffCard);
store_ttl_option!(SUnionStore, SInterStore, SDiffStore);
