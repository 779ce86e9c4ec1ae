//! Sets: members.

use zset_proto::v1;

use crate::{
    Client,
    values::{count, list},
};

commands! {
    SAdd(sadd, SAddRequest) -> u64 = |reply| count(reply.count);
    SRem(srem, SRemRequest) -> u64 = |reply| count(reply.count);
    SCard(scard, SCardRequest) -> u64 = |reply| count(reply.count);
    SIsMember(sismember, SIsMemberRequest) -> bool = |reply| reply.is_member();
    SMIsMember(smismember, SmIsMemberRequest) -> Vec<bool> = |reply| reply.is_member;
    SRandMember(srandmember, SRandMemberRequest) -> Option<String> =
        |reply| reply.members.into_iter().next();
    SPop(spop, SPopRequest) -> Option<String> = |reply| reply.members.into_iter().next();
    SPopCount(spop, SPopRequest) -> Vec<String> = |reply| reply.members;
    SMove(smove, SMoveRequest) -> bool = |reply| reply.moved();
}

streamed_commands! {
    SMembers(smembers, SMembersRequest) -> String = members;
    SRandMemberCount(srandmember, SRandMemberRequest) -> String = members;
    SScan(sscan, SScanRequest) -> String = members;
}

/// Sets: members.
impl Client {
    /// Adds members to a set, and tells how many were new.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// assert_eq!(client.sadd("tags", ["red", "new", "red"]).await?, 2);
    /// # });
    /// ```
    pub fn sadd(
        &self,
        key: impl Into<String>,
        members: impl IntoIterator<Item = impl Into<String>>,
    ) -> SAdd<'_> {
        SAdd {
            client: self,
            request: v1::SAddRequest {
                key: key.into(),
                members: list(members),
                ..Default::default()
            },
        }
    }

    /// Removes members from a set, and tells how many were there.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert_eq!(client.srem("tags", ["red", "old"]).await?, 1);
    /// # });
    /// ```
    pub fn srem(
        &self,
        key: impl Into<String>,
        members: impl IntoIterator<Item = impl Into<String>>,
    ) -> SRem<'_> {
        SRem { client: self, request: v1::SRemRequest { key: key.into(), members: list(members) } }
    }

    /// Counts the members of a set.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert_eq!(client.scard("tags").await?, 2);
    /// # });
    /// ```
    pub fn scard(&self, key: impl Into<String>) -> SCard<'_> {
        SCard { client: self, request: v1::SCardRequest { key: key.into() } }
    }

    /// Tells whether a set holds a member.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert!(client.sismember("tags", "red").await?);
    /// # });
    /// ```
    pub fn sismember(&self, key: impl Into<String>, member: impl Into<String>) -> SIsMember<'_> {
        let request = v1::SIsMemberRequest { key: key.into(), member: Some(member.into()) };
        SIsMember { client: self, request }
    }

    /// Tells which of several members a set holds, in the order asked.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert_eq!(client.smismember("tags", ["old", "red"]).await?, [false, true]);
    /// # });
    /// ```
    pub fn smismember(
        &self,
        key: impl Into<String>,
        members: impl IntoIterator<Item = impl Into<String>>,
    ) -> SMIsMember<'_> {
        let request = v1::SmIsMemberRequest { key: key.into(), members: list(members) };
        SMIsMember { client: self, request }
    }

    /// Lists a set, in byte order.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert_eq!(client.smembers("tags").await?, ["new", "red"]);
    /// # });
    /// ```
    pub fn smembers(&self, key: impl Into<String>) -> SMembers<'_> {
        SMembers { client: self, request: v1::SMembersRequest { key: key.into() } }
    }

    /// Picks a member at random, or several with [`count`](SRandMember::count).
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("coin", ["heads", "tails"]).await?;
    /// assert!(client.srandmember("coin").await?.is_some());
    /// assert_eq!(client.srandmember("coin").count_with_repeats(5).await?.len(), 5);
    /// # });
    /// ```
    pub fn srandmember(&self, key: impl Into<String>) -> SRandMember<'_> {
        let request = v1::SRandMemberRequest { key: key.into(), count: None };
        SRandMember { client: self, request }
    }

    /// Removes and gives a random member, or several with [`count`](SPop::count).
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tickets", ["7"]).await?;
    /// assert_eq!(client.spop("tickets").await?.as_deref(), Some("7"));
    /// assert_eq!(client.spop("tickets").await?, None);
    /// # });
    /// ```
    pub fn spop(&self, key: impl Into<String>) -> SPop<'_> {
        SPop { client: self, request: v1::SPopRequest { key: key.into(), count: None } }
    }

    /// Moves a member from one set to another, and tells whether `source` held it.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("todo", ["sweep"]).await?;
    /// assert!(client.smove("todo", "done", "sweep").await?);
    /// # });
    /// ```
    pub fn smove(
        &self,
        source: impl Into<String>,
        destination: impl Into<String>,
        member: impl Into<String>,
    ) -> SMove<'_> {
        let (source, destination) = (source.into(), destination.into());
        let request = v1::SMoveRequest { source, destination, member: Some(member.into()) };
        SMove { client: self, request }
    }

    /// Lists the members, or those that match a [`pattern`](SScan::pattern), in byte order.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// client.sadd("tags", ["red", "new"]).await?;
    /// assert_eq!(client.sscan("tags").pattern("r*").await?, ["red"]);
    /// # });
    /// ```
    pub fn sscan(&self, key: impl Into<String>) -> SScan<'_> {
        SScan { client: self, request: v1::SScanRequest { key: key.into(), pattern: None } }
    }
}

random_pick_options!(SRandMember => SRandMemberCount);
count_option!(SPop => SPopCount);
pattern_option!(SScan);
write_ttl_options!(SAdd);
