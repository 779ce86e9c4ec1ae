//! The expiry of keys, and of members of either type.

use std::time::{Duration, SystemTime};

use zset_proto::v1::{self, expire_members_request, expire_request};

use crate::{Client, Ttl, When, time::length, values::list};

commands! {
    Expire(expire, ExpireRequest) -> bool = |reply| reply.applied();
    ReadTtl(ttl, TtlRequest) -> Ttl = |reply| Ttl::new(reply.exists(), reply.ttl, reply.at);
    Persist(persist, PersistRequest) -> bool = |reply| reply.applied();
    ExpireMembers(expire_members, ExpireMembersRequest) -> Vec<bool> = |reply| reply.applied;
    MemberTtl(member_ttl, MemberTtlRequest) -> Vec<Ttl> =
        |reply| reply.expiries.iter().map(|one| Ttl::new(one.exists(), one.ttl, one.at)).collect();
    PersistMembers(persist_members, PersistMembersRequest) -> Vec<bool> = |reply| reply.applied;
}

/// Expiry.
impl Client {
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
        self.expire_when(key.into(), expire_request::When::Ttl(length(ttl)))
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
        self.expire_when(key.into(), expire_request::When::At(at.into()))
    }

    fn expire_when(&self, key: String, when: expire_request::When) -> Expire<'_> {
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

    /// Has members of a sorted set or set removed after a `Duration` or at a `SystemTime`, and
    /// tells for each whether that was set. A time that is not in the future removes them now.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use std::time::Duration;
    /// client.sadd("tags", ["red", "new"]).await?;
    /// let set = client.expire_members("tags", ["new", "old"], Duration::from_hours(1)).await?;
    /// assert_eq!(set, [true, false]);
    /// # });
    /// ```
    pub fn expire_members(
        &self,
        key: impl Into<String>,
        members: impl IntoIterator<Item = impl Into<String>>,
        when: impl Into<When>,
    ) -> ExpireMembers<'_> {
        let when = Some(match when.into() {
            When::After(ttl) => expire_members_request::When::Ttl(length(ttl)),
            When::At(at) => expire_members_request::When::At(at.into()),
        });
        let (key, members) = (key.into(), list(members));
        let request = v1::ExpireMembersRequest { key, members, when, ..Default::default() };
        ExpireMembers { client: self, request }
    }

    /// Tells when members expire, apart from their key's expiry, in the order asked.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use zset_client::Ttl;
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert_eq!(client.member_ttl("tags", ["red", "old"]).await?, [Ttl::Never, Ttl::Missing]);
    /// # });
    /// ```
    pub fn member_ttl(
        &self,
        key: impl Into<String>,
        members: impl IntoIterator<Item = impl Into<String>>,
    ) -> MemberTtl<'_> {
        let request = v1::MemberTtlRequest { key: key.into(), members: list(members) };
        MemberTtl { client: self, request }
    }

    /// Clears the expiry of members, and tells for each whether it had one.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use std::time::Duration;
    /// client.sadd("tags", ["new"]).member_ttl(Duration::from_hours(1)).await?;
    /// assert_eq!(client.persist_members("tags", ["new"]).await?, [true]);
    /// # });
    /// ```
    pub fn persist_members(
        &self,
        key: impl Into<String>,
        members: impl IntoIterator<Item = impl Into<String>>,
    ) -> PersistMembers<'_> {
        let request = v1::PersistMembersRequest { key: key.into(), members: list(members) };
        PersistMembers { client: self, request }
    }
}

flags!([Expire, ExpireMembers]
    /// Only where there is no expiry. Excludes `xx`, `gt` and `lt`.
    nx;
    /// Only where there is an expiry.
    xx;
    /// Only where this is later than the expiry. No expiry counts as never.
    gt;
    /// Only where this is earlier than the expiry. No expiry counts as never.
    lt;
);
