//! The commands that the methods of [`Client`](crate::Client) build, with their options.
//!
//! A command does nothing until it is awaited or given to a pipeline or a transaction, and its
//! output is the same in all three. A missing key reads as an empty set.

#[macro_use]
mod define;
#[macro_use]
mod options;

mod adding;
mod members;
mod ranges;

mod blocking;
mod combining;
mod expiry;
mod keys;
mod leaderboards;
mod limiting;
mod moving;
mod queues;
mod removing;
mod set_algebra;
mod sets;
mod watching;

pub use adding::*;
pub use blocking::*;
pub use combining::*;
pub(crate) use define::Command;
pub use expiry::*;
pub use keys::*;
pub use leaderboards::*;
pub use limiting::*;
pub use members::*;
pub use moving::*;
pub use queues::*;
pub use ranges::*;
pub use removing::*;
pub use set_algebra::*;
pub use sets::*;
pub use watching::*;
