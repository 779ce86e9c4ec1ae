//! Delay queues.

use zset_proto::v1::*;
use zset_test_support::{Millis, stock};

use super::{Member, Model, Outcome, Value, count, millis};
use crate::requests::timestamp;

/// The first that a Timestamp can show.
const YEAR_ONE: f64 = -62_135_596_800_000.0;

impl Value {
    fn held_by(&mut self, claim: &Claim) -> Option<&mut Member> {
        self.members.get_mut(claim.member()).filter(|job| job.token == claim.token)
    }
}

impl Model {
    pub(super) fn zschedule(&mut self, it: &ZScheduleRequest) -> Outcome<ZScheduleResponse> {
        let due = match it.when {
            Some(z_schedule_request::When::Delay(delay)) => self.after(delay),
            Some(z_schedule_request::When::At(at)) => millis(at.seconds, at.nanos),
            None => self.now,
        };
        let ZScheduleRequest { nx, xx, gt, lt, .. } = *it;
        let add = stock::zadd(&it.key, it.members.iter().map(|job| stock::entry(job, due as f64)));
        let ZAddResponse { added, updated, .. } =
            self.zadd(&ZAddRequest { nx, xx, gt, lt, ..add })?;
        Ok(ZScheduleResponse { added, updated, due: Some(timestamp(due)) })
    }

    pub(super) fn zclaim(&mut self, it: &ZClaimRequest) -> Outcome<ZClaimResponse> {
        let lease_end = self.after(it.lease.unwrap());
        let mut due = self.zset(&it.key)?.entries(false);
        due.retain(|job| job.score() <= self.now as f64);
        due.truncate(it.count.unwrap_or(1) as usize);
        let mut claims = Vec::new();
        for entry in due {
            // A transaction that fails shows no tokens.
            let token = Some(self.choices.pop_front().unwrap_or("unseen".into()));
            let job = self.member_mut(&it.key, entry.member()).unwrap();
            (job.score, job.token) = (lease_end as f64, token.clone());
            job.attempts += 1;
            claims.push(Claim {
                due: Some(timestamp(entry.score().ceil().max(YEAR_ONE) as Millis)),
                member: entry.member,
                token,
                lease_end: Some(timestamp(lease_end)),
                attempts: Some(job.attempts),
            });
        }
        Ok(ZClaimResponse { claims })
    }

    pub(super) fn zack(&mut self, it: &ZAckRequest) -> Outcome<ZAckResponse> {
        let queue = self.zset(&it.key)?;
        let done = it.claims.iter().filter_map(|claim| {
            queue.held_by(claim)?;
            queue.members.remove(claim.member())
        });
        Ok(ZAckResponse { count: count(done.count()) })
    }

    pub(super) fn zextend(&mut self, it: &ZExtendRequest) -> Outcome<ZExtendResponse> {
        let end = self.after(it.lease.unwrap());
        let queue = self.zset(&it.key)?;
        let extend = |claim| queue.held_by(claim).map(|job| job.score = end as f64).is_some();
        let held: Vec<_> = it.claims.iter().map(extend).collect();
        let count = count(held.iter().filter(|&&held| held).count());
        Ok(ZExtendResponse { count, held, lease_end: Some(timestamp(end)) })
    }

    pub(super) fn zrelease(&mut self, it: &ZReleaseRequest) -> Outcome<ZReleaseResponse> {
        let due = self.after(it.delay.unwrap_or_default());
        let queue = self.zset(&it.key)?;
        let released = it.claims.iter().filter_map(|claim| {
            queue.held_by(claim).map(|job| (job.score, job.token) = (due as f64, None))
        });
        Ok(ZReleaseResponse { count: count(released.count()) })
    }
}
