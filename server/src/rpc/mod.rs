//! The gRPC face: translates calls into commands, checks them, and sends back what they give.

mod admin;
mod admission;
mod blocking;
mod codec;
mod decode;
mod executor;
mod methods;
mod outbox;
mod pipeline;
mod purging;
mod router;
mod watch;

pub(crate) use self::{
    executor::Executor,
    router::{HEALTH_NAMES, Router},
};
