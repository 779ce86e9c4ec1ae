//! The server as a process, and ways to call it that no stock client would.

pub mod schema;
pub mod wire;

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tonic::Status;
use zset_proto::{Reason, v1::*};
pub use zset_test_support::eventually;
use zset_test_support::stock::{Stub, connect};

use self::wire::Wire;

pub const BINARY: &str = env!("CARGO_BIN_EXE_zset-server");
pub const MIB: usize = 1 << 20;

/// Killed when dropped.
pub struct Process {
    pub address: String,
    pub child: Child,
    directory: TempDir,
}

impl Process {
    /// In memory, with `flags` split at spaces.
    pub fn start(flags: &str) -> Self {
        Self::try_start(flags, &[]).unwrap()
    }

    /// Runs in a new directory that holds `files`. Gives what it printed if it does not start.
    pub fn try_start(flags: &str, files: &[(&str, &[u8])]) -> Result<Self, String> {
        let mut command = Command::new(BINARY);
        Self::spawn(command.arg("--in-memory").args(flags.split_whitespace()), files)
    }

    pub fn spawn(command: &mut Command, files: &[(&str, &[u8])]) -> Result<Self, String> {
        let directory = tempfile::tempdir().unwrap();
        for (name, content) in files {
            fs::write(directory.path().join(name), content).unwrap();
        }
        command.current_dir(&directory).env("ZSET_LISTEN", "127.0.0.1:0").stdout(Stdio::piped());
        command.stderr(File::create(directory.path().join("stderr")).unwrap());
        let mut child = command.spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let mut process = Self { address: String::new(), child, directory };
        let line = line.ok_or_else(|| process.log())?.unwrap();
        process.address = line.split_once(" listening on ").unwrap().1.into();
        Ok(process)
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.directory().join("stderr")).unwrap()
    }

    pub async fn stub(&self) -> Stub {
        connect(&self.address).await
    }

    pub async fn wire(&self) -> Wire {
        Wire::connect(&self.address).await
    }

    /// Needs `--metrics-listen`.
    pub async fn http_get(&self, path: &str) -> String {
        let log = self.log();
        let address = log.split("http://").nth(1).unwrap().split('/').next().unwrap();
        let (mut socket, mut page) = (TcpStream::connect(address).await.unwrap(), String::new());
        socket.write_all(format!("GET {path} HTTP/1.1\r\n\r\n").as_bytes()).await.unwrap();
        socket.read_to_string(&mut page).await.unwrap();
        page
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }

    pub async fn ended(&mut self) -> ExitStatus {
        eventually("the process ends", async || self.child.try_wait().unwrap().is_some()).await;
        self.child.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub fn waiting_pop(key: &str) -> BzPopMinRequest {
    BzPopMinRequest { keys: vec![key.into()], timeout: None }
}

pub fn watch(key: &str) -> ZWatchRequest {
    ZWatchRequest { key: key.into(), limit: Some(10), ..Default::default() }
}

/// A reply that is longer than all buffers together, from a set of one member.
pub fn endless(key: &str) -> ZRandMemberRequest {
    ZRandMemberRequest { key: key.into(), count: Some(-100_000_000) }
}

pub fn pipelined(commands: impl IntoIterator<Item = zset_proto::v1::Command>) -> PipelineRequest {
    PipelineRequest { commands: commands.into_iter().collect() }
}

/// Checks both the code and the reason, and gives the message.
#[track_caller]
pub fn assert_refused<T>(result: Result<T, Status>, reason: Reason) -> String {
    let Err(status) = result else { panic!("not refused with {reason}") };
    let error = Error::from(&status);
    assert_eq!((status.code(), error.reason()), (reason.code(), reason.into()), "{error:?}");
    status.message().into()
}
