//! Sorted sets of byte strings. No I/O, clock or randomness that shows in a result.
//!
//! A [`SortedSet`] is one packed block while it is small (the ziplist encoding), and an unrolled
//! skiplist of such blocks with a hash index after that. Everything is shared copy-on-write:
//! cloning a set is O(1), and a [`View`] of a range holds only that range's blocks.

mod block;
mod builder;
pub mod combine;
mod entry;
mod hash;
mod iter;
mod set;
mod skiplist;
#[cfg(test)]
mod tests;

pub use builder::Builder;
pub use entry::{Entry, Score};
pub use iter::{Iter, View};
pub use set::{SortedSet, ZiplistLimits};
pub use skiplist::{Intent, WARM_GROUP};
