//! What an operator relies on, tried on the real binary.

mod access;
mod calls;
mod framing;
mod harness;
mod lifecycle;
mod memory;
mod observing;
mod siege;
mod tls;
mod tokens;
