//! Which RPC each request belongs to.

use prost::Message;
use zset_proto::{v1, with_commands};

/// The request of an RPC.
pub trait Rpc: Message + 'static {
    type Response: Message + Default + 'static;
    const PATH: &'static str;
}

macro_rules! rpc {
    ($name:literal, $request:ident, $response:ident) => {
        impl Rpc for v1::$request {
            type Response = v1::$response;
            const PATH: &'static str = concat!("/zset.v1.ZSetService/", $name);
        }
    };
}

macro_rules! command_rpcs {
    ($(($name:literal, $variant:ident, $method:ident, $request:ident, $response:ident,
        $($rest:tt)*))*) => {
        $(rpc!($name, $request, $response);)*
    };
}

with_commands!(command_rpcs);
rpc!("BZPopMin", BzPopMinRequest, BzPopMinResponse);
rpc!("BZPopMax", BzPopMaxRequest, BzPopMaxResponse);
rpc!("BZMPop", BzmPopRequest, BzmPopResponse);
rpc!("BZMove", BzMoveRequest, BzMoveResponse);
rpc!("ZWatch", ZWatchRequest, ZWatchResponse);
rpc!("Pipeline", PipelineRequest, PipelineResponse);

impl Rpc for v1::BackupRequest {
    type Response = v1::BackupResponse;
    const PATH: &'static str = "/zset.v1.AdminService/Backup";
}
