//! Small directories in each state that a server can leave, and all the small damage to them.

use zset_test_support::Fsync;

use super::{Files, Site, hooked::Hooked, layout, ledger::Ledger};

/// Set it to sweep every byte of the zeros after a log's last frame too, and every repair.
const THOROUGH: &str = "ZSET_TEST_EVERY_BYTE";
const ZEROS_STRIDE: usize = 97;

/// Each step of its ledger is one log entry, so their numbers agree.
pub struct Sample {
    pub files: Files,
    pub ledger: Ledger,
    /// How many of the last entries nothing shows to have been synced.
    pub unproven: u64,
}

/// How a server's life of two steps ends.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum End {
    Crash,
    CrashUnsynced,
    Clean,
    /// A clean shutdown that starts a new log file, but cannot write its snapshot.
    NoSnapshot,
    /// A clean shutdown that can make no file.
    NoFiles,
}

/// A snapshot after entry 2, then log files from 3 and from 5.
pub const CRASHED_WITH_SEVERAL_LOGS: &[End] = &[End::Clean, End::NoSnapshot, End::Crash];
pub const CLOSED_WITH_SEVERAL_LOGS: &[End] = &[End::Clean, End::NoSnapshot, End::NoFiles];

impl Sample {
    pub async fn after(lives: &[End]) -> Self {
        let (mut site, mut ledger, mut unproven) = (Site::new(), Ledger::new("", 0), 0);
        for &end in lives {
            site.disk.fsync =
                if end == End::CrashUnsynced { Fsync::Interval } else { Fsync::Always };
            site.disk.device = match end {
                End::NoSnapshot => Hooked::failing("snapshot-"),
                End::NoFiles => Hooked::failing(".tmp"),
                _ => Hooked::idle(),
            };
            let (server, stub) = site.start();
            ledger.steps(&stub, 2).await;
            unproven = match end {
                End::Crash => 1,
                End::CrashUnsynced => 2,
                _ => {
                    server.shut_down().await;
                    0
                }
            };
        }
        Self { files: site.files(), ledger, unproven }
    }

    /// Each file cut at each byte, and with a bit of each byte flipped.
    pub fn damages(&self) -> impl Iterator<Item = Damage> {
        self.files.iter().flat_map(move |(name, bytes)| {
            let end = layout::frames(bytes).last().map_or(0, |frame| frame.end);
            let near = end + layout::HEADER_BYTES;
            let offsets = (0..bytes.len())
                .filter(move |at| is_thorough() || *at < near || at % ZEROS_STRIDE == 0);
            offsets.flat_map(move |offset| {
                let damage = |flip| Damage { name: name.clone(), offset, flip };
                [damage(None), damage(Some(1 << fastrand::u8(..8)))]
            })
        })
    }

    pub fn with(&self, Damage { name, offset, flip }: &Damage) -> Files {
        let mut files = self.files.clone();
        let file = files.get_mut(name).unwrap();
        match flip {
            Some(bit) => file[*offset] ^= bit,
            None => file.truncate(*offset),
        }
        files
    }
}

pub fn is_thorough() -> bool {
    std::env::var_os(THOROUGH).is_some()
}

#[derive(Debug)]
pub struct Damage {
    pub name: String,
    pub offset: usize,
    /// `None` cuts the file.
    pub flip: Option<u8>,
}
