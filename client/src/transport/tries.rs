//! When a call is sent again: if no server took it, or if applying it twice cannot happen.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use zset_proto::{IDEMPOTENCY_WINDOW, Reason};

use crate::Error;

/// From the first failure on. It is room for several elections.
const RETRY_TIME: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const MAX_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeat {
    Never,
    /// A write without an idempotency key.
    IfNotSent,
    Keyed,
    Read,
}

pub(super) struct Tries {
    pub repeat: Repeat,
    pub started: Instant,
    pub deadline: Option<Instant>,
    first_failure: Option<Instant>,
    pause: Duration,
    /// The failure of a try that may have been applied.
    doubt: Option<Error>,
}

impl Tries {
    pub fn new(repeat: Repeat, timeout: Option<Duration>) -> Self {
        let started = Instant::now();
        let deadline = timeout.map(|timeout| started + timeout);
        Self { repeat, started, deadline, first_failure: None, pause: FIRST_PAUSE, doubt: None }
    }

    /// For a pipeline, whose next failure is a first one again.
    pub fn note_progress(&mut self, is_all_answered: bool) {
        (self.first_failure, self.pause) = (None, FIRST_PAUSE);
        self.doubt.take_if(|_| is_all_answered);
    }

    /// Returns when it is time for the next try, or else gives the call's error.
    pub async fn failed(&mut self, error: Error) -> Result<(), Error> {
        let is_safe = match (&error, self.repeat) {
            (_, Repeat::Never) => false,
            (Error::NotSent(_), _) => true,
            // A pipeline that has passed a limit would only pass it again.
            (Error::OutcomeUnknown(_), Repeat::Read | Repeat::Keyed) => {
                matches!(error.reason(), None | Some(Reason::OutcomeUnknown | Reason::ShuttingDown))
            }
            _ => false,
        };
        if let Error::OutcomeUnknown(_) = error {
            self.doubt = Some(error.clone());
        }
        let (now, is_in_doubt) =
            (Instant::now(), self.doubt.is_some() && self.repeat != Repeat::Read);
        let is_late = now > *self.first_failure.get_or_insert(now) + RETRY_TIME
            || self.deadline.is_some_and(|deadline| now + self.pause >= deadline)
            // The server may forget the key before the next try arrives.
            || is_in_doubt && now > self.started + IDEMPOTENCY_WINDOW / 2;
        if is_late || !is_safe {
            return Err(self
                .doubt
                .take()
                .filter(|_| is_in_doubt && !settles(&error))
                .unwrap_or(error));
        }
        sleep(self.pause).await;
        self.pause = MAX_PAUSE.min(self.pause * 2);
        Ok(())
    }
}

/// Whether the error comes from applying the write, and so is the answer to its earlier tries too.
fn settles(error: &Error) -> bool {
    use Reason::*;
    matches!(
        error.reason(),
        Some(WrongType | NanResult | NoSuchKey | ReplyTooLarge | IdempotencyKeyReused)
    )
}
