//! Delay queues: a member is a job, and its score the time at which it is due.
//!
//! A claim moves the score to the end of its lease, so a dead worker's job falls due again by
//! itself. The token tells that claim from every other, also within one millisecond.

use zset_proto::v1::*;

use super::{Write, args};
use crate::{
    clock::Millis,
    error::{Error, Result},
    limits::MAX_UNSTREAMED_REPLY_BYTES,
    store::{
        keyspace::{Editor, Note, Scope, Type, Value, whole_score},
        text,
    },
    work,
};

/// As many as a score holds exactly, in whole hexadecimal digits.
const TOKEN_BITS: u32 = 52;
/// At most what a claim takes on the wire beside its member.
const CLAIM_BYTES: usize = 80;

impl Write for ZClaimRequest {
    fn check(&self) -> Result<()> {
        args::positive("count", self.count, 1)?;
        args::required_lifetime("lease", self.lease)?;
        args::delay("wait", self.wait).map(drop)
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let (count, mut random) = (args::positive("count", self.count, 1)?, scope.random());
        let lease_end = args::later(scope.now, args::required_lifetime("lease", self.lease)?);
        let claims = scope.edit(&self.key, Type::Zset, |editor| {
            let (mut claims, mut room) = (Vec::new(), MAX_UNSTREAMED_REPLY_BYTES);
            work::sized(count.min(editor.set().len()), || {
                while claims.len() < count
                    && let Some(job) = editor.set().iter().next()
                    && job.score <= whole_score(editor.now)
                    && let Some(left) = room.checked_sub(job.member.len() + CLAIM_BYTES)
                {
                    room = left;
                    let (member, due) = (text(job.member), job.score.get().ceil() as Millis);
                    let token = (random.next() >> (u64::BITS - TOKEN_BITS)) as i64;
                    claims.push(claim(editor, member, due, lease_end, token));
                }
            });
            Ok(claims)
        })?;
        Ok(ZClaimResponse { claims }.into())
    }
}

fn claim(editor: &mut Editor, member: String, due: Millis, lease_end: Millis, token: i64) -> Claim {
    let job = member.as_bytes();
    let attempts = editor.value().note(Note::Attempts, job).unwrap_or(0) + 1;
    editor.update_job(job, |_| Some(whole_score(lease_end)));
    editor.set_note(Note::Token, job, Some(token));
    editor.set_note(Note::Attempts, job, Some(attempts));
    Claim {
        member: Some(member),
        token: Some(format!("{token:013x}")),
        due: Some(args::wire_moment(due)),
        lease_end: Some(args::wire_moment(lease_end)),
        attempts: Some(attempts),
    }
}

fn token_of(claim: &Claim) -> Result<i64> {
    let token = claim.token.as_deref().ok_or_else(|| Error::missing("token"))?;
    i64::from_str_radix(token, 16)
        .map_err(|_| Error::invalid("token", "is not one that ZClaim gives"))
}

pub(super) fn check_claim(claim: &Claim) -> Result<()> {
    args::check_member(&claim.member)?;
    token_of(claim).map(drop)
}

pub(super) fn holds_job(claim: &Claim, queue: &Value) -> bool {
    token_of(claim)
        .is_ok_and(|token| queue.note(Note::Token, claim.member().as_bytes()) == Some(token))
}

fn check_claims(claims: &[Claim]) -> Result<()> {
    claims.iter().enumerate().try_for_each(|(index, claim)| {
        check_claim(claim).map_err(|error| error.within("claims", index))
    })
}

/// Calls `act` on each job that its claim still holds, and tells which did.
fn with_held(
    scope: &mut Scope,
    key: &str,
    claims: &[Claim],
    act: impl Fn(&mut Editor, &[u8]),
) -> Result<Vec<bool>> {
    scope.edit(key, Type::Zset, |editor| {
        let act_if_held = |claim: &Claim| {
            let is_held = holds_job(claim, editor.value());
            if is_held {
                act(editor, claim.member().as_bytes());
            }
            is_held
        };
        Ok(claims.iter().map(act_if_held).collect())
    })
}

impl Write for ZAckRequest {
    fn check(&self) -> Result<()> {
        check_claims(&self.claims)
    }

    fn size(&self) -> usize {
        self.claims.len()
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let held = with_held(scope, &self.key, &self.claims, |editor, job| _ = editor.remove(job))?;
        Ok(ZAckResponse { count: args::count_true(&held) }.into())
    }
}

impl Write for ZExtendRequest {
    fn check(&self) -> Result<()> {
        args::required_lifetime("lease", self.lease)?;
        check_claims(&self.claims)
    }

    fn size(&self) -> usize {
        self.claims.len()
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let end = args::later(scope.now, args::required_lifetime("lease", self.lease)?);
        let held = with_held(scope, &self.key, &self.claims, |editor, job| {
            editor.update_job(job, |_| Some(whole_score(end)));
        })?;
        Ok(ZExtendResponse {
            count: args::count_true(&held),
            held,
            lease_end: Some(args::wire_moment(end)),
        }
        .into())
    }
}

impl Write for ZReleaseRequest {
    fn check(&self) -> Result<()> {
        args::delay("delay", self.delay)?;
        check_claims(&self.claims)
    }

    fn size(&self) -> usize {
        self.claims.len()
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let due = args::later(scope.now, args::delay("delay", self.delay)?.unwrap_or(0));
        let held = with_held(scope, &self.key, &self.claims, |editor, job| {
            editor.update_job(job, |_| Some(whole_score(due)));
            editor.set_note(Note::Token, job, None);
        })?;
        Ok(ZReleaseResponse { count: args::count_true(&held) }.into())
    }
}
