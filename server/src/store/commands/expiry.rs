//! Setting, reading and clearing when keys and members expire.

use zset_proto::v1::*;

use super::{Read, Write, args};
use crate::{
    clock::Millis,
    error::{Error, Result},
    store::{
        keyspace::{Editor, Note, Scope},
        output::Output,
    },
};

/// At most what a `MemberExpiry` takes on the wire.
const EXPIRY_BYTES: usize = 40;

/// A new deadline, with the conditions on the old one.
struct Expiring {
    deadline: Millis,
    nx: bool,
    xx: bool,
    gt: bool,
    lt: bool,
}

/// The [`Expiring`] of a request whose oneof is generated in `$module`.
macro_rules! expiring {
    ($request:expr, $module:ident, $now:expr) => {{
        let &Self { nx, xx, gt, lt, .. } = $request;
        args::check_conditions(nx, xx, gt, lt)?;
        let deadline = match $request.when {
            Some($module::When::Ttl(ttl)) => args::later($now, args::duration("ttl", ttl)?),
            Some($module::When::At(at)) => args::moment("at", at)?,
            None => return Err(Error::missing("ttl` or `at")),
        };
        Expiring { deadline, nx, xx, gt, lt }
    }};
}

impl Expiring {
    fn replaces(&self, old: Option<Millis>) -> bool {
        match old {
            Some(old) => {
                !(self.nx || self.gt && self.deadline <= old || self.lt && self.deadline >= old)
            }
            None => !(self.xx || self.gt),
        }
    }
}

impl Write for ExpireRequest {
    fn check(&self) -> Result<()> {
        expiring!(self, expire_request, 0);
        Ok(())
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let expiring = expiring!(self, expire_request, scope.now);
        let applied =
            scope.value(&self.key).is_some_and(|value| expiring.replaces(value.deadline()));
        if applied && expiring.deadline <= scope.now {
            scope.put(&self.key, None);
        } else if applied {
            scope.edit_existing(&self.key, |editor| editor.set_deadline(Some(expiring.deadline)));
        }
        Ok(ExpireResponse { applied: Some(applied) }.into())
    }
}

impl Write for PersistRequest {
    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let applied = scope.value(&self.key).is_some_and(|value| value.deadline().is_some());
        if applied {
            scope.edit_existing(&self.key, |editor| editor.set_deadline(None));
        }
        Ok(PersistResponse { applied: Some(applied) }.into())
    }
}

fn describe(exists: bool, deadline: Option<Millis>, now: Millis) -> MemberExpiry {
    let ttl = deadline.map(|deadline| args::wire_duration(deadline - now));
    MemberExpiry { exists: Some(exists), ttl, at: deadline.map(args::wire_moment) }
}

impl Read for TtlRequest {
    fn run(&self, scope: &Scope) -> Result<Output> {
        let value = scope.value(&self.key);
        let deadline = value.and_then(|value| value.deadline());
        let MemberExpiry { exists, ttl, at } = describe(value.is_some(), deadline, scope.now);
        Ok(TtlResponse { exists, ttl, at }.into())
    }
}

/// Calls `change` with each member that is there and its deadline, and tells where it said yes.
fn for_members(
    scope: &mut Scope,
    key: &str,
    members: &[String],
    change: impl Fn(&mut Editor, &[u8], Option<Millis>) -> bool,
) -> Vec<bool> {
    let applied = scope.edit_existing(key, |editor| {
        let apply = |member: &[u8]| {
            let deadline = editor.value().note(Note::Deadline, member);
            editor.set().score(member).is_some() && change(editor, member, deadline)
        };
        members.iter().map(String::as_bytes).map(apply).collect()
    });
    applied.unwrap_or_else(|| vec![false; members.len()])
}

impl Write for ExpireMembersRequest {
    fn check(&self) -> Result<()> {
        expiring!(self, expire_members_request, 0);
        args::check_members(&self.members)?;
        args::check_reply_size("members", self.members.len())
    }

    fn size(&self) -> usize {
        self.members.len()
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let expiring = expiring!(self, expire_members_request, scope.now);
        let applied = for_members(scope, &self.key, &self.members, |editor, member, old| {
            let applies = expiring.replaces(old);
            if applies && expiring.deadline <= editor.now {
                editor.remove(member);
            } else if applies {
                editor.set_note(Note::Deadline, member, Some(expiring.deadline));
            }
            applies
        });
        Ok(ExpireMembersResponse { count: args::count_true(&applied), applied }.into())
    }
}

impl Write for PersistMembersRequest {
    fn check(&self) -> Result<()> {
        args::check_members(&self.members)?;
        args::check_reply_size("members", self.members.len())
    }

    fn size(&self) -> usize {
        self.members.len()
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let applied = for_members(scope, &self.key, &self.members, |editor, member, old| {
            editor.set_note(Note::Deadline, member, None);
            old.is_some()
        });
        Ok(PersistMembersResponse { count: args::count_true(&applied), applied }.into())
    }
}

impl Read for MemberTtlRequest {
    fn check(&self) -> Result<()> {
        args::check_members(&self.members)?;
        args::check_reply_size("members", self.members.len() * EXPIRY_BYTES)
    }

    fn size(&self) -> usize {
        self.members.len()
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let (value, set) = (scope.value(&self.key), scope.any_set(&self.key));
        let expiry = |member| {
            let deadline = value.and_then(|value| value.note(Note::Deadline, member));
            describe(set.score(member).is_some(), deadline, scope.now)
        };
        let expiries = self.members.iter().map(String::as_bytes).map(expiry).collect();
        Ok(MemberTtlResponse { expiries }.into())
    }
}
