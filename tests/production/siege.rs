//! Everything at once, against a server with default flags and 1 GiB.
//!
//! ```sh
//! ZSET_TEST_SERVER='systemd-run --user --scope -p MemoryMax=1G /path/to/release/zset-server' \
//!   cargo test --test production -- --ignored --nocapture siege
//! ```

use std::{
    process::Command,
    time::{Duration, Instant},
};

use prost::Message;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{io::AsyncWriteExt, net::TcpStream, sync::watch, task::JoinSet, time::sleep};
use zset_proto::{MAX_REQUEST_BYTES, Reason, v1::*};
use zset_server::limits::MAX_PATTERN_BYTES;
use zset_test_support::stock::*;

use crate::harness::{
    MIB, Process, assert_refused,
    wire::{Wire, framed, prefix},
};

const IDLE_CONNECTIONS: usize = 10_000;
const STALLED_READERS: usize = 1000;
const BOARD_MEMBERS: usize = 200_000;
/// HTTP/2's preface, and empty settings.
const GREETING: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";

/// Says when it is first refused, and goes on.
async fn write_for_ever(mut stub: Stub, is_full: watch::Sender<bool>) {
    for batch in 0_usize.. {
        let members = (0..500).map(|id| format!("{batch}:{id:<200}"));
        if let Err(refusal) = stub.s_add(sadd(&format!("heap:{}", batch % 64), members)).await {
            assert_refused::<()>(Err(refusal), Reason::MemoryFull);
            is_full.send_replace(true);
            sleep(Duration::from_millis(2)).await;
        }
    }
}

/// Removals touch every block of the set, and get through when additions do not.
async fn rewrite_for_ever(mut stub: Stub) {
    for round in 0_usize.. {
        let some = (round % 64..BOARD_MEMBERS).step_by(64).map(numbered);
        let members = some.clone().flat_map(|entry| entry.member).collect();
        if round % 16 == 0 {
            _ = stub.z_rem(ZRemRequest { key: "board".into(), members }).await;
        }
        let moved = some.map(|it| entry(it.member(), it.score() + (round % 7) as f64));
        _ = stub.z_add(zadd("board", moved)).await;
        sleep(Duration::from_millis(20)).await;
    }
}

/// Reads and removes every 10 ms, and reports its worst wait.
async fn behave(mut stub: Stub, worst: watch::Sender<Duration>) {
    loop {
        let started = Instant::now();
        assert_eq!(
            stub.z_card(ZCardRequest { key: "own".into() }).await.unwrap().get_ref().count(),
            10
        );
        stub.z_rem(ZRemRequest { key: "own".into(), members: strings(&["none"]) }).await.unwrap();
        worst.send_modify(|worst| *worst = started.elapsed().max(*worst));
        sleep(Duration::from_millis(10)).await;
    }
}

/// The greeting, the largest windows there are, and a ZRange, for a socket that is never read.
fn unread_range() -> Vec<u8> {
    let frame = |kind: u8, flags: u8, stream: u32, payload: &[u8]| {
        let len = (payload.len() as u32).to_be_bytes();
        [&len[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
    };
    let path = b"/zset.v1.ZSetService/ZRange";
    let headers = [&b"\x83\x86\x04"[..], &[path.len() as u8], path].concat();
    let frames = [
        GREETING.to_vec(),
        frame(4, 0, 0, b"\0\x04\x7f\xff\xff\xff"),
        frame(8, 0, 0, b"\x7f\x00\x00\x00"),
        frame(1, 4, 1, &headers),
        frame(0, 1, 1, &framed(&zrange("board").encode_to_vec())),
    ];
    frames.concat()
}

async fn open_sockets(address: &str, count: usize, opening: &[u8]) -> Vec<TcpStream> {
    let mut sockets = Vec::new();
    for _ in 0..count {
        let mut socket = TcpStream::connect(address).await.unwrap();
        socket.write_all(opening).await.unwrap();
        sockets.push(socket);
    }
    sockets
}

async fn misbehave(address: String) {
    let wire = Wire::connect(&address).await;
    let picks = ZRandMemberRequest { key: "board".into(), count: Some(i64::MIN) };
    assert_refused(wire.ask("ZRandMember", &picks.encode_to_vec()).await, Reason::LimitExceeded);
    let mut oversized = wire.open("ZAdd").await.unwrap();
    oversized.end_with(framed(&vec![0; MAX_REQUEST_BYTES + 1]));
    assert_refused(oversized.outcome().await, Reason::LimitExceeded);

    let pattern = Some(format!("*{}b", "a".repeat(MAX_PATTERN_BYTES - 2)));
    let _scan = wire.begin("SScan", &SScanRequest { key: "long".into(), pattern }).await;
    let mut swelling = wire.open("SRem").await.unwrap();
    swelling.end_with(framed(&b"\x12\x01m".repeat(1_999_999)));
    let mut unfinished = wire.open("ZAdd").await.unwrap();
    unfinished.send([prefix(MAX_REQUEST_BYTES), vec![0; MAX_REQUEST_BYTES - 1]].concat());
    sleep(Duration::from_secs(10)).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs an optimised server under a memory cap, and takes a minute"]
async fn a_normal_client_is_answered_throughout() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let launch = std::env::var("ZSET_TEST_SERVER").expect("the command that starts the server");
    let server = Process::spawn(Command::new("sh").args(["-c", &format!("exec {launch}")]), &[]);
    let server = server.unwrap();
    let stub = server.stub().await;
    fill(&stub, "own", 10).await;
    fill(&stub, "board", BOARD_MEMBERS).await;
    call(&stub, sadd("long", (0..8).map(|id| format!("{id}{}", "a".repeat(MIB - 1))))).await;

    let (mut tasks, (is_full, mut filled)) = (JoinSet::new(), watch::channel(false));
    let worst = watch::Sender::new(Duration::ZERO);
    let report = async |stage: &str| {
        let started = Instant::now();
        let info = server.wire().await.info().await;
        assert!(info.max_memory_bytes() < 1 << 30, "the server does not see a cap of 1 GiB");
        let (used, resident) = (info.used_memory_bytes() >> 20, info.resident_memory_bytes() >> 20);
        println!(
            "{stage}: {used} MiB used, {resident} resident, {} connections, {} streams; worst wait \
             {:.0?}, a newcomer's {:.0?}",
            info.connections(),
            info.streams(),
            worst.send_replace(Duration::ZERO),
            started.elapsed(),
        );
    };
    let misbehave_together =
        || JoinSet::from_iter((0..32).map(|_| misbehave(server.address.clone()))).join_all();
    tasks.spawn(behave(stub, worst.clone()));
    // With room to spare, more of them are let in.
    misbehave_together().await;
    report("bad requests alone").await;
    tasks.spawn(rewrite_for_ever(server.stub().await));
    tasks.spawn(write_for_ever(server.stub().await, is_full));
    // The data takes all it may first, so that the rest has only the margin.
    filled.wait_for(|is_full| *is_full).await.unwrap();
    report("full").await;

    let _idle = open_sockets(&server.address, IDLE_CONNECTIONS, GREETING).await;
    report("idle connections").await;
    let mut stalled = Vec::new();
    for _ in 0..10 {
        stalled.push(open_sockets(&server.address, STALLED_READERS / 10, &unread_range()).await);
        sleep(Duration::from_millis(200)).await;
    }
    report("stalled readers").await;
    misbehave_together().await;
    report("bad requests").await;
    sleep(Duration::from_secs(10)).await;
    report("afterwards").await;

    assert!(tasks.try_join_next().is_none(), "a client failed");
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.child.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let peak = peak.trim_end_matches("kB").trim().parse::<usize>().unwrap() >> 10;
    println!("peak resident memory: {peak} MiB");
    assert!(peak < 1024);
}
