//! Which RPC each request belongs to.

use futures_util::future::Either;
use prost::Message;
use zset_proto::{Response, v1, with_commands};

use super::brief::Brief;

#[derive(Clone, Copy)]
pub enum Effect {
    Read,
    Write,
    /// Changes something, and takes no idempotency key.
    Other,
}

/// The request of an RPC.
pub trait Rpc: Message + Clone + 'static {
    type Response: Message + Default + 'static;
    const PATH: &'static str;
    const EFFECT: Effect;

    /// How long the request asks the server to wait, if it names a time.
    fn wait(&mut self) -> Option<&mut prost_types::Duration> {
        None
    }

    /// The request as a command if it may share a stream, or else as it is.
    fn into_brief(self) -> Either<v1::Command, Self> {
        Either::Right(self)
    }

    /// The response in the reply to such a command.
    fn response(_reply: v1::Reply) -> Option<Self::Response> {
        None
    }
}

macro_rules! effect {
    (read) => {
        Effect::Read
    };
    (write) => {
        Effect::Write
    };
    (other) => {
        Effect::Other
    };
}

macro_rules! rpc {
    ($name:literal, $request:ident, $response:ident, $effect:ident $(, $wait:ident)? $(; $($more:item)+)?) => {
        impl Rpc for v1::$request {
            type Response = v1::$response;
            const PATH: &'static str = concat!("/zset.v1.ZSetService/", $name);
            const EFFECT: Effect = effect!($effect);

            $(fn wait(&mut self) -> Option<&mut prost_types::Duration> {
                self.$wait.as_mut()
            })?

            $($($more)+)?
        }
    };
}

macro_rules! command_rpc {
    ($name:literal, ZClaimRequest, $response:ident, $effect:ident) => {
        command_rpc!($name, ZClaimRequest, $response, $effect, wait);
    };
    ($($row:tt),*) => {
        rpc!($($row),*;
            #[inline]
            fn into_brief(self) -> Either<v1::Command, Self> {
                if self.is_brief() { Either::Left(self.into()) } else { Either::Right(self) }
            }

            #[inline]
            fn response(reply: v1::Reply) -> Option<Self::Response> {
                Response::from_reply(reply)
            }
        );
    };
}

macro_rules! command_rpcs {
    ($(($name:literal, $variant:ident, $method:ident, $request:ident, $response:ident,
        $stream:ident, $shape:ident, $effect:ident))*) => {
        $(command_rpc!($name, $request, $response, $effect);)*
    };
}

with_commands!(command_rpcs);
rpc!("BZPopMin", BzPopMinRequest, BzPopMinResponse, write, timeout);
rpc!("BZPopMax", BzPopMaxRequest, BzPopMaxResponse, write, timeout);
rpc!("BZMPop", BzmPopRequest, BzmPopResponse, write, timeout);
rpc!("BZMove", BzMoveRequest, BzMoveResponse, write, timeout);
rpc!("ZWatch", ZWatchRequest, ZWatchResponse, read);
rpc!("Pipeline", PipelineRequest, PipelineResponse, other);

macro_rules! admin_rpcs {
    ($($name:literal, $request:ident, $response:ident, $effect:ident;)*) => {$(
        impl Rpc for v1::$request {
            type Response = v1::$response;
            const PATH: &'static str = concat!("/zset.v1.AdminService/", $name);
            const EFFECT: Effect = effect!($effect);
        }
    )*};
}

admin_rpcs! {
    "Backup", BackupRequest, BackupResponse, read;
    "Info", InfoRequest, InfoResponse, read;
    "Digest", DigestRequest, DigestResponse, read;
    "AddNode", AddNodeRequest, AddNodeResponse, other;
    "RemoveNode", RemoveNodeRequest, RemoveNodeResponse, other;
    "TransferLeadership", TransferLeadershipRequest, TransferLeadershipResponse, other;
}
