use std::time::Duration;

use tonic::{Streaming, transport::Endpoint};
use zset_proto::v1::*;
use zset_test_support::stock::*;

use crate::{requests::*, start};

type Watch = Streaming<ZWatchResponse>;

fn top(limit: i64) -> ZWatchRequest {
    let (key, limit, interval) = ("board".into(), Some(limit), Some(duration(1)));
    ZWatchRequest { key, rev: true, limit, interval, ..Default::default() }
}

async fn watch(stub: &Stub, request: ZWatchRequest) -> Watch {
    stub.clone().z_watch(request).await.unwrap().into_inner()
}

async fn next(watch: &mut Watch) -> Vec<Entry> {
    watch.message().await.unwrap().unwrap().entries
}

async fn failure(watch: &mut Watch) -> String {
    Error::from(&watch.message().await.unwrap_err()).reason().into()
}

#[tokio::test]
async fn the_range_comes_now_and_after_whatever_changes_it() {
    let (_server, stub, _clock) = start().await;
    fill(&stub, "other", 3).await;
    let mut watch = watch(&stub, top(2)).await;
    assert_eq!(next(&mut watch).await, []);

    let (board, other) = (|| "board".to_owned(), || "other".to_owned());
    let by = Some(z_move_request::By::Side(Side::Max.into()));
    let changes: [(Command, &[usize]); 7] = [
        (zadd("board", [numbered(0)]).into(), &[0]),
        (ZMoveRequest { source: other(), destination: board(), by, count: None }.into(), &[2, 0]),
        (ZPopMaxRequest { key: board(), count: None }.into(), &[0]),
        (DelRequest { keys: vec![board()] }.into(), &[]),
        (CopyRequest { source: other(), destination: board(), replace: false }.into(), &[1, 0]),
        (transaction([8, 9].map(|rank| zadd("board", [numbered(rank)]).into())).into(), &[9, 8]),
        (RenameRequest { source: board(), destination: other(), nx: false }.into(), &[]),
    ];
    for (change, ranks) in changes {
        pipeline(&stub, [change]).await;
        assert_eq!(next(&mut watch).await, Vec::from_iter(ranks.iter().copied().map(numbered)));
    }
}

#[tokio::test]
async fn expiry_is_a_change_though_nobody_touches_the_key() {
    let (_server, stub, clock) = start().await;
    call(&stub, ZAddRequest { key_ttl: Some(duration(20)), ..zadd("board", [numbered(0)]) }).await;
    call(&stub, ZAddRequest { member_ttl: Some(duration(10)), ..zadd("board", [numbered(1)]) })
        .await;
    let mut watch = watch(&stub, top(5)).await;
    for expected in [&[numbered(1), numbered(0)][..], &[numbered(0)], &[]] {
        assert_eq!(next(&mut watch).await, expected);
        clock.advance(10);
    }
}

#[tokio::test]
async fn writes_that_leave_the_range_as_it_is_send_nothing() {
    let (_server, stub, _clock) = start().await;
    call(&stub, zadd("board", [numbered(5), numbered(6)])).await;
    let mut watch = watch(&stub, top(2)).await;
    next(&mut watch).await;
    let irrelevant: [Command; 5] = [
        zadd("board", [numbered(1)]).into(),
        zadd("board", [numbered(6)]).into(),
        zadd("other", [numbered(9)]).into(),
        expire("board", 1000).into(),
        transaction([zadd("board", [numbered(9)]).into(), sadd("board", ["m"]).into()]).into(),
    ];
    for write in irrelevant {
        pipeline(&stub, [write]).await;
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    call(&stub, zadd("board", [numbered(7)])).await;
    assert_eq!(next(&mut watch).await, [7, 6].map(numbered));
}

#[tokio::test]
async fn a_rank_that_moves_is_a_change_and_so_is_a_waiters_claim() {
    let (_server, stub, _clock) = start().await;
    call(&stub, zadd("board", [entry("a", 5.0), entry("b", 5.0)])).await;
    let range = ScoreRange { min: Some(5.0), max: Some(5.0), ..Default::default() };
    let by = Some(z_watch_request::By::ByScore(range));
    let mut watch = watch(&stub, ZWatchRequest { by, tie_aware: true, ..top(5) }).await;
    let mut ranks = async || Vec::from_iter(next(&mut watch).await.iter().map(Entry::rank));
    assert_eq!(ranks().await, [0, 0]);
    call(&stub, zadd("board", [entry("c", 6.0)])).await;
    assert_eq!(ranks().await, [1, 1]);
    stub.clone().z_claim(claim("board", 10)).await.unwrap();
    assert_eq!(ranks().await, [2]);
}

#[tokio::test]
async fn a_reader_that_stops_holds_up_no_writer_and_then_skips_to_the_latest_state() {
    const WRITES: usize = 300;
    let (server, stub, _clock) = start().await;
    fill(&stub, "board", 2000).await;
    let endpoint = Endpoint::from_shared(format!("http://{}", server.address())).unwrap();
    // Room for about one state, so that the transport cannot hide a backlog.
    let reader = endpoint.initial_stream_window_size(64 << 10).connect().await.unwrap();
    let mut watch = watch(&Stub::new(reader), top(2000)).await;

    let leader = |write| numbered(2000 + write);
    for write in 1..=WRITES {
        call(&stub, zadd("board", [leader(write)])).await;
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    let mut states = 1;
    while next(&mut watch).await[0] != leader(WRITES) {
        states += 1;
    }
    assert!(states < 20, "{states} states had piled up");
}

#[tokio::test]
async fn a_set_a_range_too_large_and_a_shutdown_end_the_stream_with_their_reason() {
    let (server, mut stub, _clock) = start().await;
    let mut retyped = watch(&stub, top(9)).await;
    next(&mut retyped).await;
    call(&stub, sadd("board", ["m"])).await;
    assert_eq!(failure(&mut retyped).await, "WRONG_TYPE");
    assert_eq!(Error::from(&stub.z_watch(top(9)).await.unwrap_err()).reason(), "WRONG_TYPE");

    call(&stub, DelRequest { keys: strings(&["board"]) }).await;
    let (mut growing, mut idle) = (watch(&stub, top(9)).await, watch(&stub, top(0)).await);
    assert_eq!((next(&mut growing).await, next(&mut idle).await), (vec![], vec![]));
    call(&stub, zadd("board", ["a", "b", "c", "d"].map(|it| entry(it.repeat(1 << 20), 1.0)))).await;
    assert_eq!(failure(&mut growing).await, "REPLY_TOO_LARGE");

    server.shut_down().await;
    assert_eq!(failure(&mut idle).await, "SHUTTING_DOWN");
}
