//! A cluster of real processes on loopback, under faults. The README beside this file tells how to
//! run the tests for longer. They need Linux, whose /proc tells the proxies who is calling.

#![cfg(target_os = "linux")]

mod catching_up;
mod deaths;
mod faults;
mod history;
mod network;
mod nodes;
mod workload;

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |value| value.parse().unwrap())
}
