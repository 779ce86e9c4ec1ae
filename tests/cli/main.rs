//! The real `zset-cli` against a real server.

mod arguments;
mod cases;
mod harness;
mod manual;
mod output;
mod script;
#[cfg(unix)]
mod terminal;
mod waiting;
