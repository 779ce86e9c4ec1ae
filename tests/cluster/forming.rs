//! Founding a cluster, and the directories that may not take part.

use std::fs;

use zset_client::{Client, Reason};
use zset_server::RepairOptions;
use zset_test_support::{Config, Fsync, TestCluster, TestServer};

use crate::{assert_fails, assert_same_data, await_problem, client};

fn as_single(cluster: &TestCluster, id: u64) -> Config {
    Config { cluster: None, ..cluster.config(id) }
}

async fn write_as_single(cluster: &TestCluster, id: u64, member: &str) -> TestServer {
    let single = TestServer::start_with(as_single(cluster, id));
    Client::connect(&single.address()).await.unwrap().sadd("s", [member]).await.unwrap();
    single
}

fn refusal(config: Config) -> String {
    format!("{:#}", TestServer::try_start(config).err().unwrap())
}

#[tokio::test]
async fn a_single_server_becomes_the_first_member_with_its_data() {
    let cluster = TestCluster::new(3);
    write_as_single(&cluster, 1, "in the snapshot").await.shut_down().await;
    drop(write_as_single(&cluster, 1, "in the log").await);
    let mut cluster = cluster.start_all(|_, _| {}).await;
    assert_same_data(&cluster).await;
    cluster.take(1).shut_down().await;
    assert_eq!(client(&cluster, 2).await.scard("s").await, Ok(2));

    // All at once, as in a power cut.
    drop((cluster.take(2), cluster.take(3)));
    let cluster = cluster.start_all(|_, _| {}).await;
    assert_eq!(client(&cluster, 3).await.scard("s").await, Ok(2));
    assert_same_data(&cluster).await;
}

#[tokio::test]
async fn a_cluster_does_not_form_over_a_second_nodes_data_or_without_all_nodes() {
    let mut cluster = TestCluster::new(3);
    write_as_single(&cluster, 3, "m").await.shut_down().await;
    (1..=2).for_each(|id| cluster.start(id));
    await_problem(&cluster, 1, &format!("node 3: {} does not answer", cluster.peer_address(3)))
        .await;
    cluster.start(3);
    await_problem(&cluster, 1, "node 3: it holds data of its own").await;
    assert_fails(
        client(&cluster, 3).await.with_stale_reads().scard("s").await,
        Reason::NoLeader,
        "data",
    );

    cluster.take(3).shut_down().await;
    let single = TestServer::start_with(as_single(&cluster, 3));
    assert_eq!(Client::connect(&single.address()).await.unwrap().scard("s").await, Ok(1));
}

#[tokio::test]
async fn a_members_directory_serves_only_that_member() {
    let mut cluster = TestCluster::of_three().await;
    client(&cluster, 1).await.sadd("s", ["m"]).await.unwrap();
    assert_same_data(&cluster).await;
    cluster.take(1).shut_down().await;
    assert!(refusal(as_single(&cluster, 1)).contains("--leave-cluster"));
    assert!(
        refusal(Config { disk: cluster.config(1).disk, ..cluster.config(4) })
            .contains("belongs to node 1")
    );
    assert!(refusal(Config { disk: None, ..cluster.config(1) }).contains("--in-memory"));
    let mut lax = cluster.config(1);
    lax.disk.as_mut().unwrap().fsync = Fsync::Interval;
    assert!(refusal(lax).contains("--fsync interval"));

    let (directory, member) = (cluster.directory(1), cluster.directory(1).join("member"));
    let whole = fs::read(&member).unwrap();
    fs::write(&member, &whole[1..]).unwrap();
    assert!(refusal(cluster.config(1)).contains("member is damaged"));
    fs::remove_file(&member).unwrap();
    for config in [cluster.config(1), as_single(&cluster, 1)] {
        assert!(refusal(config).contains("`member` is gone"));
    }
    fs::write(&member, whole).unwrap();

    let log = fs::read_dir(&directory)
        .unwrap()
        .map(|file| file.unwrap().path())
        .find(|it| *it != member)
        .unwrap();
    let whole = fs::read(&log).unwrap();
    fs::write(&log, &whole[..whole.len() - 1]).unwrap();
    assert!(refusal(cluster.config(1)).contains("Replace this node"));
    fs::write(&log, whole).unwrap();

    let repair = |leave_cluster| {
        zset_server::repair(&directory, &RepairOptions { leave_cluster, ..Default::default() })
    };
    assert!(repair(false).unwrap_err().to_string().contains("Replace the node"));
    assert!(repair(true).unwrap()[0].starts_with("Left the cluster"));
    let single = TestServer::start_with(as_single(&cluster, 1));
    assert_eq!(Client::connect(&single.address()).await.unwrap().scard("s").await, Ok(1));
}
