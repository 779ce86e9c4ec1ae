//! Changes the store, an entry at a time, and tells everyone who waits on it.
//!
//! `index` is an entry's place in a cluster's log. A single server gives none.

use std::{fs::File, io, path::Path};

use super::{
    Group, Sequencer,
    disk::{explain, load_snapshot},
    format::entry::{ReplayError, replay},
    group::{Pop, Submission},
};
use crate::{
    error::Error,
    store::{Capture, keys_of},
    work,
};

impl Sequencer {
    /// Applies a group that is durable, and answers its callers.
    pub fn apply(&self, group: &mut Group, index: Option<u64>) {
        // Half an applied command must never be read, and these locks are not poisoned.
        let _abort = scopeguard::guard_on_unwind((), |()| std::process::abort());
        let mut applied = self.shared.applied.lock();
        let mut applier = self.store.applier(group.stamp);
        for Pop { waiter, command, token } in group.pops.drain(..) {
            let result = applier.apply(&command, token.as_ref(), None);
            self.shared.waiters.lock().settle(waiter, result);
            self.announce(|| keys_of(&command).into_iter());
        }
        for Submission { mut work, reply } in group.submissions.drain(..) {
            let results = work.apply(&self.store, &mut applier);
            self.announce(|| work.keys());
            // The caller may have gone.
            _ = reply.send(Ok(results));
        }
        *applied = index;
    }

    pub fn refuse(&self, group: &mut Group, error: &Error) {
        for pop in group.pops.drain(..) {
            self.shared.waiters.lock().settle(pop.waiter, Err(error.clone()));
        }
        for submission in group.submissions.drain(..) {
            _ = submission.reply.send(Err(error.clone()));
        }
    }

    /// Applies an entry for which nobody waits here.
    pub fn replay(&self, payload: &[u8], index: u64) -> io::Result<()> {
        let mut applied = self.shared.applied.lock();
        match replay(&self.store, payload, 0) {
            Ok(entry) => self.announce(|| entry.keys()),
            Err(ReplayError::Fault(fault)) => {
                let entry = format!("entry {index} of the log");
                return Err(io::Error::other(explain(Path::new(&entry), fault, "")));
            }
            Err(ReplayError::Crashed) => {
                tracing::error!(
                    "entry {index} crashes every node, which is a bug in zset. To go on without it as \
                     a single server, run `zset-server repair --leave-cluster --skip-entry {index}`"
                );
                std::process::abort();
            }
        }
        *applied = Some(index);
        Ok(())
    }

    /// Replaces all data with a snapshot's.
    pub fn install(&self, snapshot: File, index: u64) -> io::Result<()> {
        let mut applied = self.shared.applied.lock();
        self.store.replace(|| load_snapshot(snapshot, &self.store)).map_err(|fault| {
            io::Error::other(explain(Path::new("the leader's snapshot"), fault, "Start again."))
        })?;
        self.shared.watchers.lock().notify_all();
        *applied = Some(index);
        Ok(())
    }

    /// Moves on to `index` without changing the store.
    pub fn skip_to(&self, index: u64) {
        *self.shared.applied.lock() = Some(index);
    }

    /// The state between two entries, and the index of the first of them.
    pub fn capture(&self) -> (Capture, Option<u64>) {
        let lock = &self.shared.applied;
        let applied = work::lock(|time| lock.try_lock_for(time), || lock.lock());
        (self.store.capture(), *applied)
    }

    /// Tells waiters and watchers that these keys may have changed.
    fn announce<'a, K: Iterator<Item = &'a str>>(&self, keys: impl Fn() -> K) {
        if let mut waiters = self.shared.waiters.lock()
            && !waiters.is_empty()
        {
            keys().for_each(|key| waiters.stir(key));
        }
        self.shared.watchers.lock().notify(keys());
    }
}
