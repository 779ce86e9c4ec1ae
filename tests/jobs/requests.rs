//! Short ways to write the requests of these tests, and to send one by its own RPC.

use prost_types::Timestamp;
use zset_proto::v1::{command::Kind, *};
use zset_test_support::{Millis, stock::*};

pub fn timestamp(millis: Millis) -> Timestamp {
    Timestamp {
        seconds: millis.div_euclid(1000),
        nanos: millis.rem_euclid(1000) as i32 * 1_000_000,
    }
}

pub fn millis_of(moment: Option<Timestamp>) -> Millis {
    moment.map(|at| at.seconds * 1000 + Millis::from(at.nanos / 1_000_000)).unwrap()
}

pub fn schedule(key: &str, jobs: &[&str], delay: Millis) -> ZScheduleRequest {
    let when = Some(z_schedule_request::When::Delay(duration(delay)));
    ZScheduleRequest { key: key.into(), members: strings(jobs), when, ..Default::default() }
}

pub fn claim(key: &str, lease: Millis) -> ZClaimRequest {
    ZClaimRequest { key: key.into(), lease: Some(duration(lease)), ..Default::default() }
}

pub fn ack(key: &str, claims: &[Claim]) -> ZAckRequest {
    ZAckRequest { key: key.into(), claims: claims.to_vec() }
}

/// Runs `commands` only while `claim` holds its job.
pub fn guarded(
    key: &str,
    claim: Claim,
    commands: impl IntoIterator<Item = Command>,
) -> TransactionRequest {
    let guard = Guard { key: key.into(), condition: Some(guard::Condition::Claim(claim)) };
    TransactionRequest { guards: vec![guard], ..transaction(commands) }
}

pub fn rate_limit(key: &str, limit: i64, window: Millis) -> RateLimitRequest {
    let (limit, window) = (Some(limit), Some(duration(window)));
    RateLimitRequest { key: key.into(), limit, window, cost: None }
}

/// Gives what a pipeline would, for a reply of one chunk.
pub async fn own_rpc(stub: &Stub, command: Command) -> Reply {
    macro_rules! first_message {
        (unary, $response:ident) => {
            Ok($response)
        };
        (stream, $response:ident) => {{ $response }.message().await.map(Option::unwrap)};
    }
    macro_rules! dispatch {
        ($(($name:literal, $variant:ident, $method:ident, $request:ident, $response:ident,
            $stream:ident, $shape:ident, $effect:ident))*) => {
            match command.kind.unwrap() {
                $(Kind::$variant(request) => {
                    let response = stub.clone().$method(request).await?.into_inner();
                    first_message!($shape, response).map(Reply::from)
                })*
            }
        };
    }
    let call = Box::pin(async { zset_proto::with_commands!(dispatch) });
    call.await.unwrap_or_else(|status: tonic::Status| Error::from(&status).into())
}
