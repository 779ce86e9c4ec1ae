//! A real server for a test, on its own threads and port.

pub mod stock;

use std::{
    net::{SocketAddr, TcpListener},
    sync::atomic::{AtomicI64, Ordering::SeqCst},
    thread::JoinHandle,
};

use tokio::sync::oneshot;
pub use zset_server::{Clock, Config, Millis, ZiplistLimits};

/// Stops when dropped.
pub struct TestServer {
    address: SocketAddr,
    stop: Option<oneshot::Sender<()>>,
    kill: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl TestServer {
    pub fn start() -> Self {
        Self::start_with(Config::default())
    }

    pub fn start_with(config: Config) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap();
        let ((stop, stopped), (kill, killed)) = (oneshot::channel(), oneshot::channel());
        let thread = std::thread::spawn(move || {
            tokio::runtime::Runtime::new().unwrap().block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                let served = zset_server::serve(listener, config, async { _ = stopped.await });
                tokio::select! {
                    served = served => served.unwrap(),
                    _ = killed => {}
                }
            });
        });
        Self { address, stop: Some(stop), kill: Some(kill), thread: Some(thread) }
    }

    /// `HOST:PORT`.
    pub fn address(&self) -> String {
        self.address.to_string()
    }

    /// Shuts down as a signal would, and waits for the end. Dropping the server does not drain.
    pub async fn shut_down(mut self) {
        self.stop.take();
        let thread = self.thread.take().unwrap();
        tokio::task::spawn_blocking(|| thread.join().unwrap()).await.unwrap();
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
