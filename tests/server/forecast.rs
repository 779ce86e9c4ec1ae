//! That room is judged by what the commands before will have made of the keys.

use zset_proto::v1::*;
use zset_test_support::{CapacityConfig, Config, TestServer, stock::*};

use crate::start_with;

/// "big" takes about 3 MiB of the 32.
async fn start() -> (TestServer, Stub) {
    let capacity = CapacityConfig { max_memory_bytes: Some(32 << 20), ..CapacityConfig::DEFAULT };
    let (server, stub) = start_with(Config { capacity, ..Config::default() }).await;
    fill(&stub, "big", 100_000).await;
    (server, stub)
}

fn rename() -> Command {
    RenameRequest { source: "big".into(), destination: "moved".into(), nx: false }.into()
}

fn union(destination: &str, key: &str, times: usize) -> ZUnionStoreRequest {
    ZUnionStoreRequest {
        destination: destination.into(),
        keys: vec![key.into(); times],
        ..Default::default()
    }
}

#[tokio::test]
async fn a_store_is_judged_after_the_rename_before_it() {
    let (_server, stub) = start().await;
    let replies = pipeline(&stub, [rename(), union("out", "moved", 50).into()]).await;
    assert!(matches!(&replies[1].kind, Some(reply::Kind::Error(e)) if e.reason() == "MEMORY_FULL"));
    assert_eq!(refused(&stub, union("out", "moved", 99_999)).await.reason(), "LIMIT_EXCEEDED");
    assert_eq!(call(&stub, union("out", "moved", 2)).await.count(), 100_000);
}

#[tokio::test]
async fn copies_of_a_key_that_a_transaction_renames_count_in_full() {
    let (_server, stub) = start().await;
    let copy = |id: usize| {
        CopyRequest { source: "moved".into(), destination: id.to_string(), replace: false }.into()
    };
    let copies = |count| transaction([rename()].into_iter().chain((0..count).map(copy)));
    assert_eq!(refused(&stub, copies(100)).await.reason(), "MEMORY_FULL");
    assert!(call(&stub, copies(3)).await.committed());
}

#[tokio::test]
async fn small_results_and_counts_are_not_charged_for_their_inputs() {
    let (_server, stub) = start().await;
    let top = |id: usize| {
        ZUnionStoreRequest { limit: Some(10), ..union(&id.to_string(), "big", 1) }.into()
    };
    assert!(call(&stub, transaction((0..12).map(top))).await.committed());
    let count = ZInterCardRequest { keys: vec!["big".into(); 20], limit: Some(1) };
    assert_eq!(call(&stub, count).await.count(), 1);
}

#[tokio::test]
async fn a_union_needs_its_room_inside_a_transaction_too() {
    let (_server, stub) = start().await;
    let read = ZUnionRequest { keys: vec!["big".into(); 10], limit: Some(1), ..Default::default() };
    assert_eq!(refused(&stub, read.clone()).await.reason(), "MEMORY_FULL");
    assert_eq!(refused(&stub, transaction([read.into()])).await.reason(), "MEMORY_FULL");
}

#[tokio::test]
async fn long_members_count_as_more_work() {
    let (_server, stub) = start().await;
    call(&stub, sadd("long", ["x".repeat(1 << 20)])).await;
    let count = SUnionCardRequest { keys: vec!["long".into(); 50_000], limit: None };
    assert_eq!(refused(&stub, transaction([count.into()])).await.reason(), "LIMIT_EXCEEDED");
}
