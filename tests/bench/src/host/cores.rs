//! Pins the servers and the load to their cores.

use anyhow::{Context, Result};
use nix::{
    sched::{CpuSet, sched_getaffinity, sched_setaffinity},
    unistd::Pid,
};

use crate::options::Options;

const THIS_THREAD: Pid = Pid::from_raw(0);

#[derive(Clone)]
pub struct Cores {
    pub server: Vec<usize>,
    pub load: usize,
}

impl Cores {
    pub fn choose(options: &Options) -> Result<Self> {
        let allowed = sched_getaffinity(THIS_THREAD)?;
        let allowed: Vec<_> =
            (0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true)).collect();
        let mut chosen = options.server_cores.iter().chain(&options.load_core);
        if let Some(core) = chosen.find(|core| !allowed.contains(core)) {
            anyhow::bail!("core {core} is not available; these are: {allowed:?}");
        }
        let server = match options.server_cores.as_slice() {
            [] => vec![allowed[0]],
            cores => cores.to_vec(),
        };
        Ok(Self { server, load: options.load_core.unwrap_or(allowed[allowed.len() - 1]) })
    }

    /// Gives the server the load's core too.
    pub fn shared(&self) -> Self {
        Self { server: [&self.server[..], &[self.load]].concat(), load: self.load }
    }

    pub fn move_to_load(&self) -> Result<()> {
        pin(&[self.load])
    }

    /// A process that `spawn` starts inherits the server's cores, so it sizes its threads by them.
    pub fn as_server<T>(&self, spawn: impl FnOnce() -> Result<T>) -> Result<T> {
        pin(&self.server)?;
        let spawned = spawn();
        self.move_to_load()?;
        spawned
    }
}

fn pin(cores: &[usize]) -> Result<()> {
    let mut set = CpuSet::new();
    for &core in cores {
        set.set(core)?;
    }
    sched_setaffinity(THIS_THREAD, &set).with_context(|| format!("cannot move to cores {cores:?}"))
}
