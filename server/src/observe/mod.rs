//! What operators see: metrics, and slow calls in the log. No key or member is ever a label.

mod endpoint;
mod metrics;

pub(crate) use self::{
    endpoint::serve_metrics,
    metrics::{Metrics, Observation},
};
