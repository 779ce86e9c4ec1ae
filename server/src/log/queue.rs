//! Submissions that wait for the sequencer, and the keys that long stores have reserved.
//!
//! While a store is computed ahead of its log entry, new writes to its keys are held here, so that
//! its result is still right when it is applied. This is for speed alone: a write that got through
//! would only make the store compute again.

use std::collections::VecDeque;

use foldhash::HashSet;
use zset_proto::v1::command::Kind;

use super::group::Submission;

/// Bounds how long one group keeps the sequencer's thread from other tasks.
const MAX_COMMANDS_A_GROUP: usize = 4096;

#[derive(Default)]
pub(super) struct Queue {
    ready: VecDeque<Submission>,
    held: Vec<Submission>,
    reserved: HashSet<String>,
    pub closed: bool,
}

impl Queue {
    pub fn push(&mut self, submission: Submission) {
        let is_held = !self.reserved.is_empty()
            && submission.work.written_keys().any(|key| self.is_reserved(key));
        if is_held { self.held.push(submission) } else { self.ready.push_back(submission) }
    }

    /// For the owner of a reservation.
    pub fn push_past_reservations(&mut self, submission: Submission) {
        self.ready.push_back(submission);
    }

    pub fn is_reserved(&self, key: &str) -> bool {
        self.reserved.contains(key)
    }

    /// Takes all of `keys` or none.
    pub fn try_reserve(&mut self, keys: &[String]) -> bool {
        let is_free = !keys.iter().any(|key| self.is_reserved(key));
        if is_free {
            self.reserved.extend(keys.iter().cloned());
        }
        is_free
    }

    pub fn release(&mut self, keys: &[String]) {
        for key in keys {
            self.reserved.remove(key);
        }
        for submission in std::mem::take(&mut self.held) {
            self.push(submission);
        }
    }

    /// Drops all that waits, which its callers hear as a refusal.
    pub fn abandon(&mut self) {
        *self = Self { closed: true, ..Self::default() };
    }

    pub fn take_group(&mut self, max_bytes: Option<usize>, group: &mut Vec<Submission>) {
        let (mut commands, mut bytes) = (0, 0);
        while commands < MAX_COMMANDS_A_GROUP
            && max_bytes.is_none_or(|most| bytes < most)
            && let Some(submission) = self.ready.pop_front()
        {
            // Nothing is logged for a caller that has gone.
            if !submission.reply.is_closed() {
                commands += submission.work.len();
                if max_bytes.is_some() {
                    bytes += submission.work.commands().map(Kind::encoded_len).sum::<usize>();
                }
                group.push(submission);
            }
        }
    }
}
