//! The expiry of keys and members. The sweep after each command removes what is due.

use prost_types::Duration;
use zset_proto::v1::*;
use zset_test_support::{Millis, stock::duration};

use super::{Model, Outcome, count, millis};
use crate::requests::timestamp;

/// Sets `expires` if the conditions `nx`, `xx`, `gt` and `lt` allow it.
fn change(expires: Option<&mut Option<Millis>>, to: Millis, [nx, xx, gt, lt]: [bool; 4]) -> bool {
    let Some(expires) = expires else { return false };
    let old = expires.unwrap_or(Millis::MAX);
    let held_back = if expires.is_some() { nx } else { xx } || gt && to <= old || lt && to >= old;
    if !held_back {
        *expires = Some(to);
    }
    !held_back
}

fn count_true(applied: &[bool]) -> Option<i64> {
    count(applied.iter().filter(|&&applied| applied).count())
}

impl Model {
    pub(super) fn give_ttl(&mut self, key: &str, ttl: Option<Duration>, nx: bool) {
        let when = ttl.map(expire_request::When::Ttl);
        if when.is_some() {
            self.expire(&ExpireRequest { key: key.into(), when, nx, ..Default::default() })
                .unwrap();
        }
    }

    pub(super) fn expire(&mut self, it: &ExpireRequest) -> Outcome<ExpireResponse> {
        let at = match it.when.unwrap() {
            expire_request::When::Ttl(ttl) => self.after(ttl),
            expire_request::When::At(at) => millis(at.seconds, at.nanos),
        };
        let expires = self.keys.get_mut(&it.key).map(|value| &mut value.expires);
        Ok(ExpireResponse { applied: Some(change(expires, at, [it.nx, it.xx, it.gt, it.lt])) })
    }

    pub(super) fn expire_members(
        &mut self,
        it: &ExpireMembersRequest,
    ) -> Outcome<ExpireMembersResponse> {
        let at = match it.when.unwrap() {
            expire_members_request::When::Ttl(ttl) => self.after(ttl),
            expire_members_request::When::At(at) => millis(at.seconds, at.nanos),
        };
        let mut applied = Vec::new();
        for name in &it.members {
            let expires = self.member_mut(&it.key, name).map(|member| &mut member.expires);
            applied.push(change(expires, at, [it.nx, it.xx, it.gt, it.lt]));
            self.sweep();
        }
        Ok(ExpireMembersResponse { count: count_true(&applied), applied })
    }

    pub(super) fn persist(&mut self, it: &PersistRequest) -> Outcome<PersistResponse> {
        let had = self.keys.get_mut(&it.key).and_then(|value| value.expires.take());
        Ok(PersistResponse { applied: Some(had.is_some()) })
    }

    pub(super) fn persist_members(
        &mut self,
        it: &PersistMembersRequest,
    ) -> Outcome<PersistMembersResponse> {
        let mut clear = |name| self.member_mut(&it.key, name)?.expires.take();
        let applied: Vec<_> = it.members.iter().map(|name| clear(name).is_some()).collect();
        Ok(PersistMembersResponse { count: count_true(&applied), applied })
    }

    /// The outer option tells whether the key or member exists.
    fn describe(&self, expires: Option<Option<Millis>>) -> MemberExpiry {
        MemberExpiry {
            exists: Some(expires.is_some()),
            ttl: expires.flatten().map(|at| duration(at - self.now)),
            at: expires.flatten().map(timestamp),
        }
    }

    pub(super) fn ttl(&self, it: &TtlRequest) -> Outcome<TtlResponse> {
        let MemberExpiry { exists, ttl, at } =
            self.describe(self.keys.get(&it.key).map(|value| value.expires));
        Ok(TtlResponse { exists, ttl, at })
    }

    pub(super) fn member_ttl(&self, it: &MemberTtlRequest) -> Outcome<MemberTtlResponse> {
        let members = it.members.iter().map(|name| self.member(&it.key, name));
        let expiries = members.map(|member| self.describe(member.map(|member| member.expires)));
        Ok(MemberTtlResponse { expiries: expiries.collect() })
    }
}
