//! The clocks around a timed part.

use std::{
    ops::Add,
    time::{Duration, Instant},
};

use anyhow::Result;
use nix::sys::{
    resource::{UsageWho, getrusage},
    time::TimeValLike,
};

use crate::host::Server;

pub struct Timing {
    pub wall: Duration,
    /// Includes what the server did in the background after its last reply.
    pub server_cpu: Duration,
    pub load_cpu: Duration,
    pub latencies: Vec<Duration>,
}

impl Timing {
    /// Times `work`, which returns the latencies that it saw.
    pub async fn of(
        server: &Server,
        work: impl Future<Output = Result<Vec<Duration>>>,
    ) -> Result<Self> {
        server.settle().await?;
        let (server_before, load_before) = (server.cpu_time()?, load_cpu_time()?);
        let started = Instant::now();
        let latencies = work.await?;
        let wall = started.elapsed();
        let load_cpu = load_cpu_time()? - load_before;
        server.settle().await?;
        Ok(Self { wall, server_cpu: server.cpu_time()? - server_before, load_cpu, latencies })
    }
}

impl Add for Timing {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            wall: self.wall + other.wall,
            server_cpu: self.server_cpu + other.server_cpu,
            load_cpu: self.load_cpu + other.load_cpu,
            latencies: [self.latencies, other.latencies].concat(),
        }
    }
}

/// Of this process and the children that have ended, such as a command line.
fn load_cpu_time() -> Result<Duration> {
    let mut microseconds = 0;
    for who in [UsageWho::RUSAGE_SELF, UsageWho::RUSAGE_CHILDREN] {
        let usage = getrusage(who)?;
        microseconds += (usage.user_time() + usage.system_time()).num_microseconds();
    }
    Ok(Duration::from_micros(microseconds.try_into()?))
}
