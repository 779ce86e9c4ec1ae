//! Puts requests into `Command` and takes responses out of `Reply`.

use crate::v1::{self, Command, Reply, command, reply};

/// The request of a command that can also run in a pipeline.
pub trait Call: prost::Message + Into<Command> + 'static {
    /// Its response, or one chunk of it.
    type Response: Response;
    /// The name of its RPC.
    const NAME: &'static str;
    /// Whether its own RPC streams the reply.
    const STREAMS: bool;
}

/// A request with its field number, which is the same in `Command` and in `Reply`.
pub trait Numbered {
    const FIELD: u32;
}

/// The response of a [`Call`].
pub trait Response: prost::Message + Default + Into<Reply> + 'static {
    /// Returns `None` if `reply` answers another command or is an error.
    fn from_reply(reply: Reply) -> Option<Self>;
}

macro_rules! by_shape {
    (unary, $unary:expr, $stream:expr) => {
        $unary
    };
    (stream, $unary:expr, $stream:expr) => {
        $stream
    };
}

macro_rules! writes {
    (read) => {
        false
    };
    (write) => {
        true
    };
}

macro_rules! envelopes {
    ($(($name:literal, $variant:ident, $method:ident, $request:ident, $response:ident,
        $stream:ident, $shape:ident, $effect:ident))*) => {
        $(
            impl Call for v1::$request {
                type Response = v1::$response;
                const NAME: &'static str = $name;
                const STREAMS: bool = by_shape!($shape, false, true);
            }

            impl Response for v1::$response {
                fn from_reply(reply: Reply) -> Option<Self> {
                    match reply.kind {
                        Some(reply::Kind::$variant(response)) => Some(response),
                        _ => None,
                    }
                }
            }

            impl From<v1::$request> for Command {
                fn from(request: v1::$request) -> Self {
                    command::Kind::$variant(request).into()
                }
            }

            impl From<v1::$response> for Reply {
                fn from(response: v1::$response) -> Self {
                    Self { kind: Some(reply::Kind::$variant(response)) }
                }
            }
        )*

        impl command::Kind {
            /// The name and field number of every command.
            pub const ALL: &[(&str, u32)] = &[$(($name, v1::$request::FIELD),)*];

            /// The command's field number.
            pub fn field(&self) -> u32 {
                match self {
                    $(Self::$variant(_) => v1::$request::FIELD,)*
                }
            }

            /// Whether the command may change the data.
            #[inline]
            pub fn is_write(&self) -> bool {
                match self {
                    $(Self::$variant(_) => writes!($effect),)*
                }
            }

            /// The name of the command's own RPC.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)*
                }
            }
        }

        impl Reply {
            /// Whether the next `Reply` continues this one.
            pub fn more(&self) -> bool {
                match &self.kind {
                    $(Some(reply::Kind::$variant(_chunk)) => by_shape!($shape, false, _chunk.more),)*
                    Some(reply::Kind::Error(_)) | None => false,
                }
            }
        }
    };
}

with_commands!(envelopes);

impl From<command::Kind> for Command {
    fn from(kind: command::Kind) -> Self {
        Self { kind: Some(kind), idempotency_key: String::new() }
    }
}

impl From<v1::Error> for Reply {
    fn from(error: v1::Error) -> Self {
        Self { kind: Some(reply::Kind::Error(error)) }
    }
}
