//! Expiry, leases and limiters, with clocks that disagree.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use zset_proto::v1::*;
use zset_test_support::{
    Clock, Millis, TestCluster, eventually,
    stock::{self, call, duration},
};

use crate::{assert_same_data, client};

const HOUR: Millis = 3_600_000;
const MINUTE: Millis = 60_000;

#[derive(Debug)]
struct Ahead(Millis);

impl Clock for Ahead {
    fn now(&self) -> Millis {
        SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as Millis + self.0
    }
}

#[tokio::test]
async fn no_leader_brings_its_wrong_clock_along() {
    let skew = |id: u64| [0, HOUR, -HOUR][id as usize - 1];
    let mut cluster =
        TestCluster::new(3).start_all(|id, config| config.clock = Arc::new(Ahead(skew(id)))).await;
    eventually("each node sees the two clocks off", async || {
        let mut offsets = Vec::new();
        for id in 1..=3 {
            let nodes = cluster.info(id).await.nodes;
            offsets.extend(nodes.iter().map(|node| {
                (node.clock_ahead.unwrap_or_default().seconds as f64 / 3600.0).round()
            }));
        }
        offsets == [0.0, 1.0, -1.0].repeat(3)
    })
    .await;
    let claim = || ZClaimRequest {
        key: "jobs".into(),
        lease: Some(duration(10 * MINUTE)),
        ..Default::default()
    };
    let limit = || RateLimitRequest {
        key: "limit".into(),
        limit: Some(1),
        window: Some(duration(10 * MINUTE)),
        ..Default::default()
    };
    let stub = stock::connect(&cluster.address(1)).await;
    call(&stub, stock::zadd("jobs", [stock::entry("job", 0.0)])).await;
    call(&stub, stock::expire("jobs", 10 * MINUTE)).await;
    assert_eq!(call(&stub, claim()).await.claims.len(), 1);
    assert!(call(&stub, limit()).await.allowed());

    let assert_time_holds = async |cluster: &TestCluster| {
        for id in cluster.running() {
            let stub = stock::connect(&cluster.address(id)).await;
            let left = call(&stub, TtlRequest { key: "jobs".into() }).await.ttl.unwrap().seconds;
            assert!((300..=605).contains(&left), "{left} s on node {id}");
            assert_eq!(call(&stub, claim()).await.claims, []);
            assert!(!call(&stub, limit()).await.allowed());
            call(&stub, stock::sadd("brief", ["m"])).await;
            call(&stub, stock::expire("brief", 20)).await;
            eventually("it expires", async || !stock::keys(&stub).await.contains(&"brief".into()))
                .await;
        }
    };
    for leader in [2, 3, 1] {
        client(&cluster, 1).await.transfer_leadership(Some(leader)).await.unwrap();
        tokio::time::sleep(TestCluster::ELECTION_TIMEOUT).await;
        assert_time_holds(&cluster).await;
    }
    // The one right clock goes.
    drop(cluster.take(1));
    cluster.leader().await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_time_holds(&cluster).await;
    assert_same_data(&cluster).await;

    // One of the two wrong ones restarts and leads. The other has kept the time.
    drop(cluster.take(2));
    cluster.start_with(2, |config| config.clock = Arc::new(Ahead(HOUR)));
    cluster.leader().await;
    client(&cluster, 2).await.transfer_leadership(Some(2)).await.unwrap();
    assert_time_holds(&cluster).await;
}
