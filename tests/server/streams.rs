use std::time::Duration;

use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, Status, Streaming};
use zset_proto::v1::*;
use zset_test_support::{Config, stock::*};

use crate::{start, start_with};

async fn read_all(mut chunks: Streaming<ZRangeResponse>) -> Result<Vec<ZRangeResponse>, Status> {
    let mut all = Vec::new();
    while let Some(chunk) = chunks.message().await? {
        all.push(chunk);
    }
    Ok(all)
}

fn assert_whole(chunks: Vec<ZRangeResponse>, len: usize) {
    let (last, others) = chunks.split_last().unwrap();
    assert!(others.iter().all(|chunk| chunk.more) && !last.more);
    assert!(chunks.into_iter().flat_map(|chunk| chunk.entries).eq((0..len).map(numbered)));
}

#[tokio::test]
async fn a_million_members_reach_a_stock_client_whole() {
    let (_server, mut stub) = start().await;
    fill(&stub, "z", 1_000_000).await;
    let chunks = stub.z_range(zrange("z")).await.unwrap().into_inner();
    assert_whole(read_all(chunks).await.unwrap(), 1_000_000);

    let mut replies = pipeline(&stub, [zrange("z").into(), PingRequest::default().into()]).await;
    take::<PingResponse>(replies.pop().unwrap());
    assert_whole(replies.into_iter().map(take).collect(), 1_000_000);
}

#[tokio::test]
async fn an_empty_reply_is_one_chunk() {
    let (_server, mut stub) = start().await;
    let chunks = stub.z_range(zrange("none")).await.unwrap().into_inner();
    assert_eq!(read_all(chunks).await.unwrap(), [ZRangeResponse::default()]);
}

#[tokio::test]
async fn a_slow_reader_sees_one_point_in_time_and_holds_up_no_writer() {
    const LEN: usize = 300_000;
    let (server, mut reader) = start().await;
    let writer = connect(&server.address()).await;
    fill(&writer, "z", LEN).await;
    let chunks = reader.z_range(zrange("z")).await.unwrap().into_inner();

    // The reply is far larger than any buffer, and nothing is read until these are answered.
    let flipped = (0..LEN).step_by(3).map(|rank| entry(numbered(rank).member(), -(rank as f64)));
    call(&writer, zadd("z", flipped)).await;
    call(&writer, ZPopMaxRequest { key: "z".into(), count: Some(5000) }).await;
    call(&writer, DelRequest { keys: strings(&["z"]) }).await;

    assert_whole(read_all(chunks).await.unwrap(), LEN);
}

#[tokio::test]
async fn reads_in_a_pipeline_see_exactly_the_commands_before_them() {
    let (_server, stub) = start().await;
    fill(&stub, "z", 10_000).await;
    let union = ZUnionRequest {
        keys: strings(&["z", "z"]),
        weights: vec![1.0, 0.0],
        aggregate: 0,
        ..Default::default()
    };
    let store = ZDiffStoreRequest {
        destination: "copy".into(),
        keys: strings(&["z"]),
        ..Default::default()
    };
    let commands = [
        zadd("z", [numbered(10_000)]).into(),
        union.into(),
        zadd("z", [numbered(10_001)]).into(),
        store.into(),
        DelRequest { keys: strings(&["z"]) }.into(),
        DbSizeRequest {}.into(),
    ];
    let mut replies = pipeline(&stub, commands).await;
    assert_eq!(replies.pop(), Some(DbSizeResponse { count: Some(1) }.into()));
    let chunks = replies.drain(1..replies.len() - 3);
    assert!(chunks.flat_map(|r| take::<ZUnionResponse>(r).entries).eq((0..10_001).map(numbered)));
    assert!(entries(&stub, "copy").await.into_iter().eq((0..10_002).map(numbered)));
}

#[tokio::test]
async fn counts_of_keys_keep_their_place_among_reads_and_writes() {
    let (_server, stub) = start().await;
    let (count, ping) = (|| DbSizeRequest {}.into(), || PingRequest::default().into());
    let add = |key| sadd(key, ["m"]).into();
    let commands = [count(), ping(), count(), add("a"), count(), add("b"), ping(), count()];
    let counts = pipeline(&stub, commands).await.into_iter().filter_map(|reply| match reply.kind {
        Some(reply::Kind::Dbsize(size)) => size.count,
        _ => None,
    });
    assert!(counts.eq([0, 0, 1, 2]));
}

#[tokio::test]
async fn a_stalled_reader_is_cut_off_with_an_error() {
    let stall_timeout = Duration::from_millis(300);
    let (_server, mut stub) = start_with(Config { stall_timeout, ..Config::default() }).await;
    call(&stub, zadd("z", [entry("m".repeat(1000), 0.0)])).await;
    let endless = ZRandMemberRequest { key: "z".into(), count: Some(-1_000_000) };
    let mut chunks = stub.z_rand_member(endless).await.unwrap().into_inner();
    let status = loop {
        tokio::time::sleep(stall_timeout * 3).await;
        let burst = async {
            for _ in 0..200 {
                assert!(chunks.message().await?.expect("ended with OK").more);
            }
            Ok::<_, Status>(())
        };
        if let Err(status) = burst.await {
            break status;
        }
    };
    assert_eq!(Error::from(&status).reason(), "READER_STALLED");
}

#[tokio::test]
async fn shutting_down_ends_open_streams_and_waits_with_unavailable() {
    let (server, mut stub) = start().await;
    let mut waiting = stub.clone();
    let waiter = tokio::spawn(async move {
        waiting.bz_pop_min(BzPopMinRequest { keys: strings(&["none"]), timeout: None }).await
    });
    tokio::task::yield_now().await;
    let (_requests, receiver) = mpsc::channel(1);
    let mut replies = stub.pipeline(ReceiverStream::new(receiver)).await.unwrap().into_inner();

    let (_, ending) = tokio::join!(server.shut_down(), async move {
        let ending = replies.message().await;
        drop((_requests, replies));
        ending
    });
    assert_eq!(ending.unwrap_err().code(), Code::Unavailable);
    assert_eq!(waiter.await.unwrap().unwrap_err().code(), Code::Unavailable);
}
