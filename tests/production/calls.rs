//! How many calls may be open, and for how long.

use std::future::poll_fn;

use prost::Message;
use tonic::Code;
use zset_proto::{Reason, v1::*};
use zset_server::limits::*;
use zset_test_support::stock::*;

use crate::harness::{
    MIB, Process, assert_refused, endless, eventually, pipelined, waiting_pop, watch,
    wire::{HEALTH_WATCH, Wire, framed},
};

type Gauge = fn(&InfoResponse) -> i64;

/// Calls that stay open, given a sorted set `z`, with the flag and the gauge for each.
fn lasting_calls() -> [(&'static str, Vec<u8>, &'static str, Gauge); 4] {
    let pipeline = pipelined([endless("z").into()]).encode_to_vec();
    [
        ("ZRandMember", endless("z").encode_to_vec(), "--max-streams", InfoResponse::streams),
        ("Pipeline", pipeline, "--max-streams", InfoResponse::streams),
        ("BZPopMin", waiting_pop("none").encode_to_vec(), "--max-waiters", InfoResponse::waiters),
        ("ZWatch", watch("z").encode_to_vec(), "--max-watchers", InfoResponse::watchers),
    ]
}

#[tokio::test]
async fn open_calls_are_limited_and_end_when_their_caller_goes() {
    let server = Process::start("--max-streams 2 --max-waiters 2 --max-watchers 2");
    let (stub, operator) = (server.stub().await, server.wire().await);
    fill(&stub, "z", 1).await;
    for (method, request, flag, gauge) in lasting_calls() {
        let (wire, mut open) = (server.wire().await, Vec::new());
        for _ in 0..2 {
            open.push(wire.open(method).await.unwrap());
            open.last_mut().unwrap().end_with(framed(&request));
        }
        eventually("both are open", async || gauge(&operator.info().await) == 2).await;
        let message = assert_refused(wire.ask(method, &request).await, Reason::TooManyCalls);
        assert!(message.contains(flag), "{message}");
        wire.ask("ZRange", &zrange("z").encode_to_vec()).await.unwrap();

        open.pop();
        eventually("a cancelled call ends", async || gauge(&operator.info().await) == 1).await;
        drop(wire);
        eventually("a lost call ends", async || gauge(&operator.info().await) == 0).await;
    }
}

#[tokio::test]
async fn at_the_limit_of_connections_idle_ones_make_room() {
    let server = Process::start("--max-connections 2");
    let (busy, idle) = (server.wire().await, server.wire().await);
    let mut waiter = busy.begin("BZPopMin", &waiting_pop("z")).await;
    // Needing no token, this must not hold a place.
    let mut health = idle.begin(HEALTH_WATCH, &()).await;
    health.next().await.unwrap();
    assert_eq!(busy.info().await.connections, Some(2));

    let add = zadd("z", [entry("m", 1.0)]).encode_to_vec();
    let gets_in = async || match Wire::try_connect(&server.address).await {
        Ok(wire) => wire.ask("ZAdd", &add).await.is_ok(),
        Err(_) => false,
    };
    assert!(!gets_in().await);
    eventually("a third gets in", gets_in).await;
    assert_eq!(waiter.reply::<BzPopMinResponse>().await.key(), "z");
    assert!(server.log().contains("too many connections"));
}

#[tokio::test]
async fn a_connection_has_a_limit_of_calls_and_a_lower_one_without_a_token() {
    let server = Process::start("");
    let (wire, mut watches) = (server.wire().await, Vec::new());
    for _ in 0..16 {
        watches.push(wire.begin(HEALTH_WATCH, &()).await);
        watches.last_mut().unwrap().next().await.unwrap();
    }
    assert_refused(wire.ask(HEALTH_WATCH, &[]).await, Reason::TooManyCalls);
    wire.ask("Ping", &[]).await.unwrap();
    assert_eq!(wire.max_calls(), MAX_CALLS_A_CONNECTION as usize);
}

#[tokio::test]
async fn random_picks_have_a_limit() {
    let server = Process::start("");
    let mut stub = server.stub().await;
    call(&stub, sadd("s", ["m"])).await;
    let picks = |count| SRandMemberRequest { key: "s".into(), count: Some(count) };
    let most = -(MAX_RANDOM_PICKS as i64);
    for count in [most, i64::MAX] {
        let mut chunks = stub.s_rand_member(picks(count)).await.unwrap().into_inner();
        assert_eq!(chunks.message().await.unwrap().unwrap().more, count < 0);
    }
    for count in [most - 1, i64::MIN] {
        assert_refused(stub.s_rand_member(picks(count)).await, Reason::LimitExceeded);
    }
}

#[tokio::test]
async fn a_pipeline_that_is_never_read_meets_back_pressure_and_is_cut_off() {
    let server = Process::start("--stall-timeout 1s");
    let (wire, operator) = (server.wire().await, server.wire().await);
    let echo = pipelined([PingRequest { message: Some("x".repeat(8000)) }.into()]);
    let (echo, mut sent) = (framed(&echo.encode_to_vec()), 0);
    let mut exchange = wire.open("Pipeline").await.unwrap();
    // Until it is written to, it stays open however late this looks.
    eventually("it is open", async || operator.info().await.streams() == 1).await;
    let writing = async {
        loop {
            exchange.requests.reserve_capacity(echo.len());
            while exchange.requests.capacity() < echo.len() {
                poll_fn(|context| exchange.requests.poll_capacity(context)).await?.ok()?;
            }
            exchange.send(echo.clone());
            sent += echo.len();
            if sent > 8 * MIB {
                return Some(());
            }
        }
    };
    let cut_off = eventually("it is cut off", async || operator.info().await.streams() == 0);
    tokio::select! {
        Some(()) = writing => panic!("the server reads on"),
        () = cut_off => {}
    }
    assert_refused(exchange.outcome().await, Reason::ReaderStalled);
}

#[tokio::test]
async fn a_deadline_ends_long_work_as_deadline_exceeded() {
    let server = Process::start("");
    let members = (0..200).map(|id| format!("{id}{}", "a".repeat(20_000)));
    call(&server.stub().await, sadd("s", members)).await;
    let pattern = Some(format!("*{}b", "a".repeat(MAX_PATTERN_BYTES - 2)));
    let scan = SScanRequest { key: "s".into(), pattern }.encode_to_vec();
    let wire = server.wire().await.with("grpc-timeout", "5m");
    assert_eq!(wire.ask("SScan", &scan).await.unwrap_err().code(), Code::DeadlineExceeded);
    let operator = server.wire().await;
    eventually("the scan stops", async || operator.info().await.streams() == 0).await;

    for timeout in ["99999999H", "1x", "m", "-1S"] {
        server.wire().await.with("grpc-timeout", timeout).ask("Ping", &[]).await.unwrap();
    }
}
