//! What the commands of a delay queue take and return.

use std::time::SystemTime;

use zset_proto::v1;

use crate::{time::moment, values::count};

/// A job held by a worker.
///
/// Its token holds it, even past the lease, until the job is acknowledged, released, claimed again,
/// removed or given a score by another command.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claim {
    /// The job.
    pub member: String,
    /// Names this one claim. Opaque.
    pub token: String,
    /// When the job became due; after a lost lease, when that ended.
    pub due: SystemTime,
    /// When the job is due again unless it is acknowledged.
    pub lease_end: SystemTime,
    /// How often the job has been claimed, this time included.
    pub attempts: u64,
}

impl From<v1::Claim> for Claim {
    fn from(claim: v1::Claim) -> Self {
        Self {
            member: claim.member.unwrap_or_default(),
            token: claim.token.unwrap_or_default(),
            due: moment(claim.due),
            lease_end: moment(claim.lease_end),
            attempts: count(claim.attempts),
        }
    }
}

/// Names a claim. A [`Claim`] converts, and so does a `(member, token)` pair that was passed on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Receipt(pub(crate) v1::Claim);

impl<M: Into<String>, T: Into<String>> From<(M, T)> for Receipt {
    fn from((member, token): (M, T)) -> Self {
        let (member, token) = (Some(member.into()), Some(token.into()));
        Self(v1::Claim { member, token, ..Default::default() })
    }
}

impl From<Claim> for Receipt {
    fn from(claim: Claim) -> Self {
        (claim.member, claim.token).into()
    }
}

impl From<&Claim> for Receipt {
    fn from(claim: &Claim) -> Self {
        (&claim.member, &claim.token).into()
    }
}

/// What [`zschedule`](crate::Client::zschedule) did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scheduled {
    /// How many jobs were new.
    pub added: u64,
    /// How many jobs got a different time.
    pub updated: u64,
    /// The time that was asked for, by the server's clock.
    pub due: SystemTime,
}

/// What [`zextend`](crate::Client::zextend) did.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extended {
    /// For each claim, in order, whether it still holds its job.
    pub held: Vec<bool>,
    /// When the renewed leases end.
    pub lease_end: SystemTime,
}
