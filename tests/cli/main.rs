//! The real `zset-cli` against a real server.

mod access;
mod arguments;
mod backup;
mod cases;
mod cluster;
#[path = "../client/credentials.rs"]
mod credentials;
mod export;
mod harness;
mod import;
mod loading;
mod manual;
mod operating;
mod output;
mod script;
#[cfg(unix)]
mod terminal;
mod waiting;
