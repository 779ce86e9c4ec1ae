//! A real server for a test, on its own threads and port.

pub mod certificates;
mod cluster;
pub mod stock;

use std::{
    net::SocketAddr,
    sync::atomic::{AtomicI64, Ordering::SeqCst},
    thread::JoinHandle,
    time::{Duration, Instant},
};

pub use cluster::TestCluster;
use tokio::sync::oneshot;
pub use zset_server::{
    AccessConfig, CapacityConfig, Clock, ClusterConfig, Config, DiskConfig, Fsync, Millis,
    PeerTlsConfig, TlsConfig, ZiplistLimits,
};

/// Dropping it stops it as a crash would: without draining, a snapshot or a seal.
pub struct TestServer {
    address: SocketAddr,
    stop: Option<oneshot::Sender<()>>,
    kill: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<anyhow::Result<()>>>,
}

impl TestServer {
    pub fn start() -> Self {
        Self::start_with(Config::default())
    }

    pub fn start_with(config: Config) -> Self {
        Self::try_start(config).unwrap()
    }

    /// Fails if the data cannot be loaded.
    pub fn try_start(config: Config) -> anyhow::Result<Self> {
        let ((stop, stopped), (kill, killed)) = (oneshot::channel(), oneshot::channel());
        let (ready, started) = std::sync::mpsc::channel();
        let thread = std::thread::spawn(move || {
            tokio::runtime::Runtime::new()?.block_on(async {
                let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
                let address = listener.local_addr()?;
                let server = zset_server::Server::start(listener, config).await?;
                ready.send(address)?;
                tokio::select! {
                    served = server.run_until(async { _ = stopped.await }) => served,
                    _ = killed => Ok(()),
                }
            })
        });
        match started.recv() {
            Ok(address) => {
                Ok(Self { address, stop: Some(stop), kill: Some(kill), thread: Some(thread) })
            }
            Err(_) => Err(thread.join().unwrap().unwrap_err()),
        }
    }

    /// `HOST:PORT`.
    pub fn address(&self) -> String {
        self.address.to_string()
    }

    /// Shuts down as a signal would, and waits for the end.
    pub async fn shut_down(self) {
        self.try_shut_down().await.unwrap();
    }

    pub async fn try_shut_down(mut self) -> anyhow::Result<()> {
        self.stop.take();
        self.ended().await
    }

    /// Waits for the server to stop by itself.
    pub async fn ended(mut self) -> anyhow::Result<()> {
        let thread = self.thread.take().unwrap();
        tokio::task::spawn_blocking(|| thread.join().unwrap()).await.unwrap()
    }
}

impl Drop for TestServer {
    fn drop(&mut self) {
        self.kill.take();
        if let Some(thread) = self.thread.take() {
            assert!(thread.join().is_ok() || std::thread::panicking(), "the server failed");
        }
    }
}

/// Gives up only after far longer than anything in a test takes.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// A clock that only the test moves.
#[derive(Debug)]
pub struct TestClock(AtomicI64);

impl TestClock {
    pub const START: Millis = 1_800_000_000_000;

    pub fn advance(&self, by: Millis) {
        self.0.fetch_add(by, SeqCst);
    }
}

impl Default for TestClock {
    fn default() -> Self {
        Self(AtomicI64::new(Self::START))
    }
}

impl Clock for TestClock {
    fn now(&self) -> Millis {
        self.0.load(SeqCst)
    }
}
