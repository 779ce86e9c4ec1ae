//! A running server: its start, its end and what it uses.

use std::{
    fs::{self, File},
    net::{Ipv4Addr, SocketAddr, TcpListener},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use nix::{
    sys::signal::{Signal, kill},
    time::ClockId,
    unistd::Pid,
};
use tempfile::TempDir;
use tokio::time::sleep;
use zset_client::Client;

use super::{Cores, Product, Programs, invocation::invocation};
use crate::rows::Durability;

const START_LIMIT: Duration = Duration::from_secs(100);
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
    launch: Launch,
    child: Child,
    directory: TempDir,
    /// The other two of a cluster. Their CPU time counts as this one's.
    replicas: Vec<Server>,
}

struct Launch {
    command: Command,
    cores: Cores,
    ready_line: &'static str,
}

impl Launch {
    fn spawn(&mut self, directory: &Path) -> Result<Child> {
        let log = File::create(directory.join(LOG_FILE))?;
        let command = self.command.stdout(log.try_clone()?).stderr(log);
        self.cores.as_server(|| command.spawn().with_context(|| format!("cannot run {command:?}")))
    }
}

impl Server {
    pub async fn start(programs: &Programs, durability: Durability, cores: &Cores) -> Result<Self> {
        // Redis cannot pick a port itself. Should one be taken meanwhile, the start fails.
        let ports = [(); 6].map(|()| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
        let ports = ports.into_iter().collect::<Result<Vec<_>, _>>()?;
        let addresses = ports.iter().map(TcpListener::local_addr).collect::<Result<Vec<_>, _>>()?;
        drop(ports);
        let launch = async |node| {
            let invocation = invocation(programs.product, &addresses, node, durability);
            Self::launch(programs, addresses[node], invocation, cores).await
        };
        let mut server = launch(0).await?;
        if let Durability::Replicated { at_follower } = durability {
            server.replicas = vec![launch(1).await?, launch(2).await?];
            if server.product == Product::Zset {
                server.choose_leader(if at_follower { 2 } else { 1 }).await?;
            }
        }
        Ok(server)
    }

    async fn choose_leader(&self, id: u32) -> Result<()> {
        let (client, started) = (Client::connect(&self.address.to_string()).await?, Instant::now());
        while let Err(error) = client.transfer_leadership(Some(id)).await {
            ensure!(started.elapsed() < START_LIMIT, "the cluster did not form: {error}");
            sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    async fn launch(
        programs: &Programs,
        address: SocketAddr,
        (arguments, ready_line): (String, &'static str),
        cores: &Cores,
    ) -> Result<Self> {
        let directory = TempDir::with_prefix("zset-bench-")?;
        let mut command = Command::new(std::path::absolute(&programs.server)?);
        command.args(arguments.split(' ')).current_dir(&directory).stdin(Stdio::null());
        let mut launch = Launch { command, cores: cores.clone(), ready_line };

        let child = launch.spawn(directory.path())?;
        let (product, cli) = (programs.product, programs.cli.clone());
        let mut server = Self {
            product,
            address,
            cli,
            empty_bytes: 0,
            launch,
            child,
            directory,
            replicas: Vec::new(),
        };
        server.ready().await?;
        server.empty_bytes = server.resident_bytes()?;
        Ok(server)
    }

    /// An empty tonic server on the same cores.
    pub async fn empty_twin(&self) -> Result<Self> {
        let (server, cli) = (std::env::current_exe()?, self.cli.clone());
        let programs = Programs { product: Product::Empty, server, cli };
        Self::start(&programs, Durability::InMemory, &self.launch.cores).await
    }

    /// Ends the process and starts another on its files. Returns how long that took to be ready.
    pub async fn restart(&mut self, clean: bool) -> Result<Duration> {
        kill(self.pid()?, if clean { Signal::SIGTERM } else { Signal::SIGKILL })?;
        while self.child.try_wait()?.is_none() {
            sleep(POLL_INTERVAL).await;
        }
        let status = self.child.wait()?;
        ensure!(status.success() || !clean, "the shutdown ended with {status}");

        let started = Instant::now();
        self.child = self.launch.spawn(self.directory.path())?;
        self.ready().await?;
        Ok(started.elapsed())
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
        let own = Duration::from(ClockId::pid_cpu_clock_id(self.pid()?)?.now()?);
        Ok(own + self.replicas.iter().map(Self::cpu_time).sum::<Result<Duration>>()?)
    }

    pub fn resident_bytes(&self) -> Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
        let kibibytes = line.and_then(|line| line.split_whitespace().next()).context("no VmRSS")?;
        Ok(kibibytes.parse::<u64>()? * 1024)
    }

    /// Waits until no thread runs, so that background work counts for the round that caused it.
    pub async fn settle(&self) -> Result<()> {
        for server in self.replicas.iter().chain([self]) {
            while server.is_busy()? {
                sleep(POLL_INTERVAL).await;
            }
        }
        Ok(())
    }

    async fn ready(&mut self) -> Result<()> {
        let started = Instant::now();
        while !self.log()?.contains(self.launch.ready_line) {
            self.ensure_running()?;
            ensure!(started.elapsed() < START_LIMIT, "not ready after {START_LIMIT:?}");
            sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    fn pid(&self) -> Result<Pid> {
        Ok(Pid::from_raw(self.child.id().try_into()?))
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
