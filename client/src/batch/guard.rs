//! Conditions that a transaction checks first.

use zset_proto::v1::{self, guard::Condition};

use crate::{Receipt, values::signed};

/// A condition on one key. See [`Client::transaction`](crate::Client::transaction).
#[derive(Debug, Clone, PartialEq)]
pub struct Guard(pub(super) v1::Guard);

impl Guard {
    /// The key exists.
    pub fn exists(key: impl Into<String>) -> Self {
        Self::new(key, Condition::Exists(true))
    }

    /// The key does not exist.
    pub fn missing(key: impl Into<String>) -> Self {
        Self::new(key, Condition::Exists(false))
    }

    /// The sorted set or set holds the member.
    pub fn member_present(key: impl Into<String>, member: impl Into<String>) -> Self {
        Self::new(key, Condition::MemberPresent(member.into()))
    }

    /// The sorted set or set does not hold the member. A missing key holds none.
    pub fn member_absent(key: impl Into<String>, member: impl Into<String>) -> Self {
        Self::new(key, Condition::MemberAbsent(member.into()))
    }

    /// The member's score compares so with `value`. This never holds for an absent member.
    pub fn score(
        key: impl Into<String>,
        member: impl Into<String>,
        comparison: Comparison,
        value: f64,
    ) -> Self {
        let (member, comparison) = (Some(member.into()), comparison.number());
        Self::new(key, Condition::Score(v1::ScoreGuard { member, comparison, value: Some(value) }))
    }

    /// The number of members compares so with `value`. A missing key has 0.
    pub fn cardinality(key: impl Into<String>, comparison: Comparison, value: u64) -> Self {
        let (comparison, value) = (comparison.number(), Some(signed(value)));
        Self::new(key, Condition::Cardinality(v1::CardinalityGuard { comparison, value }))
    }

    /// The claim still holds its job, so that a worker that comes late commits nothing.
    pub fn claim(key: impl Into<String>, claim: impl Into<Receipt>) -> Self {
        Self::new(key, Condition::Claim(claim.into().0))
    }

    fn new(key: impl Into<String>, condition: Condition) -> Self {
        Self(v1::Guard { key: key.into(), condition: Some(condition) })
    }
}

/// How a stored number (left) must compare with a guard's (right).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    /// `==`
    Eq,
    /// `!=`
    Ne,
    /// `<`
    Lt,
    /// `<=`
    Le,
    /// `>`
    Gt,
    /// `>=`
    Ge,
}

impl Comparison {
    fn number(self) -> i32 {
        match self {
            Self::Eq => v1::Comparison::Eq.into(),
            Self::Ne => v1::Comparison::Ne.into(),
            Self::Lt => v1::Comparison::Lt.into(),
            Self::Le => v1::Comparison::Le.into(),
            Self::Gt => v1::Comparison::Gt.into(),
            Self::Ge => v1::Comparison::Ge.into(),
        }
    }
}
