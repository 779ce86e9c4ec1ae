//! Adding, removing and replacing nodes.

use std::fs;

use zset_client::Reason::{BadClusterChange, InvalidValue, NoLeader};
use zset_proto::v1::ZWatchRequest;
use zset_test_support::{Config, TestCluster, eventually, stock};

use crate::{assert_fails, assert_same_data, await_problem, client};

fn short_log(_: u64, config: &mut Config) {
    config.disk.as_mut().unwrap().snapshot_after_bytes = 4096;
}

#[tokio::test]
async fn a_wiped_node_has_no_vote_until_it_is_added_again() {
    let mut cluster = TestCluster::of_three().await;
    client(&cluster, 2).await.transfer_leadership(Some(2)).await.unwrap();
    drop(cluster.take(3));
    client(&cluster, 2).await.sadd("s", ["only on 1 and 2"]).await.unwrap();
    drop((cluster.take(1), cluster.take(2)));
    fs::remove_dir_all(cluster.directory(1)).unwrap();

    // Together they would be a majority without the write.
    [1, 3].into_iter().for_each(|id| cluster.start(id));
    await_problem(&cluster, 1, "had another data directory").await;
    await_problem(&cluster, 3, "reaches 1 of 3 voters").await;
    for id in [1, 3] {
        assert_fails(client(&cluster, id).await.scard("s").await, NoLeader, "");
    }
    assert_fails(
        client(&cluster, 1).await.with_stale_reads().scard("s").await,
        NoLeader,
        "cluster remove 1",
    );

    cluster.start(2);
    eventually("there is a leader", async || cluster.info(3).await.problem.is_none()).await;
    let admin = client(&cluster, 3).await;
    assert_fails(admin.add_node(1, cluster.peer_address(1)).await, BadClusterChange, "remove it");
    admin.remove_node(1).await.unwrap();
    admin.add_node(1, cluster.peer_address(1)).await.unwrap();
    assert_eq!(admin.transfer_leadership(Some(1)).await, Ok(1));
    assert_eq!(client(&cluster, 1).await.scard("s").await, Ok(1));
    assert_same_data(&cluster).await;
}

#[tokio::test]
async fn changes_that_would_do_harm_are_refused() {
    let (mut cluster, foreign) =
        (TestCluster::of_three().await, TestCluster::new(4).start_all(|_, _| {}).await);
    let [leader, follower, dead] = cluster.roles().await;
    let admin = client(&cluster, follower).await;
    assert_fails(
        admin.add_node(4, foreign.peer_address(4)).await,
        BadClusterChange,
        "another cluster",
    );
    assert_fails(
        admin.add_node(4, cluster.peer_address(dead)).await,
        BadClusterChange,
        "has the id",
    );
    assert_fails(
        admin.add_node(4, cluster.peer_address(4)).await,
        BadClusterChange,
        "does not answer",
    );
    assert_fails(admin.add_node(4, "no port").await, InvalidValue, "HOST:PORT");
    assert_fails(admin.remove_node(0).await, InvalidValue, "`id`");
    assert_fails(admin.remove_node(9).await, BadClusterChange, "no node 9");

    drop(cluster.take(dead));
    assert_fails(
        admin.transfer_leadership(Some(dead as u32)).await,
        BadClusterChange,
        "does not answer",
    );
    for id in [leader, follower] {
        assert_fails(admin.remove_node(id as u32).await, BadClusterChange, "no majority");
    }
    assert_eq!(cluster.info(leader).await.nodes.len(), 3);
}

#[tokio::test]
async fn a_cluster_grows_from_one_node_and_lets_its_leader_go() {
    let mut cluster = TestCluster::new(1).start_all(short_log).await;
    stock::fill(&stock::connect(&cluster.address(1)).await, "z", 5000).await;
    let admin = client(&cluster, 1).await;
    assert_fails(admin.remove_node(1).await, BadClusterChange, "last voter");
    for id in [2, 3] {
        cluster.start(id);
        await_problem(&cluster, id, &format!("cluster add {id}")).await;
        admin.add_node(id as u32, cluster.peer_address(id)).await.unwrap();
    }
    admin.remove_node(1).await.unwrap();
    await_problem(&cluster, 1, "not a member").await;
    assert_fails(admin.zcard("z").await, NoLeader, "not a member");
    assert_fails(admin.with_stale_reads().zcard("z").await, NoLeader, "not a member");
    drop(cluster.take(1));
    assert_eq!(client(&cluster, 3).await.zincrby("z", "new", 1.0).await, Ok(1.0));
    assert_eq!(client(&cluster, 2).await.zcard("z").await, Ok(5001));
}

#[tokio::test]
async fn a_node_far_behind_gets_a_snapshot_in_place_of_all_it_had() {
    let mut cluster = TestCluster::new(3).start_all(short_log).await;
    let [leader, behind, _] = cluster.roles().await;
    let writer = client(&cluster, leader).await;
    writer.sadd("gone", ["m"]).await.unwrap();
    assert_same_data(&cluster).await;
    cluster.take(behind).shut_down().await;
    writer.del(["gone"]).await.unwrap();
    writer.with_idempotency_key("once").zincrby("count", "m", 1.0).await.unwrap();
    let (stub, first_log) =
        (stock::connect(&cluster.address(leader)).await, format!("log-{:020}", 1));
    eventually("the leader's log has lost its start", async || {
        stock::fill(&stub, "z", 1000).await;
        !cluster.directory(leader).join(&first_log).exists()
    })
    .await;

    cluster.start_with(behind, |config| short_log(behind, config));
    let caught_up = client(&cluster, behind).await;
    let watch = ZWatchRequest { key: "count".into(), ..Default::default() };
    let mut states = caught_up.with_stale_reads().raw().zwatch(watch).await.unwrap();
    while states.next().await.unwrap().is_ok_and(|state| state.entries.is_empty()) {}
    assert_same_data(&cluster).await;
    drop(cluster.take(behind));
    cluster.start(behind);
    assert_same_data(&cluster).await;
    cluster.leader().await;
    writer.transfer_leadership(Some(behind as u32)).await.unwrap();
    assert_eq!(writer.with_idempotency_key("once").zincrby("count", "m", 1.0).await, Ok(1.0));
    assert_eq!(writer.scard("gone").await, Ok(0));
}

#[tokio::test]
async fn all_nodes_can_move_at_once() {
    let mut before = TestCluster::of_three().await;
    client(&before, 1).await.sadd("s", ["m"]).await.unwrap();
    let after = TestCluster::new(3);
    for id in 1..=3 {
        drop(before.take(id));
        fs::rename(before.directory(id), after.directory(id)).unwrap();
    }
    let after = after.start_all(|_, _| {}).await;
    for id in 1..=3 {
        assert_eq!(client(&after, id).await.zincrby("z", "m", 1.0).await, Ok(id as f64));
        assert_eq!(client(&after, id).await.scard("s").await, Ok(1));
    }
    eventually("the log has the new addresses", async || {
        let nodes = after.info(2).await.nodes;
        nodes.iter().all(|node| node.peer_address() == after.peer_address(node.id() as u64))
    })
    .await;
}
