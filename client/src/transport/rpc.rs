//! Which RPC each request belongs to.

use futures_util::future::Either;
use prost::Message;
use zset_proto::{Response, v1, with_commands};

use super::brief::Brief;

/// The request of an RPC.
pub trait Rpc: Message + Sized + 'static {
    type Response: Message + Default + 'static;
    const PATH: &'static str;

    /// How long the request asks the server to wait, if it names a time.
    fn wait(&self) -> Option<prost_types::Duration> {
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

macro_rules! rpc {
    ($name:literal, $request:ident, $response:ident $(, $wait:ident)? $(; $($more:item)+)?) => {
        impl Rpc for v1::$request {
            type Response = v1::$response;
            const PATH: &'static str = concat!("/zset.v1.ZSetService/", $name);

            $(fn wait(&self) -> Option<prost_types::Duration> {
                self.$wait
            })?

            $($($more)+)?
        }
    };
}

macro_rules! command_rpc {
    ($name:literal, ZClaimRequest, $response:ident) => {
        command_rpc!($name, ZClaimRequest, $response, wait);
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
        $($rest:tt)*))*) => {
        $(command_rpc!($name, $request, $response);)*
    };
}

with_commands!(command_rpcs);
rpc!("BZPopMin", BzPopMinRequest, BzPopMinResponse, timeout);
rpc!("BZPopMax", BzPopMaxRequest, BzPopMaxResponse, timeout);
rpc!("BZMPop", BzmPopRequest, BzmPopResponse, timeout);
rpc!("BZMove", BzMoveRequest, BzMoveResponse, timeout);
rpc!("ZWatch", ZWatchRequest, ZWatchResponse);
rpc!("Pipeline", PipelineRequest, PipelineResponse);

impl Rpc for v1::BackupRequest {
    type Response = v1::BackupResponse;
    const PATH: &'static str = "/zset.v1.AdminService/Backup";
}

impl Rpc for v1::InfoRequest {
    type Response = v1::InfoResponse;
    const PATH: &'static str = "/zset.v1.AdminService/Info";
}
