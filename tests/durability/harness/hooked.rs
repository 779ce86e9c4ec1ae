//! A disk that asks the test before each write and sync, and only pretends to sync.

use std::{
    fmt,
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use rustix::io::Errno;
use zset_server::Device;

use super::{name_of, until};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Write,
    Sync,
}

/// Gets the name of the file.
type Hook = dyn Fn(Action, &str) -> io::Result<()> + Send + Sync;

pub struct Hooked(Box<Hook>);

impl Hooked {
    pub fn new(hook: impl Fn(Action, &str) -> io::Result<()> + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self(Box::new(hook)))
    }

    pub fn idle() -> Arc<Self> {
        Self::new(|_, _| Ok(()))
    }

    /// Fails on the files whose names hold `part`.
    pub fn failing(part: &'static str) -> Arc<Self> {
        Self::new(move |_, name| if name.contains(part) { Err(Errno::IO.into()) } else { Ok(()) })
    }
}

impl fmt::Debug for Hooked {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Hooked")
    }
}

impl Device for Hooked {
    fn write(&self, file: &File, path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0(Action::Write, name_of(path))?;
        file.write_all_at(bytes, offset)
    }

    fn sync(&self, _: &File, path: &Path) -> io::Result<()> {
        self.0(Action::Sync, name_of(path))
    }

    fn sync_directory(&self, _: &File, _: &Path) -> io::Result<()> {
        Ok(())
    }
}

/// Holds up one kind of operation while it is closed.
#[derive(Default)]
pub struct Gate {
    is_closed: AtomicBool,
    is_holding: AtomicBool,
}

impl Gate {
    /// An open gate, and a disk that takes `action` on files named `prefix…` through it.
    pub fn before(action: Action, prefix: &'static str) -> (Arc<Self>, Arc<Hooked>) {
        let gate = Arc::<Self>::default();
        let passed = Arc::clone(&gate);
        let disk = Hooked::new(move |asked, name| {
            while asked == action && name.starts_with(prefix) && passed.is_closed.load(SeqCst) {
                passed.is_holding.store(true, SeqCst);
                std::thread::sleep(Duration::from_millis(1));
            }
            Ok(())
        });
        (gate, disk)
    }

    /// It opens when the guard is dropped, so that a failing test does not hang.
    pub fn close(&self) -> impl Sized {
        self.is_holding.store(false, SeqCst);
        self.is_closed.store(true, SeqCst);
        scopeguard::guard((), |()| self.is_closed.store(false, SeqCst))
    }

    pub async fn reached(&self) {
        until("the server is at the gate", || self.is_holding.load(SeqCst)).await;
    }
}
