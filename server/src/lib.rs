//! The zset server. A call flows one way: `rpc` translates and checks it, `log` orders writes,
//! and `store` runs commands on the engine's sets.

mod clock;
mod config;
mod error;
pub mod limits;
mod log;
mod rpc;
mod server;
mod store;
mod work;

pub use clock::{Clock, Millis};
pub use config::{Config, DiskConfig, Fsync};
pub use log::{Device, RealDevice, Space, repair};
pub use server::Server;
pub use zset_engine::ZiplistLimits;
