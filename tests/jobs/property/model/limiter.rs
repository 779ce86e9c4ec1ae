//! A rate limiter as a list of the calls that it allowed.

use zset_proto::{Reason, v1::*};
use zset_test_support::{Millis, stock::duration};

use super::{Model, Outcome, Value};

impl Value {
    fn remember_for(&mut self, memory: Millis) {
        (self.memory, self.expires) = (memory, self.calls.last().map(|(at, _)| at + memory));
    }
}

impl Model {
    pub(super) fn rate_limit(&mut self, it: &RateLimitRequest) -> Outcome<RateLimitResponse> {
        let (now, limit, cost) = (self.now, it.limit(), it.cost.unwrap_or(1));
        let window = self.after(it.window.unwrap()) - now;
        let limiter = self.zset(&it.key)?;
        if !limiter.members.is_empty() {
            return Err(Reason::WrongType);
        }
        let memory = limiter.memory.max(window);
        limiter.calls.retain(|(at, _)| at + memory > now);
        // The clock went back. Calls up to a window ahead count as made now, others not at all.
        if limiter.calls.iter().any(|(at, _)| *at > now) {
            limiter.calls.retain(|(at, _)| *at <= now + memory);
            limiter.calls.iter_mut().for_each(|(at, _)| *at = now.min(*at));
            limiter.remember_for(memory);
        }
        let used_at = |time: Millis| -> i64 {
            limiter.calls.iter().filter(|(at, _)| at + window > time).map(|(_, cost)| cost).sum()
        };
        let wait = (0..=window).find(|wait| used_at(now + wait) + cost <= limit);
        let (allowed, mut used) = (wait == Some(0), used_at(now));
        if allowed && cost > 0 {
            limiter.calls.push((now, cost));
            limiter.remember_for(memory);
            used += cost;
        }
        Ok(RateLimitResponse {
            allowed: Some(allowed),
            remaining: Some((limit - used).max(0)),
            retry_after: wait.map(duration),
        })
    }
}
