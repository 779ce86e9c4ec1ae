//! The memory limit, which has two steps. At the limit the data stops growing. A quarter above it,
//! the server also sheds what callers make it hold: large requests, long replies, connections.
//! That margin shrinks while the allocator keeps much more of the system's memory than is in use.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

use anyhow::Context;
use bytesize::ByteSize;
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};
use zset_proto::Reason;

use super::allocator::allocated_bytes;
use crate::error::{Error, Result};

/// Leaves room for the second step, the allocator's slack and the kernel's socket buffers.
const DEFAULT_PERCENT: u64 = 55;
/// No trim is sure to be complete: it reaches only some threads, and gives way to a purge under way.
const RETRIM_INTERVAL: Duration = Duration::from_secs(5);
const WORTH_TRIMMING_BYTES: usize = 4 << 20;
const SLACK_INTERVAL: Duration = Duration::from_millis(100);
/// What the process may hold of the system: this much of the limit, and its code and stacks.
const RESIDENT_PERCENT: usize = 130;
const PROGRAM_BYTES: usize = 32 << 20;

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Pressure {
    None,
    Full,
    Overloaded,
}

pub(crate) struct Memory {
    pub max_bytes: usize,
    /// Promised to long work that has not allocated it all yet.
    reserved: AtomicUsize,
    /// Resident but not in use, as last measured.
    slack: AtomicUsize,
}

impl Memory {
    pub fn new(max_bytes: Option<usize>) -> anyhow::Result<Self> {
        let max_bytes = match max_bytes {
            Some(given) => given,
            None => (system_bytes()? / 100 * DEFAULT_PERCENT) as usize,
        };
        Ok(Self { max_bytes, reserved: AtomicUsize::new(0), slack: AtomicUsize::new(0) })
    }

    #[inline]
    pub fn used_bytes(&self) -> usize {
        allocated_bytes() + self.reserved.load(Relaxed)
    }

    #[inline]
    pub fn pressure(&self) -> Pressure {
        match self.used_bytes() {
            used if used > self.overload_bytes() => Pressure::Overloaded,
            used if used > self.max_bytes => Pressure::Full,
            _ => Pressure::None,
        }
    }

    /// Fails unless `bytes` more can be held for a while.
    pub fn check_transient(&self, bytes: usize, what: &str) -> Result<()> {
        if self.used_bytes().saturating_add(bytes) > self.overload_bytes() {
            let message =
                format_args!("the server has no memory to spare for {what}; try again later");
            return Err(Error::new(Reason::MemoryFull, message));
        }
        Ok(())
    }

    /// Counts `bytes` as used until the guard is dropped.
    pub fn reserve(&self, bytes: usize, what: &str) -> Result<impl Sized + use<'_>> {
        self.check_transient(bytes, what)?;
        self.reserved.fetch_add(bytes, Relaxed);
        Ok(scopeguard::guard((), move |()| _ = self.reserved.fetch_sub(bytes, Relaxed)))
    }

    /// Keeps the slack known and small. A burst of calls can leave hundreds of megabytes of it
    /// within a second, an idle allocator gives none back, and the system kills for what is resident.
    pub async fn keep_slack_down(&self) {
        let measure = || (resident_bytes().unwrap_or(0) as usize).saturating_sub(allocated_bytes());
        let (mut least, mut trimmed) = (usize::MAX, Instant::now());
        loop {
            tokio::time::sleep(SLACK_INTERVAL).await;
            let used = allocated_bytes();
            if used == 0 {
                // The program has another allocator.
                continue;
            }
            let slack = measure();
            self.slack.store(slack, Relaxed);
            least = slack.min(least);
            if slack - least > WORTH_TRIMMING_BYTES.max(used / 32)
                || trimmed.elapsed() > RETRIM_INTERVAL
            {
                trim().await;
                (least, trimmed) = (measure(), Instant::now());
                self.slack.store(least, Relaxed);
            }
        }
    }

    pub fn full_error(&self) -> Error {
        let limit = ByteSize(self.max_bytes as u64);
        let message = format_args!(
            "this would pass the memory limit of {limit}; delete data, or raise --max-memory"
        );
        Error::new(Reason::MemoryFull, message)
    }

    fn overload_bytes(&self) -> usize {
        let resident = (self.max_bytes / 100).saturating_mul(RESIDENT_PERCENT);
        let room = resident.saturating_add(PROGRAM_BYTES).saturating_sub(self.slack.load(Relaxed));
        // Some margin always stays, or slack that cannot be trimmed would refuse reads for good.
        let above_limit_by = |part| self.max_bytes.saturating_add(self.max_bytes / part);
        room.clamp(above_limit_by(16), above_limit_by(4))
    }
}

/// Hands freed memory back to the system.
async fn trim() {
    // Each thread trims its own pages. The short sleep makes these spread over the workers.
    let trims = (0..tokio::runtime::Handle::current().metrics().num_workers() * 2).map(|_| {
        tokio::spawn(async {
            mimalloc::collect(false);
            std::thread::sleep(Duration::from_micros(200));
        })
    });
    futures_util::future::join_all(trims).await;
    _ = tokio::task::spawn_blocking(|| mimalloc::collect(true)).await;
}

pub(crate) fn resident_bytes() -> Option<u64> {
    this_process(&mut System::new().ok()?).map(Process::memory)
}

/// The container's limit, or else the machine's memory.
fn system_bytes() -> anyhow::Result<u64> {
    let mut system =
        System::new().context("cannot tell how much memory there is; give --max-memory")?;
    system.refresh_memory();
    let machine = system.total_memory();
    Ok(this_process(&mut system)
        .and_then(Process::cgroup_limits)
        .map_or(machine, |limits| limits.total_memory))
}

fn this_process(system: &mut System) -> Option<&Process> {
    let (id, memory) =
        (sysinfo::get_current_pid().ok()?, ProcessRefreshKind::nothing().with_memory());
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[id]),
        false,
        memory.without_tasks(),
    );
    system.process(id)
}
