//! Seeded property tests against a naive model.

mod combine;
mod model;
mod set;
