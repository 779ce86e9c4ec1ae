//! `--max-memory`.

use prost::Message;
use tonic::Status;
use zset_proto::{Reason, v1::*};
use zset_test_support::stock::*;

use crate::harness::{MIB, Process, assert_refused, eventually, wire::prefix};

const LIMIT: usize = 64 * MIB;
const MEMBER_BYTES: usize = 1000;

fn start() -> Process {
    Process::start(&format!("--max-memory {LIMIT}"))
}

async fn add_batch(stub: &mut Stub, key: &str, batch: usize) -> Result<(), Status> {
    let ranks = batch * 100..(batch + 1) * 100;
    let entries = ranks.map(|rank| entry(format!("{rank:<MEMBER_BYTES$}"), rank as f64));
    stub.z_add(zadd(key, entries)).await.map(drop)
}

/// Adds about `bytes`, or as much as fits, and gives the number of members.
async fn grow(stub: &mut Stub, key: &str, bytes: usize) -> (i64, Result<(), Status>) {
    let batches = bytes / MEMBER_BYTES / 100;
    for batch in 0..batches {
        if let Err(refusal) = add_batch(stub, key, batch).await {
            return (batch as i64 * 100, Err(refusal));
        }
    }
    (batches as i64 * 100, Ok(()))
}

async fn delete(stub: &Stub, key: &str) {
    assert_eq!(call(stub, DelRequest { keys: strings(&[key]) }).await.count(), 1);
}

#[tokio::test]
async fn at_the_limit_growth_is_refused_while_reads_and_removals_go_on() {
    let server = start();
    let (mut stub, operator) = (server.stub().await, server.wire().await);
    let (members, ending) = grow(&mut stub, "z", 2 * LIMIT).await;
    assert!(assert_refused(ending, Reason::MemoryFull).contains("--max-memory"));
    assert!(members as usize * MEMBER_BYTES > LIMIT / 2);
    let chunks = pipeline(&stub, [zrange("z").into()]).await;
    let read = chunks.into_iter().map(|chunk| take::<ZRangeResponse>(chunk).entries.len() as i64);
    assert_eq!(read.sum::<i64>(), members);
    assert_eq!(call(&stub, ZPopMinRequest { key: "z".into(), count: None }).await.entries.len(), 1);
    assert!(call(&stub, expire("z", 1_000_000)).await.applied());

    let full = operator.info().await;
    assert_eq!(full.max_memory_bytes(), LIMIT as i64);
    delete(&stub, "z").await;
    eventually("the system has the memory back", async || {
        let resident = operator.info().await.resident_memory_bytes();
        resident < full.resident_memory_bytes() - members * MEMBER_BYTES as i64 * 3 / 4
    })
    .await;
    add_batch(&mut stub, "z", 0).await.unwrap();
}

/// Long requests move the workers to other threads, so that the set's pages have many owners.
#[tokio::test]
async fn memory_comes_back_whichever_thread_held_it() {
    const MEMBERS: usize = 100_000;
    const A_REQUEST: usize = 5000;
    let server = Process::start("");
    let (stub, operator) = (server.stub().await, server.wire().await);
    let empty = operator.info().await.resident_memory_bytes();
    for start in (0..MEMBERS).step_by(A_REQUEST) {
        let scattered = |id| entry(format!("{id:<500}"), (id * 7919 % MEMBERS) as f64);
        call(&stub, zadd("z", (start..start + A_REQUEST).map(scattered))).await;
    }
    let grown = operator.info().await.resident_memory_bytes() - empty;
    delete(&stub, "z").await;
    let is_back = async || operator.info().await.resident_memory_bytes() < empty + grown / 4;
    eventually("the system has the memory back", is_back).await;
}

#[tokio::test]
async fn a_store_or_copy_that_would_not_fit_is_refused_whole() {
    let server = start();
    let mut stub = server.stub().await;
    grow(&mut stub, "z", LIMIT / 2).await.1.unwrap();
    let (source, destination) = (|| "z".to_owned(), || "copy".to_owned());
    let union = ZUnionStoreRequest {
        destination: destination(),
        keys: vec![source()],
        ..Default::default()
    };
    let range =
        ZRangeStoreRequest { destination: destination(), source: source(), ..Default::default() };
    let copy = CopyRequest { destination: destination(), source: source(), replace: false };
    for command in [union.into(), range.clone().into(), Command::from(copy)] {
        assert_eq!(refused(&stub, command.clone()).await.reason(), "MEMORY_FULL");
        assert_eq!(refused(&stub, transaction([command])).await.reason(), "MEMORY_FULL");
    }
    assert_eq!(keys(&stub).await, ["z"]);
    assert_eq!(call(&stub, ZRangeStoreRequest { limit: Some(10), ..range }).await.count(), 10);
}

#[tokio::test]
async fn many_small_copies_cannot_pass_the_limit_together() {
    let server = start();
    let mut stub = server.stub().await;
    grow(&mut stub, "0", MIB).await.1.unwrap();
    // Each reads what the one before it makes.
    let chain = (0..200).map(|id| {
        let (source, destination) = (id.to_string(), (id + 1).to_string());
        Command::from(ZRangeStoreRequest { source, destination, ..Default::default() })
    });
    assert_eq!(refused(&stub, transaction(chain.clone())).await.reason(), "MEMORY_FULL");
    pipeline(&stub, chain).await;
    assert!((20..64).contains(&keys(&stub).await.len()));
}

#[tokio::test]
async fn longer_names_cannot_pass_the_limit() {
    let server = Process::start("--max-memory 16MiB");
    let (stub, operator) = (server.stub().await, server.wire().await);
    let ids = 0..32 * MIB / 8000;
    pipeline(&stub, ids.clone().map(|id| sadd(&id.to_string(), ["m"]).into())).await;
    let rename = |id: usize| {
        let (source, destination) = (id.to_string(), format!("{id:<8000}"));
        RenameRequest { source, destination, nx: false }.encode_to_vec()
    };
    for id in ids {
        if let Err(refusal) = operator.ask("Rename", &rename(id)).await {
            assert_refused::<()>(Err(refusal), Reason::MemoryFull);
            return;
        }
    }
    panic!("{:?}", operator.info().await);
}

#[tokio::test]
async fn a_held_view_counts_until_its_reader_goes() {
    let server = start();
    let (mut stub, reader) = (server.stub().await, server.wire().await);
    let (members, _) = grow(&mut stub, "old", LIMIT / 2).await;
    let mut view = reader.begin("ZRange", &zrange("old")).await;
    view.next().await.unwrap();
    delete(&stub, "old").await;
    assert!(reader.info().await.used_memory_bytes() > members * MEMBER_BYTES as i64);
    drop(view);
    let is_freed = async || reader.info().await.used_memory_bytes() < LIMIT as i64 / 4;
    eventually("the view is freed", is_freed).await;
}

#[tokio::test]
async fn half_sent_requests_cannot_keep_the_memory_full() {
    let server = start();
    let (mut stub, wire) = (server.stub().await, server.wire().await);
    let mut held = Vec::new();
    for _ in 0..LIMIT / 100_000 {
        held.push(wire.open("ZAdd").await.unwrap());
        held.last_mut().unwrap().send(prefix(100_000));
    }
    eventually("memory is full", async || add_batch(&mut stub, "z", 0).await.is_err()).await;
    eventually("writes go on", async || add_batch(&mut stub, "z", 0).await.is_ok()).await;
}
