//! Applies the commands of a log entry.

use std::sync::Arc;

use zset_proto::v1::command::Kind;

use super::{
    MEMBERS_A_PURGE, Prepared, Store,
    commands::{Handler, handler},
    keys_of,
    keyspace::{Keyspace, Scope},
    output::Output,
    random::Random,
};
use crate::{clock::Millis, error::Result, work};

/// All that a log entry's commands know of the world.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stamp {
    pub now: Millis,
    pub seed: u64,
}

impl Store {
    /// Starts on a log entry. Entries are applied one at a time, in order.
    pub fn applier(&self, stamp: Stamp) -> Applier<'_> {
        Applier { keyspace: &self.keyspace, now: stamp.now, seeds: Random::new(stamp.seed) }
    }
}

pub(crate) struct Applier<'a> {
    keyspace: &'a Arc<Keyspace>,
    now: Millis,
    seeds: Random,
}

impl Applier<'_> {
    /// A read changes nothing but for purging its keys, and draws no seed: a log need not hold it.
    #[inline]
    pub fn apply(&mut self, command: &Kind, prepared: Option<Prepared>) -> Result<Output> {
        let keys = keys_of(command);
        match handler(command) {
            Handler::Read(read) => {
                let scope = Scope::writing(self.keyspace, &keys, self.now, fastrand::u64(..));
                work::sized(read.size(), || read.run(&scope))
            }
            Handler::Write(write) => {
                let scope = &mut Scope::writing(self.keyspace, &keys, self.now, self.seeds.next());
                let reply =
                    match prepared.and_then(|prepared| Some((prepared, write.derivation()?))) {
                        Some((prepared, derivation)) => derivation.store(scope, Some(prepared)),
                        None => work::sized(write.size(), || write.run(scope)),
                    };
                reply.map(Output::Reply)
            }
        }
    }

    /// Removes what has expired under `key`.
    pub fn purge(&mut self, key: &str) {
        Scope::writing(self.keyspace, &[key], self.now, 0);
    }

    /// Removes one slice of what has expired under `key`.
    pub fn purge_slice(&mut self, key: &str) {
        Scope::unpurged(self.keyspace, &[key], self.now, 0).purge(key, MEMBERS_A_PURGE);
    }
}
