//! Puts all writes into one order: gather a group, log it, apply it, reply.

mod group;
mod queue;
mod sequencer;
mod waiters;

pub(crate) use self::{group::Batch, sequencer::Sequencer};
