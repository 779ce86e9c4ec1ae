//! Replay gives the very same state, whatever the clock and the settings are by then.

use futures_util::future::join_all;
use zset_proto::v1::*;
use zset_test_support::{ZiplistLimits, stock::*};

use crate::harness::{Site, contents::Contents, shuffle::Shuffle};

const YEAR: i64 = 365 * 24 * 3600 * 1000;

#[tokio::test]
async fn random_concurrent_commands_replay_the_same_under_other_thresholds_and_clocks() {
    let (mut site, shuffle) = (Site::new(), Shuffle { keys: 12 });
    let mut expected = Contents(Vec::new());
    for (life, max_entries) in [128, 0, 10, 1000, 0, 20].into_iter().enumerate() {
        site.ziplist = ZiplistLimits { max_entries, ..ZiplistLimits::DEFAULT };
        // Nothing more falls due by this, and nothing that has expired may return.
        site.clock.advance(-YEAR);
        let (server, stub) = site.start();
        expected.assert_on(&stub).await;
        site.clock.advance(YEAR);

        let writers = (0..3).map(async |_| {
            for _ in 0..12 {
                shuffle.run(&stub, 15).await;
                site.clock.advance(fastrand::i64(-5..15));
            }
        });
        let waiters = (0..4).map(async |_| {
            for _ in 0..4 {
                let keys = vec![shuffle.zset()];
                // It may meet a set.
                _ = stub
                    .clone()
                    .bz_pop_min(BzPopMinRequest { keys, timeout: Some(duration(10)) })
                    .await;
            }
        });
        tokio::join!(join_all(writers), join_all(waiters));
        expected = Contents::of(&stub).await;
        assert!(!expected.0.is_empty());
        if life == 2 {
            server.shut_down().await;
        }
    }
    expected.assert_on(&site.start().1).await;
}

#[tokio::test]
async fn replay_goes_by_the_time_of_each_entry() {
    let site = Site::new();
    let (server, stub) = site.start();
    for key in ["kept", "renewed", "copied", "due"] {
        pipeline(&stub, [zadd(key, [entry("old", 1.0)]).into(), expire(key, 100).into()]).await;
    }
    call(&stub, PersistRequest { key: "kept".into() }).await;
    let (destination, keys) = ("copy".into(), strings(&["copied"]));
    call(&stub, ZDiffStoreRequest { destination, keys, ..Default::default() }).await;
    call(&stub, expire("due", 1000)).await;
    site.clock.advance(100);
    call(&stub, zadd("renewed", [entry("new", 1.0)])).await;
    drop(server);

    site.clock.advance(YEAR);
    let (_server, stub) = site.start();
    let found = dump(&stub).await;
    let found: Vec<_> =
        found.iter().map(|it| (&*it.key, it.entries[0].member(), it.entries.len())).collect();
    assert_eq!(found, [("copy", "old", 1), ("kept", "old", 1), ("renewed", "new", 1)]);
}

#[tokio::test]
async fn a_key_that_was_read_as_expired_stays_gone_when_the_clock_goes_back() {
    for beside_a_write in [false, true] {
        let site = Site::new();
        let (server, stub) = site.start();
        pipeline(&stub, [sadd("s", ["a"]).into(), expire("s", 100).into()]).await;
        site.clock.advance(100);
        let write = beside_a_write.then(|| sadd("other", ["a"]).into());
        let read = || SCardRequest { key: "s".into() };
        let mut replies = pipeline(&stub, write.into_iter().chain([read().into()])).await;
        assert_eq!(take::<SCardResponse>(replies.pop().unwrap()).count(), 0);
        drop(server);

        site.clock.advance(-100);
        assert_eq!(call(&site.start().1, read()).await.count(), 0);
    }
}

#[tokio::test]
async fn members_that_were_purged_in_slices_stay_gone_when_the_clock_goes_back() {
    let site = Site::new();
    let (server, stub) = site.start();
    let expiring = SAddRequest { member_ttl: Some(duration(100)), ..sadd("s", 0..20_000) };
    pipeline(&stub, [expiring.into(), sadd("s", ["stays"]).into()]).await;
    site.clock.advance(100);
    let count = || SCardRequest { key: "s".into() };
    assert_eq!(call(&stub, count()).await.count(), 1);
    drop(server);

    site.clock.advance(-100);
    assert_eq!(call(&site.start().1, count()).await.count(), 1);
}

#[tokio::test]
async fn a_store_that_was_computed_ahead_replays_the_same() {
    const MEMBERS: usize = 20_000;
    let site = Site::new();
    let (server, stub) = site.start();
    fill(&stub, "source", MEMBERS).await;
    let stores = async {
        for destination in ["a", "source"].map(String::from) {
            let (keys, weights) = (strings(&["source", "a"]), vec![0.1, 0.7]);
            call(&stub, ZUnionStoreRequest { destination, keys, weights, ..Default::default() })
                .await;
        }
    };
    let pops = async {
        for _ in 0..30 {
            call(&stub, ZPopMinRequest { key: "source".into(), count: Some(3) }).await;
        }
    };
    tokio::join!(stores, pops);
    let expected = Contents::of(&stub).await;
    drop(server);
    expected.assert_on(&site.start().1).await;
}
