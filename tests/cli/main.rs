//! The real `zset-cli` against a real server.

mod arguments;
mod backup;
mod cases;
mod export;
mod harness;
mod import;
mod loading;
mod manual;
mod output;
mod script;
#[cfg(unix)]
mod terminal;
mod waiting;
