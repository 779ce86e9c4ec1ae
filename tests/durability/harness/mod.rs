//! Data directories, the disks under them, and writes whose outcome can be checked.

pub mod contents;
pub mod hooked;
pub mod layout;
pub mod ledger;
pub mod process;
pub mod samples;
pub mod shuffle;
pub mod volatile;
pub mod worker;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tempfile::TempDir;
use tonic::transport::Endpoint;
use zset_proto::v1::ZRemRequest;
use zset_test_support::{
    Config, DiskConfig, TestClock, TestServer, ZiplistLimits,
    stock::{Stub, call},
};

use self::hooked::Hooked;

/// Only ends a test that hangs.
const PATIENCE: Duration = Duration::from_secs(60);

/// The files of a directory, by name.
pub type Files = BTreeMap<String, Vec<u8>>;

/// A data directory, and the settings of the servers on it. By default it skips syncs, for speed.
pub struct Site {
    pub disk: DiskConfig,
    pub clock: Arc<TestClock>,
    pub ziplist: ZiplistLimits,
    pub restore: Option<PathBuf>,
    /// Holds the data directory, which does not exist at first.
    pub root: TempDir,
}

impl Site {
    pub fn new() -> Self {
        let root = TempDir::new().unwrap();
        let disk =
            DiskConfig { device: Hooked::idle(), ..DiskConfig::new(root.path().join("data")) };
        Self { disk, clock: Arc::default(), ziplist: ZiplistLimits::DEFAULT, restore: None, root }
    }

    pub fn holding(files: &Files) -> Self {
        let site = Self::new();
        fs::create_dir(site.path()).unwrap();
        for (name, bytes) in files {
            fs::write(site.path().join(name), bytes).unwrap();
        }
        site
    }

    /// An empty directory, to be started from `backup`.
    pub fn restoring(backup: &[u8]) -> Self {
        let site = Self::new();
        let path = site.root.path().join("backup.zset");
        fs::write(&path, backup).unwrap();
        Self { restore: Some(path), ..site }
    }

    pub fn path(&self) -> &Path {
        &self.disk.directory
    }

    pub fn config(&self) -> Config {
        Config {
            disk: Some(self.disk.clone()),
            restore: self.restore.clone(),
            ziplist: self.ziplist,
            clock: self.clock.clone(),
            ..Config::default()
        }
    }

    pub fn try_start(&self) -> anyhow::Result<(TestServer, Stub)> {
        let server = TestServer::try_start(self.config())?;
        let stub = Stub::new(endpoint(&server.address()).connect_lazy());
        Ok((server, stub))
    }

    pub fn start(&self) -> (TestServer, Stub) {
        self.try_start().unwrap()
    }

    /// The message of a start that must fail and leave every file as it is.
    pub fn refusal(&self) -> String {
        let before = self.files();
        let message = format!("{:#}", self.try_start().err().expect("the server started"));
        assert!(self.files() == before, "a file changed, yet: {message}");
        message
    }

    pub fn files(&self) -> Files {
        read_files(self.path())
    }

    /// The names that start with `prefix`, in order.
    pub fn names(&self, prefix: &str) -> Vec<String> {
        let mut names: Vec<_> = entries(self.path()).map(|(name, _)| name).collect();
        names.retain(|name| name.starts_with(prefix));
        names.sort();
        names
    }

    /// Makes the log grow, and nothing else, until a snapshot begins.
    pub async fn provoke_snapshot(&self, stub: &Stub) {
        let before = self.names("log-");
        while self.names("log-") == before {
            let members = vec!["x".repeat(64 << 10)];
            call(stub, ZRemRequest { key: "no such key".into(), members }).await;
        }
    }

    /// Waits until no snapshot is under way.
    pub async fn settle(&self) {
        until("one log file is left", || self.names("log-").len() == 1).await;
    }
}

pub fn endpoint(address: &str) -> Endpoint {
    Endpoint::from_shared(format!("http://{address}")).unwrap()
}

/// Leaves out folders, and files that go away meanwhile.
pub fn read_files(directory: &Path) -> Files {
    entries(directory).filter_map(|(name, it)| Some((name, fs::read(it.path()).ok()?))).collect()
}

pub fn used_bytes(directory: &Path) -> u64 {
    entries(directory).flat_map(|(_, entry)| entry.metadata()).map(|file| file.len()).sum()
}

/// None, if there is no such directory.
fn entries(directory: &Path) -> impl Iterator<Item = (String, fs::DirEntry)> {
    let entries = fs::read_dir(directory).into_iter().flatten().map(Result::unwrap);
    entries.map(|entry| (entry.file_name().into_string().unwrap(), entry))
}

fn name_of(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

pub async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    until_async(what, async || holds()).await;
}

pub async fn until_async(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::time::timeout(PATIENCE, wait).await.unwrap_or_else(|_| panic!("never true: {what}"));
}

#[track_caller]
pub fn assert_mentions(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "no {part:?} in: {message}");
    }
}
