//! Rate limiting.

use std::time::Duration;

use zset_proto::v1;

use crate::{
    Client, Verdict,
    time::length,
    values::{count, signed},
};

commands! {
    RateLimit(rate_limit, RateLimitRequest) -> Verdict = |reply| Verdict {
        allowed: reply.allowed(),
        remaining: count(reply.remaining),
        retry_after: reply.retry_after.and_then(|time| time.try_into().ok()),
    };
}

/// Rate limiting.
impl Client {
    /// Allows at most `limit` calls in any `window`. A refused call uses up nothing.
    ///
    /// Only this command may write the key, which expires by itself. Every allowed call counts in
    /// every window that is used on a key, so give each rule its own.
    ///
    /// ```
    /// # zset_client::doctest!(client, {
    /// # use std::time::Duration;
    /// let once_an_hour = client.rate_limit("resets:ada", 1, Duration::from_hours(1));
    /// assert!(once_an_hour.clone().await?.allowed);
    /// assert!(!once_an_hour.await?.allowed);
    /// # });
    /// ```
    pub fn rate_limit(
        &self,
        key: impl Into<String>,
        limit: u64,
        window: Duration,
    ) -> RateLimit<'_> {
        let (key, limit, window) = (key.into(), Some(signed(limit)), Some(length(window)));
        RateLimit { client: self, request: v1::RateLimitRequest { key, limit, window, cost: None } }
    }
}

impl RateLimit<'_> {
    /// Counts this call as `cost` calls. 0 only looks.
    pub fn cost(mut self, cost: u64) -> Self {
        self.request.cost = Some(signed(cost));
        self
    }
}
