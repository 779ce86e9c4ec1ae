//! Leaderboards, delay queues, rate limiters, feeds and member expiry.
