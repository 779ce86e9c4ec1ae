//! A running server: its start, its end and what it uses.

use std::{
    fs::{self, File},
    net::{Ipv4Addr, SocketAddr, TcpListener},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use nix::{time::ClockId, unistd::Pid};
use tempfile::TempDir;
use tokio::time::sleep;

use super::{Cores, Product, Programs};
use crate::rows::Durability;

const START_LIMIT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(1);
const LOG_FILE: &str = "server.log";
const LOG_TAIL_LINES: usize = 10;

/// Dropping it kills the process and removes its directory.
pub struct Server {
    pub product: Product,
    pub address: SocketAddr,
    pub cli: PathBuf,
    /// The resident memory before any data.
    pub empty_bytes: u64,
    child: Child,
    directory: TempDir,
}

impl Server {
    pub async fn start(programs: &Programs, durability: Durability, cores: &Cores) -> Result<Self> {
        let directory = TempDir::with_prefix("zset-bench-")?;
        // Redis cannot pick a port itself. Should this one be taken meanwhile, the start fails.
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let (arguments, ready_line) = invocation(programs.product, address, durability);
        let log = File::create(directory.path().join(LOG_FILE))?;
        let mut command = Command::new(std::path::absolute(&programs.server)?);
        command.args(arguments.split(' ')).current_dir(&directory);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);

        let mut server = cores.as_server(|| {
            let child = command.spawn().with_context(|| format!("cannot run {command:?}"))?;
            let (product, cli) = (programs.product, programs.cli.clone());
            Ok(Self { product, address, cli, empty_bytes: 0, child, directory })
        })?;
        let started = Instant::now();
        while !server.log()?.contains(ready_line) {
            server.ensure_running()?;
            ensure!(started.elapsed() < START_LIMIT, "not ready after {START_LIMIT:?}");
            sleep(POLL_INTERVAL).await;
        }
        server.empty_bytes = server.resident_bytes()?;
        Ok(server)
    }

    /// Fails with the end of the log if the process has ended.
    pub fn ensure_running(&mut self) -> Result<()> {
        let Some(status) = self.child.try_wait()? else { return Ok(()) };
        let log = self.log()?;
        let lines: Vec<_> = log.lines().collect();
        let tail = &lines[lines.len().saturating_sub(LOG_TAIL_LINES)..];
        bail!("the server ended with {status}; its log ends {:?}", tail.join("\n"))
    }

    /// Goes away with the server.
    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// User and system time of all threads so far.
    pub fn cpu_time(&self) -> Result<Duration> {
        let pid = Pid::from_raw(self.child.id().try_into()?);
        Ok(ClockId::pid_cpu_clock_id(pid)?.now()?.into())
    }

    pub fn resident_bytes(&self) -> Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
        let kibibytes = line.and_then(|line| line.split_whitespace().next()).context("no VmRSS")?;
        Ok(kibibytes.parse::<u64>()? * 1024)
    }

    /// Waits until no thread runs, so that background work counts for the round that caused it.
    pub async fn settle(&self) -> Result<()> {
        while self.is_busy()? {
            sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    fn is_busy(&self) -> Result<bool> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.child.id()))?;
        // A thread may end between the listing and the reading.
        let mut states =
            threads.flatten().flat_map(|it| fs::read_to_string(it.path().join("stat")));
        Ok(states.any(|stat| stat.contains(") R ")))
    }

    fn log(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.directory().join(LOG_FILE))?).into_owned())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The server's arguments, and what it prints once it is ready.
fn invocation(
    product: Product,
    address: SocketAddr,
    durability: Durability,
) -> (String, &'static str) {
    let (zset_storage, peer_storage) = match durability {
        Durability::InMemory => ("--in-memory", "--appendonly no"),
        Durability::Synced => ("--data-dir data", "--appendonly yes --appendfsync always"),
    };
    let (ip, port) = (address.ip(), address.port());
    match product {
        Product::Zset => (format!("--listen {address} {zset_storage}"), "listening on"),
        // The two spaces give `--save` an empty argument: no snapshots.
        Product::Redis | Product::Valkey => (
            format!("--bind {ip} --port {port} --save  {peer_storage}"),
            "Ready to accept connections",
        ),
    }
}
