//! Where writes get their idempotency keys.

use std::sync::Arc;

#[derive(Debug, Clone)]
pub(crate) enum Keys {
    None,
    Random,
    Given(Arc<str>),
}

impl Keys {
    /// For the next write, which in a pipeline has a position.
    #[inline]
    pub(super) fn next(&self, position: Option<u64>) -> Option<String> {
        match (self, position) {
            (Self::None, _) => None,
            (Self::Random, _) => Some(uuid::Uuid::new_v4().to_string()),
            (Self::Given(key), None) => Some(key.to_string()),
            (Self::Given(key), Some(position)) => Some(format!("{key}/{position}")),
        }
    }
}
