//! That memory is bounded and comes back, by counting the allocations of server and client.

use std::{sync::Arc, time::Duration};

use peak_alloc::PeakAlloc;
use tokio::sync::Mutex;
use zset_proto::v1::*;
use zset_test_support::{Config, TestClock, TestServer, stock::*};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;
static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());

const MIB: usize = 1 << 20;

async fn falls_below(bytes: usize) {
    for _ in 0..6000 {
        if HEAP.current_usage() < bytes {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("{} bytes are still in use, not under {bytes}", HEAP.current_usage());
}

/// 40 MiB of members.
async fn fill_wide(stub: &Stub) {
    let add = |id: usize| zadd("z", [entry(format!("{id:04096}"), 0.0)]).into();
    pipeline(stub, (0..10_240).map(add)).await;
}

#[tokio::test]
async fn a_slow_reader_costs_buffers_and_no_copy_of_its_range() {
    let _turn = ONE_AT_A_TIME.lock().await;
    let server = TestServer::start();
    let (mut reader, writer) = (connect(&server.address()).await, connect(&server.address()).await);
    fill_wide(&writer).await;
    let loaded = HEAP.current_usage();
    HEAP.reset_peak_usage();

    let mut chunks = reader.z_range(zrange("z")).await.unwrap().into_inner();
    let mut read = 0;
    while let Some(chunk) = chunks.message().await.unwrap() {
        read += chunk.entries.len();
        call(&writer, ZPopMaxRequest { key: "z".into(), count: None }).await;
    }
    assert_eq!(read, 10_240);
    assert!(HEAP.peak_usage() < loaded + 10 * MIB, "{loaded} rose to {}", HEAP.peak_usage());
}

#[tokio::test]
async fn a_stalled_reader_lets_go_of_its_view() {
    let _turn = ONE_AT_A_TIME.lock().await;
    let stall_timeout = Duration::from_secs(2);
    let server = TestServer::start_with(Config { stall_timeout, ..Config::default() });
    let (mut reader, writer) = (connect(&server.address()).await, connect(&server.address()).await);
    let empty = HEAP.current_usage();
    fill_wide(&writer).await;

    let _never_read = reader.z_range(zrange("z")).await.unwrap();
    call(&writer, DelRequest { keys: strings(&["z"]) }).await;
    falls_below(empty + 10 * MIB).await;
}

#[tokio::test]
async fn a_million_keys_that_expire_together_are_freed_untouched() {
    let _turn = ONE_AT_A_TIME.lock().await;
    let clock = Arc::new(TestClock::default());
    let server = TestServer::start_with(Config { clock: clock.clone(), ..Config::default() });
    let stub = connect(&server.address()).await;
    let empty = HEAP.current_usage();
    for start in (0..1_000_000).step_by(10_000) {
        let keys = (start..start + 10_000).map(|id| format!("key:{id}"));
        pipeline(&stub, keys.flat_map(|key| [sadd(&key, ["m"]).into(), expire(&key, 1000).into()]))
            .await;
    }
    assert!(HEAP.current_usage() > empty + 50 * MIB);
    clock.advance(1000);
    falls_below(empty + 4 * MIB).await;
}
