//! Applies the commands of a log entry.

use std::sync::Arc;

use zset_proto::v1::{Reply, command::Kind};

use super::{
    IdempotencyToken, MEMBERS_A_PURGE, Prepared, Store,
    commands::{Handler, handler},
    found_nothing, keys_of,
    keyspace::{Keyspace, Scope},
    output::Output,
    random::Random,
};
use crate::{clock::Millis, error::Result, work};

/// All that a log entry's commands know of the world.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Stamp {
    pub now: Millis,
    pub seed: u64,
}

impl Store {
    /// Starts on a log entry. Entries are applied one at a time, in order.
    pub fn applier(&self, stamp: Stamp) -> Applier<'_> {
        self.receipts().expire(stamp.now);
        Applier { keyspace: &self.keyspace, now: stamp.now, seeds: Random::new(stamp.seed) }
    }
}

pub(crate) struct Applier<'a> {
    keyspace: &'a Arc<Keyspace>,
    now: Millis,
    seeds: Random,
}

impl Applier<'_> {
    /// A write with a token is applied only the first time.
    #[inline]
    pub fn apply(
        &mut self,
        command: &Kind,
        token: Option<&IdempotencyToken>,
        prepared: Option<Prepared>,
    ) -> Result<Output> {
        match token {
            None => self.run(command, prepared),
            Some(token) => self.run_once(command, token, prepared).map(Output::Reply),
        }
    }

    fn run_once(
        &mut self,
        command: &Kind,
        token: &IdempotencyToken,
        prepared: Option<Prepared>,
    ) -> Result<Reply> {
        if let Some(first) = self.keyspace.receipts.find(token) {
            return first;
        }
        let result = self.run(command, prepared).and_then(|output| output.into_reply(usize::MAX));
        match &result {
            Ok(reply) if token.waits && found_nothing(command, reply) => {}
            Ok(reply) => self.keyspace.receipts.keep(token, reply, self.now),
            // Or a copy of the call that is still on its way could succeed after this has failed.
            Err(error) => self.keyspace.receipts.keep(token, &error.clone().into(), self.now),
        }
        result
    }

    /// A read changes nothing but for purging its keys, and draws no seed: a log need not hold it.
    #[inline]
    fn run(&mut self, command: &Kind, prepared: Option<Prepared>) -> Result<Output> {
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
