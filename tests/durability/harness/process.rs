//! The real binary.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};
use zset_test_support::stock::{Stub, connect};

use super::Site;

/// Runs beside the site's data directory, and is killed when dropped.
pub fn command(site: &Site, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_zset-server"));
    command.args(arguments.split_whitespace()).current_dir(&site.root).kill_on_drop(true);
    command.env_clear().env("ZSET_LISTEN", "127.0.0.1:0").env("ZSET_LOG", "warn");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// What a run that must succeed prints.
pub async fn output(site: &Site, arguments: &str) -> String {
    let output = command(site, arguments).output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// What a run that must fail prints.
pub async fn failure(site: &Site, arguments: &str) -> String {
    let output = command(site, arguments).output().await.unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

pub struct Process(Child);

impl Process {
    pub async fn start(site: &Site, arguments: &str) -> (Self, Stub) {
        let mut child = command(site, arguments).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await;
        let Some(line) = line.unwrap() else { panic!("{:?}", child.wait_with_output().await) };
        (Self(child), connect(line.split_once(" listening on ").unwrap().1).await)
    }

    /// Returns what it logged.
    pub async fn end(self, signal: Signal) -> String {
        kill_process(Pid::from_raw(self.0.id().unwrap() as i32).unwrap(), signal).unwrap();
        let output = self.0.wait_with_output().await.unwrap();
        assert_eq!(output.status.code(), (signal != Signal::KILL).then_some(0), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }
}
