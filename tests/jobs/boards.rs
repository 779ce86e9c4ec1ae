//! Leaderboards and feeds, at sizes that the model is too slow for.

use std::collections::BTreeSet;

use zset_proto::v1::{z_add_request::Cap, *};
use zset_test_support::stock::*;

use crate::start;

/// Runs of ties longer than a block.
fn tied(number: usize) -> Entry {
    Entry { score: Some((number / 700) as f64), ..numbered(number) }
}

async fn read(stub: &Stub, request: ZRangeRequest) -> Vec<Entry> {
    let chunks = pipeline(stub, [request.into()]).await.into_iter();
    chunks.flat_map(|chunk| take::<ZRangeResponse>(chunk).entries).collect()
}

#[tokio::test]
async fn shared_ranks_hold_across_blocks_and_chunks() {
    let (_server, stub, _clock) = start().await;
    call(&stub, zadd("board", (0..14_000).map(tied))).await;
    for rev in [false, true] {
        let range = ZRangeRequest { rev, offset: 350, tie_aware: true, ..zrange("board") };
        let expected = (350..14_000).map(|position| Entry {
            rank: Some(position as i64 / 700 * 700),
            ..tied(if rev { 13_999 - position } else { position })
        });
        assert!(read(&stub, range).await.into_iter().eq(expected), "rev: {rev}");
    }
}

#[tokio::test]
async fn a_cap_whose_evictions_cannot_be_reported_changes_nothing() {
    let (_server, stub, _clock) = start().await;
    // A ziplist that the write itself overfills, and a large set.
    let large = ["a", "b", "c", "d", "e"].map(|letter| entry(letter.repeat(1 << 20), -1.0));
    fill(&stub, "small", 3).await;
    fill(&stub, "large", 200_000).await;
    for (key, entries) in [("missing", &large[..]), ("small", &large), ("large", &[numbered(1)])] {
        let state = async || {
            let members = vec![numbered(1).member().into(), entries[0].member().into()];
            let reads = [
                ZSumRequest { key: key.into(), ..Default::default() }.into(),
                TtlRequest { key: key.into() }.into(),
                MemberTtlRequest { key: key.into(), members }.into(),
                ObjectEncodingRequest { key: key.into() }.into(),
            ];
            pipeline(&stub, reads).await
        };
        let before = state().await;
        let write = ZAddRequest {
            cap: Some(Cap::KeepHighest(1)),
            key_ttl: Some(duration(5)),
            member_ttl: Some(duration(5)),
            ..zadd(key, entries.iter().cloned().chain([numbered(300_000)]))
        };
        assert_eq!(refused(&stub, write).await.reason(), "REPLY_TOO_LARGE", "{key}");
        assert_eq!(state().await, before, "{key}");
    }
}

#[tokio::test]
async fn the_top_of_a_large_union_is_the_start_of_the_whole() {
    let (_server, stub, _clock) = start().await;
    let days = strings(&["monday", "tuesday", "wednesday"]);
    for (day, first) in days.iter().zip([0, 3000, 9000]) {
        call(&stub, zadd(day, (first..first + 12_000).map(tied))).await;
    }
    let whole = ZUnionStoreRequest { destination: "week".into(), keys: days, ..Default::default() };
    call(&stub, whole.clone()).await;
    for rev in [false, true] {
        let (destination, limit) = ("top".into(), Some(100));
        call(&stub, ZUnionStoreRequest { destination, rev, limit, ..whole.clone() }).await;
        assert_eq!(
            read(&stub, ZRangeRequest { rev, ..zrange("top") }).await,
            read(&stub, ZRangeRequest { rev, limit, ..zrange("week") }).await
        );
    }
}

#[tokio::test]
async fn paging_skips_and_repeats_nothing_while_others_come_and_go() {
    const POSTS: usize = 6000;
    let (server, stub, _clock) = start().await;
    let writer = connect(&server.address()).await;
    let remove =
        |post: &Entry| ZRemRequest { key: "feed".into(), members: strings(&[post.member()]) };
    // The even posts stay. The odd ones, tied with them, come and go.
    let lasting: Vec<_> = (0..POSTS).step_by(2).map(tied).collect();
    let churn = async {
        let mut rng = fastrand::Rng::with_seed(1);
        loop {
            let mut post = || tied(rng.usize(..POSTS) | 1);
            let pairs = (0..20).map(|_| [zadd("feed", [post()]).into(), remove(&post()).into()]);
            pipeline(&writer, pairs.flatten()).await;
        }
    };
    let page_through = async |rev| {
        call(&stub, zadd("feed", lasting.clone())).await;
        let mut seen: Vec<Entry> = Vec::new();
        loop {
            let after = seen.last().cloned();
            let page = read(&stub, ZRangeRequest { rev, after, limit: Some(37), ..zrange("feed") });
            match &page.await[..] {
                [] => break,
                page => seen.extend_from_slice(page),
            }
            // The entry that the next page starts from need not be there any more.
            if seen.len().is_multiple_of(2) {
                call(&stub, remove(seen.last().unwrap())).await;
            }
        }
        let names: Vec<_> = seen.iter().map(Entry::member).collect();
        assert!(names.is_sorted_by(|one, next| if rev { one > next } else { one < next }));
        let names = BTreeSet::from_iter(names);
        assert!(lasting.iter().all(|post| names.contains(post.member())));
        assert!(names.len() > lasting.len(), "nothing came meanwhile");
    };
    tokio::select! {
        () = churn => {}
        () = async { for rev in [false, true] { page_through(rev).await } } => {}
    }
}
