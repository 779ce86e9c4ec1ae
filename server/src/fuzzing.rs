//! Entry points for the fuzzers in tests/fuzz.

use std::path::Path;

use zset_proto::v1::{Command, Reply};

use crate::{
    DiskConfig, Millis, ZiplistLimits,
    limits::CHUNK_BYTES,
    log::{DiskLog, SnapshotWriter, load_backup},
    store::{self, Stamp, Store},
};

/// Whether a server would let the command past its first check, and so could have logged it.
pub fn is_well_formed(command: &Command) -> bool {
    store::check(command.kind.as_ref()).is_ok()
}

/// A keyspace without a server around it.
pub struct Data(Store);

impl Default for Data {
    /// Short inputs reach both encodings.
    fn default() -> Self {
        Self(Store::new(ZiplistLimits { max_entries: 3, max_value_bytes: 8 }))
    }
}

impl Data {
    pub fn recover(directory: &Path) -> anyhow::Result<Self> {
        let data = Self::default();
        DiskLog::open(DiskConfig::new(directory), None, data.0.clone())?;
        Ok(data)
    }

    pub fn restore(backup: &Path) -> anyhow::Result<Self> {
        let data = Self::default();
        load_backup(backup, &data.0)?;
        Ok(data)
    }

    /// Checks and applies a command, and gives the first chunk of its reply.
    pub fn run(&self, command: &Command, now: Millis) -> Reply {
        let reply = store::check(command.kind.as_ref()).and_then(|command| {
            store::Forecast::new(&self.0).next(command);
            self.0
                .applier(Stamp { now, seed: 1 })
                .apply(command, None, None)?
                .into_reply(CHUNK_BYTES)
        });
        reply.unwrap_or_else(Reply::from)
    }

    pub fn purge(&self, now: Millis) {
        let mut applier = self.0.applier(Stamp { now, seed: 1 });
        self.0.due_keys(now).iter().for_each(|key| applier.purge(key));
    }

    pub fn key_count(&self) -> usize {
        self.0.key_count()
    }

    pub fn snapshot(&self) -> Vec<u8> {
        SnapshotWriter::new(self.0.capture(), 1, 0).collect::<Vec<_>>().concat()
    }
}
