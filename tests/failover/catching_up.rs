//! A new node joins while writes go on.

use std::time::{Duration, Instant};

use zset_test_support::eventually;

use crate::{nodes::Nodes, setting};

#[tokio::test(flavor = "multi_thread")]
async fn a_new_node_catches_up_from_a_snapshot_under_load() {
    let members = setting("ZSET_CATCH_UP_MEMBERS", 100_000);
    let mut nodes = Nodes::start("--snapshot-after 256KiB").await;
    let client = nodes.client_of_all().await.exactly_once();
    let add = |first: u64, count, round: u64| {
        let entry = move |n: u64| {
            (format!("member:{:09}", n % members), (n + round).wrapping_mul(2_654_435_761) as u32)
        };
        client.zadd("z", (first..first + count).map(entry))
    };
    for first in (0..members).step_by(5000) {
        add(first, 5000, 0).await.unwrap();
    }

    eventually("no log has its start", async || !(1..=3).any(|id| nodes.has_whole_log(id))).await;

    nodes.run(4).await;
    let (started, mut updates, mut slowest) = (Instant::now(), 0, Duration::ZERO);
    let load = async {
        loop {
            let asked = Instant::now();
            add(fastrand::u64(..members), 100, updates).await.unwrap();
            (updates, slowest) = (updates + 100, slowest.max(asked.elapsed()));
        }
    };
    tokio::select! {
        () = eventually("the node is added", async || nodes.try_to_add(4).await) => {}
        () = load => {}
    }
    println!(
        "{members} members in {:.1?}, beside {updates} updates; the slowest call took {slowest:.0?}",
        started.elapsed()
    );
    assert!(updates > 0 && nodes.count_in_logs("installed the leader's snapshot") > 0);
    assert_eq!(nodes.client(4).with_stale_reads().zcard("z").await, Ok(members));
    nodes.assert_same_data().await;
}
