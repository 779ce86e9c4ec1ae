//! Waits and watches, across nodes and changes of leader.

use std::time::Duration;

use zset_client::Reason;
use zset_proto::v1::*;
use zset_test_support::{TestCluster, eventually, stock};

use crate::{assert_fails, client};

async fn await_waiters(cluster: &TestCluster, count: u64) {
    let waiters =
        async || client(cluster, cluster.leader().await).await.info().await.unwrap().waiters;
    eventually("the leader has the waiters", async || waiters().await == count).await;
}

fn pop(key: &str) -> BzPopMinRequest {
    BzPopMinRequest { keys: vec![key.into()], timeout: None }
}

#[tokio::test]
async fn waiters_on_any_node_follow_the_lead() {
    let cluster = TestCluster::of_three().await;
    let [leader, follower, next] = cluster.roles().await;
    let wait = async |id| {
        client(&cluster, id).await.raw().bzpopmin(pop("z")).await.unwrap().entry.unwrap()
    };
    let (first, second, third, ()) =
        tokio::join!(wait(leader), wait(follower), wait(next), async {
            await_waiters(&cluster, 3).await;
            client(&cluster, follower).await.transfer_leadership(Some(next as u32)).await.unwrap();
            await_waiters(&cluster, 3).await;
            client(&cluster, leader)
                .await
                .zadd("z", [("a", 1.0), ("b", 2.0), ("c", 3.0)])
                .await
                .unwrap();
        });
    assert_eq!(first.score() * second.score() * third.score(), 6.0);
}

#[tokio::test]
async fn a_wait_through_a_follower_keeps_its_deadline_and_leaves_with_its_caller() {
    let cluster = TestCluster::of_three().await;
    let [_, follower, _] = cluster.roles().await;
    let mut stub = stock::connect(&cluster.address(follower)).await;
    let mut request = tonic::Request::new(pop("z"));
    request.set_timeout(Duration::from_secs(3));
    assert_eq!(stub.bz_pop_min(request).await.unwrap().into_inner().entry, None);

    tokio::select! {
        _ = stub.bz_pop_min(pop("z")) => panic!("nothing was there"),
        () = await_waiters(&cluster, 1) => {}
    }
    await_waiters(&cluster, 0).await;
    stock::call(&stub, stock::zadd("z", [stock::entry("a", 1.0)])).await;
    assert_eq!(stock::zcard(&stub, "z").await, 1);
}

#[tokio::test]
async fn a_keyed_wait_outlasts_the_leader() {
    let mut cluster = TestCluster::of_three().await;
    let [leader, follower, other] = cluster.roles().await;
    let waiter = client(&cluster, follower).await.exactly_once();
    let (popped, ()) = tokio::join!(waiter.raw().bzpopmin(pop("z")), async {
        await_waiters(&cluster, 1).await;
        drop(cluster.take(leader));
        await_waiters(&cluster, 1).await;
        client(&cluster, other).await.zadd("z", [("a", 1.0)]).await.unwrap();
    });
    assert_eq!(popped.unwrap().entry.unwrap().member(), "a");
}

#[tokio::test]
async fn a_watch_outlasts_the_leader_and_ends_without_a_quorum() {
    let mut cluster = TestCluster::of_three().await;
    let [leader, follower, other] = cluster.roles().await;
    let (watcher, writer) =
        (client(&cluster, follower).await, client(&cluster, other).await.exactly_once());
    let mut states = watcher
        .raw()
        .zwatch(ZWatchRequest { key: "z".into(), ..Default::default() })
        .await
        .unwrap();
    assert_eq!(states.next().await.unwrap().unwrap().entries, []);
    writer.zadd("z", [("a", 1.0)]).await.unwrap();
    assert_eq!(states.next().await.unwrap().unwrap().entries, [stock::entry("a", 1.0)]);

    drop(cluster.take(leader));
    writer.expire("z", Duration::from_millis(50)).await.unwrap();
    assert_eq!(states.next().await.unwrap().unwrap().entries, []);
    drop(cluster.take(other));
    assert_fails(states.next().await.unwrap(), Reason::NoLeader, "no leader");
}

#[tokio::test]
async fn a_stopping_node_ends_its_waits_as_not_applied() {
    for role in [0, 1] {
        let mut cluster = TestCluster::of_three().await;
        let id = cluster.roles().await[role];
        let waiter = client(&cluster, id).await;
        let (ending, ()) = tokio::join!(waiter.raw().bzpopmin(pop("z")), async {
            await_waiters(&cluster, 1).await;
            cluster.take(id).shut_down().await;
        });
        assert_fails(ending, Reason::ShuttingDown, "shutting down");
    }
}
