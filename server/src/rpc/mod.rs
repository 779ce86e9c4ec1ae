//! The gRPC face: translates calls into commands, checks them, and sends back what they give.

mod admin;
mod admission;
mod blocking;
mod call;
mod codec;
mod decode;
mod executor;
mod forwarding;
mod methods;
mod outbox;
mod pipeline;
mod purging;
mod reading;
mod relay;
mod router;
mod watch;

pub(crate) use self::{
    executor::Executor,
    router::{HEALTH_NAMES, Router},
};
