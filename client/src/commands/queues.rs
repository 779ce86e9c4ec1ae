//! Delay queues: a member is a job, and its score the Unix millisecond at which it is due.

use std::time::Duration;

use zset_proto::v1::{self, z_schedule_request};

use crate::{
    Claim, Client, Extended, Receipt, Scheduled, When,
    time::{length, moment, patience},
    values::{count, list},
};

commands! {
    ZSchedule(zschedule, ZScheduleRequest) -> Scheduled = |reply| Scheduled {
        added: count(reply.added),
        updated: count(reply.updated),
        due: moment(reply.due),
    };
    ZClaim(zclaim, ZClaimRequest) -> Vec<Claim> = |reply| list(reply.claims);
    ZAck(zack, ZAckRequest) -> u64 = |reply| count(reply.count);
    ZExtend(zextend, ZExtendRequest) -> Extended =
        |reply| Extended { held: reply.held, lease_end: moment(reply.lease_end) };
    ZRelease(zrelease, ZReleaseRequest) -> u64 = |reply| count(reply.count);
}

/// Delay queues. A job is delivered at least once, and all times are by the server's clock.
///
/// An empty list of claims does nothing, so what `zclaim` gave can be passed on as it is.
impl Client {
    /// Makes jobs due after a `Duration` or at a `SystemTime`. That ends any claim on them.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use std::time::{Duration, SystemTime};
    /// assert_eq!(client.zschedule("jobs", ["sweep"], Duration::from_hours(1)).await?.added, 1);
    /// assert_eq!(client.zschedule("jobs", ["sweep"], SystemTime::now()).await?.updated, 1);
    /// # });
    /// ```
    pub fn zschedule(
        &self,
        key: impl Into<String>,
        members: impl IntoIterator<Item = impl Into<String>>,
        due: impl Into<When>,
    ) -> ZSchedule<'_> {
        let when = Some(match due.into() {
            When::After(delay) => z_schedule_request::When::Delay(length(delay)),
            When::At(at) => z_schedule_request::When::At(at.into()),
        });
        let (key, members) = (key.into(), list(members));
        let request = v1::ZScheduleRequest { key, members, when, ..Default::default() };
        ZSchedule { client: self, request }
    }

    /// Takes the earliest job that is due, or up to [`count`](ZClaim::count). Unless it is
    /// acknowledged, it is due again after `lease`.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use std::time::Duration;
    /// client.zschedule("jobs", ["sweep"], Duration::from_millis(10)).await?;
    /// let minute = Duration::from_mins(1);
    /// let claims = client.zclaim("jobs", minute).count(10).wait(minute).await?;
    /// assert_eq!((claims[0].member.as_str(), claims[0].attempts), ("sweep", 1));
    /// # });
    /// ```
    pub fn zclaim(&self, key: impl Into<String>, lease: Duration) -> ZClaim<'_> {
        let (key, lease) = (key.into(), Some(length(lease)));
        ZClaim { client: self, request: v1::ZClaimRequest { key, lease, ..Default::default() } }
    }

    /// Removes jobs that are done, and tells how many their claims still held.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use std::time::Duration;
    /// client.zschedule("jobs", ["sweep"], Duration::ZERO).await?;
    /// let claims = client.zclaim("jobs", Duration::from_mins(1)).await?;
    /// assert_eq!(client.zack("jobs", &claims).await?, 1);
    /// # });
    /// ```
    pub fn zack(
        &self,
        key: impl Into<String>,
        claims: impl IntoIterator<Item = impl Into<Receipt>>,
    ) -> ZAck<'_> {
        let request = v1::ZAckRequest { key: key.into(), claims: receipts(claims) };
        ZAck { client: self, request }
    }

    /// Makes leases end `lease` from now, where the claim still holds its job.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use std::time::Duration;
    /// client.zschedule("jobs", ["sweep"], Duration::ZERO).await?;
    /// let claims = client.zclaim("jobs", Duration::from_mins(1)).await?;
    /// assert_eq!(client.zextend("jobs", &claims, Duration::from_mins(5)).await?.held, [true]);
    /// # });
    /// ```
    pub fn zextend(
        &self,
        key: impl Into<String>,
        claims: impl IntoIterator<Item = impl Into<Receipt>>,
        lease: Duration,
    ) -> ZExtend<'_> {
        let (key, claims, lease) = (key.into(), receipts(claims), Some(length(lease)));
        ZExtend { client: self, request: v1::ZExtendRequest { key, claims, lease } }
    }

    /// Gives jobs back, and tells how many their claims still held. Their attempts stay counted.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use std::time::Duration;
    /// client.zschedule("jobs", ["sweep"], Duration::ZERO).await?;
    /// let claims = client.zclaim("jobs", Duration::from_mins(1)).await?;
    /// assert_eq!(client.zrelease("jobs", &claims).delay(Duration::from_secs(10)).await?, 1);
    /// # });
    /// ```
    pub fn zrelease(
        &self,
        key: impl Into<String>,
        claims: impl IntoIterator<Item = impl Into<Receipt>>,
    ) -> ZRelease<'_> {
        let (key, claims) = (key.into(), receipts(claims));
        ZRelease { client: self, request: v1::ZReleaseRequest { key, claims, delay: None } }
    }
}

impl ZClaim<'_> {
    /// Waits up to this long for a job to fall due, whatever the client's timeout. A pipeline or a
    /// transaction refuses that.
    pub fn wait(mut self, wait: Duration) -> Self {
        self.request.wait = Some(patience(wait));
        self
    }
}

impl ZRelease<'_> {
    /// Makes the jobs due after `delay`, instead of now.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.request.delay = Some(length(delay));
        self
    }
}

score_conditions!(ZSchedule);
list_count_option!(ZClaim);

fn receipts(claims: impl IntoIterator<Item = impl Into<Receipt>>) -> Vec<v1::Claim> {
    claims.into_iter().map(|claim| claim.into().0).collect()
}
