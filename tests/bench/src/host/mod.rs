//! The machine under the benchmark: its cores, the programs and their processes. Linux only.

mod cores;
pub mod empty;
mod invocation;
mod programs;
mod server;

use anyhow::Result;

pub use self::{cores::Cores, programs::Programs, server::Server};
use crate::{options::Options, rows::Scene};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Product {
    #[strum(to_string = "zset")]
    Zset,
    Redis,
    Valkey,
    /// No contender: see [`empty`].
    Empty,
}

pub struct Host {
    /// zset first, then the peers.
    pub contenders: Vec<Programs>,
    pub cores: Cores,
}

impl Host {
    /// Builds or installs what `scenes` need, then moves this thread to the load's core.
    pub async fn prepare(options: &Options, scenes: &[Scene]) -> Result<Self> {
        let cores = Cores::choose(options)?;
        let needs_cli = scenes.iter().flat_map(|scene| &scene.rows).any(|row| row.needs_cli());
        let mut contenders = vec![Programs::zset(options, needs_cli).await?];
        if !options.no_peers {
            contenders.push(Programs::peer(Product::Redis, &options.redis_server).await?);
            contenders.push(Programs::peer(Product::Valkey, &options.valkey_server).await?);
        }
        cores.move_to_load()?;
        Ok(Self { contenders, cores })
    }
}
