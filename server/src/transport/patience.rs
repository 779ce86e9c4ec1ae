//! How long the rest of a request is waited for. Its start holds memory meanwhile.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use tokio::time::{Sleep, sleep};
use zset_proto::Reason;

use crate::{capacity::Pressure, error::Error, rpc::Router};

const TICK: Duration = Duration::from_millis(250);
/// For a whole message while memory is full, so that sending a byte now and then does not help.
const FULL_MESSAGE_TIME: Duration = Duration::from_secs(5);

/// Counts ticks and reads no clock, so that time in which the server itself does not read, as
/// under back-pressure, is not held against the caller.
#[derive(Default)]
pub(super) struct Patience {
    tick: Option<Pin<Box<Sleep>>>,
    waited: Duration,
    silence: Duration,
}

impl Patience {
    pub fn note_progress(&mut self) {
        self.silence = Duration::ZERO;
    }

    /// Poll while nothing arrives.
    pub fn poll_end(&mut self, router: &Router, context: &mut Context) -> Poll<Error> {
        loop {
            ready!(self.tick.get_or_insert_with(|| Box::pin(sleep(TICK))).as_mut().poll(context));
            *self = Self { tick: None, waited: self.waited + TICK, silence: self.silence + TICK };
            let is_silent = router.executor.get().is_some_and(|it| self.silence > it.stall_timeout);
            let is_full = router.capacity.memory.pressure() > Pressure::None;
            if is_silent || is_full && self.waited > FULL_MESSAGE_TIME {
                let message = format_args!("the request was not whole after {:?}", self.waited);
                return Poll::Ready(Error::new(Reason::ReaderStalled, message));
            }
        }
    }
}
