//! The zset server. A call flows one way: `transport` takes its connection, `rpc` translates and
//! checks it, `log` orders writes, and `store` runs commands on the engine's sets. In a `cluster`, the
//! log is replicated.

mod access;
mod capacity;
mod clock;
mod cluster;
mod config;
mod error;
#[cfg(fuzzing)]
pub mod fuzzing;
pub mod limits;
mod loading;
mod log;
mod observe;
mod rpc;
mod server;
mod store;
mod transport;
mod work;

pub use capacity::Allocator;
pub use clock::{Clock, Millis};
pub use config::{
    AccessConfig, CapacityConfig, ClusterConfig, Config, DiskConfig, Fsync, PeerTlsConfig,
    TlsConfig, is_peer_address,
};
pub use log::{Device, RULES_VERSION, RealDevice, RepairOptions, Space, repair};
pub use server::Server;
pub use zset_engine::ZiplistLimits;
