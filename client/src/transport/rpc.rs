//! Which RPC each request belongs to.

use prost::Message;
use zset_proto::{v1, with_commands};

/// The request of an RPC.
pub trait Rpc: Message + 'static {
    type Response: Message + Default + 'static;
    const PATH: &'static str;

    /// How long the request asks the server to wait, if it names a time.
    fn wait(&self) -> Option<prost_types::Duration> {
        None
    }
}

macro_rules! rpc {
    ($name:literal, $request:ident, $response:ident $(, $wait:ident)?) => {
        impl Rpc for v1::$request {
            type Response = v1::$response;
            const PATH: &'static str = concat!("/zset.v1.ZSetService/", $name);

            $(fn wait(&self) -> Option<prost_types::Duration> {
                self.$wait
            })?
        }
    };
}

macro_rules! command_rpc {
    ($name:literal, ZClaimRequest, $response:ident) => {
        rpc!($name, ZClaimRequest, $response, wait);
    };
    ($($row:tt)*) => {
        rpc!($($row)*);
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
