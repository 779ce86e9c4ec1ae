//! The zset command line: Redis syntax in, Redis-shaped replies out.
//!
//! ```
//! use zset_cli::{Request, Value};
//! use zset_proto::v1;
//!
//! let parsed = zset_cli::parse(&["zscore", "board", "ada"])?;
//! let Request::Command(command) = parsed.request else { unreachable!() };
//! assert_eq!(command.kind.unwrap().name(), "ZScore");
//!
//! let chunks = [v1::ZScoreResponse { score: Some(2.5) }.into()];
//! assert_eq!(parsed.shape.value(chunks), Value::Text("2.5".into()));
//! # Ok::<(), zset_cli::ParseError>(())
//! ```

mod cluster;
mod commands;
mod options;
mod output;
mod reply;
mod server;
mod session;
mod syntax;
mod transfer;

pub use commands::{Blocking, Parsed, Request, parse, parse_line};
pub use options::Options;
pub use reply::{Shape, Unit, Value, format_score};
pub use session::run;
pub use syntax::{ParseError, split};
