//! Any node answers any call.

use std::time::Duration;

use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use zset_client::{Client, Error, Reason};
use zset_proto::v1::*;
use zset_test_support::{Config, TestCluster, TestServer, eventually, stock};

use crate::{assert_fails, assert_same_data, await_problem, client};

async fn is_serving(address: &str) -> bool {
    let channel = tonic::transport::Endpoint::from_shared(format!("http://{address}")).unwrap();
    let health =
        HealthClient::new(channel.connect_lazy()).check(HealthCheckRequest::default()).await;
    health.unwrap().into_inner().status() == ServingStatus::Serving
}

#[tokio::test]
async fn a_write_through_any_node_is_read_at_once_on_every_node() {
    let cluster = TestCluster::of_three().await;
    let clients = [client(&cluster, 1).await, client(&cluster, 2).await, client(&cluster, 3).await];
    for (round, writer) in (1..100).zip(clients.iter().cycle()) {
        assert_eq!(writer.zincrby("z", "m", 1.0).await, Ok(round.into()));
        for reader in &clients {
            assert_eq!(reader.zscore("z", "m").await, Ok(Some(round.into())));
        }
    }
    for id in 1..=3 {
        let mut request = tonic::Request::new(stock::sadd("s", [id]));
        request.metadata_mut().insert("grpc-timeout", "99999999H".parse().unwrap());
        stock::connect(&cluster.address(id)).await.s_add(request).await.unwrap();
    }
    for client in &clients {
        assert_fails(client.sadd("z", ["m"]).await, Reason::WrongType, "\"z\"");
        assert_fails(client.zincrby("", "m", 1.0).await, Reason::MissingField, "`key`");
        let steps = (client.sadd("s", ["m"]), client.sadd("z", ["m"]));
        assert_eq!(client.transaction(steps).await.unwrap_err().command_index(), Some(1));
    }
}

#[tokio::test]
async fn pipelines_long_replies_and_random_writes_pass_through_a_follower() {
    let cluster = TestCluster::of_three().await;
    let [_, follower, other] = cluster.roles().await;
    let stub = stock::connect(&cluster.address(follower)).await;
    stock::fill(&stub, "z", 30_000).await;
    let union = ZUnionStoreRequest {
        destination: "u".into(),
        keys: stock::strings(&["z", "z"]),
        ..Default::default()
    };
    let commands = [
        union.into(),
        stock::zrange("u").into(),
        stock::sadd("s", 0..1000).into(),
        SPopRequest { key: "s".into(), count: Some(500) }.into(),
        stock::expire("z", 1).into(),
    ];
    let replies = stock::pipeline(&stub, commands).await;
    let chunks = replies[1..replies.len() - 3].iter().cloned().map(stock::take::<ZRangeResponse>);
    assert_eq!(chunks.map(|chunk| chunk.entries.len()).sum::<usize>(), 30_000);

    // Only the leader can purge, so a read that meets an expired key goes there.
    let other = stock::connect(&cluster.address(other)).await;
    for round in 0..20 {
        stock::pipeline(
            &stub,
            [stock::sadd("brief", [round]).into(), stock::expire("brief", 1).into()],
        )
        .await;
        tokio::time::sleep(Duration::from_millis(10)).await;
        assert_eq!(
            other
                .clone()
                .s_card(SCardRequest { key: "brief".into() })
                .await
                .unwrap()
                .into_inner()
                .count(),
            0
        );
        assert_eq!(stock::keys(&other).await, ["s", "u"]);
    }
    assert_same_data(&cluster).await;
}

#[tokio::test]
async fn a_backup_from_a_follower_starts_a_single_server() {
    let cluster = TestCluster::of_three().await;
    let [leader, follower, _] = cluster.roles().await;
    client(&cluster, leader).await.sadd("s", ["a", "b"]).await.unwrap();
    let mut backup = client(&cluster, follower).await.backup().await.unwrap();
    let (path, mut bytes) = (cluster.root.path().join("backup"), Vec::new());
    while let Some(chunk) = backup.chunks.next().await {
        bytes.extend(chunk.unwrap());
    }
    std::fs::write(&path, bytes).unwrap();
    let single = TestServer::start_with(Config { restore: Some(path), ..Config::default() });
    assert_eq!(Client::connect(&single.address()).await.unwrap().scard("s").await, Ok(2));
}

#[tokio::test]
async fn without_a_quorum_calls_are_refused_and_stale_reads_go_on() {
    let mut cluster = TestCluster::of_three().await;
    let [leader, first, second] = cluster.roles().await;
    let lone = client(&cluster, leader).await;
    lone.zincrby("z", "m", 1.0).await.unwrap();
    eventually("it serves", async || is_serving(&cluster.address(leader)).await).await;
    drop((cluster.take(first), cluster.take(second)));

    // This one may have got into the log before the leader could know.
    let doubtful = lone.zincrby("other", "m", 1.0).await.unwrap_err();
    assert!(matches!(doubtful.reason(), Some(Reason::OutcomeUnknown | Reason::NoLeader)));
    await_problem(&cluster, leader, "reaches 1 of 3 voters").await;
    assert!(matches!(lone.zincrby("z", "m", 1.0).await, Err(Error::NotSent(_))));
    assert!(matches!(lone.pipeline(lone.zincrby("z", "m", 1.0)).await, Err(Error::NotSent(_))));
    assert_fails(lone.zscore("z", "m").await, Reason::NoLeader, "nothing was applied");
    assert_eq!(lone.with_stale_reads().zscore("z", "m").await, Ok(Some(1.0)));
    eventually("it does not serve", async || !is_serving(&cluster.address(leader)).await).await;

    cluster.start(first);
    cluster.leader().await;
    assert_eq!(lone.zscore("z", "m").await, Ok(Some(1.0)));
}

#[tokio::test]
async fn handing_over_the_lead_fails_no_call() {
    let cluster = TestCluster::of_three().await;
    let done = &std::sync::atomic::AtomicBool::new(false);
    let write = async |id: u64, is_pipelined: bool| {
        let client = client(&cluster, id).await;
        let (client, mut total) =
            (if is_pipelined { client.auto_pipelined() } else { client }, 0.0);
        while !done.load(std::sync::atomic::Ordering::SeqCst) {
            total += 1.0;
            assert_eq!(client.zincrby("z", format!("{id}{is_pipelined}"), 1.0).await, Ok(total));
        }
    };
    let writers = (1..=3).flat_map(|id| [write(id, false), write(id, true)]);
    let hand_over = async {
        for next in [1, 2, 3, 1, 3, 2] {
            assert_eq!(client(&cluster, 1).await.transfer_leadership(Some(next)).await, Ok(next));
            assert_eq!(cluster.leader().await, u64::from(next));
        }
        done.store(true, std::sync::atomic::Ordering::SeqCst);
    };
    tokio::join!(futures_util::future::join_all(writers), hand_over);
    assert_same_data(&cluster).await;
}

#[tokio::test]
async fn a_rolling_restart_fails_no_call_and_enables_new_rules_at_its_end() {
    let old = |_, config: &mut Config| config.cluster.as_mut().unwrap().max_rules = 1;
    let mut cluster = TestCluster::new(3).start_all(old).await;
    for id in 1..=3 {
        let other = client(&cluster, id % 3 + 1).await;
        assert_fails(
            other.exactly_once().zincrby("z", "m", 1.0).await,
            Reason::UpgradePending,
            "upgraded",
        );
        cluster.take(id).shut_down().await;
        // A real node's peer port would now refuse calls, where this one swallows them.
        cluster.leader().await;
        assert_eq!(other.zincrby("z", "m", 1.0).await, Ok(id as f64));
        cluster.start(id);
        cluster.leader().await;
    }
    eventually("the rules rise", async || {
        cluster.info(cluster.leader().await).await.rules_version() == 2
    })
    .await;
    assert_eq!(client(&cluster, 1).await.exactly_once().zincrby("z", "m", 1.0).await, Ok(4.0));

    cluster.take(3).shut_down().await;
    cluster.start_with(3, |config| old(3, config));
    cluster.leader().await;
    let info = cluster.info(1).await;
    assert!(info.rules_version() == 2 && info.nodes[2].problem().contains("rules 1"), "{info:?}");

    cluster.start_with(4, |config| old(4, config));
    let adding = client(&cluster, 1).await.add_node(4, cluster.peer_address(4)).await;
    assert_fails(adding, Reason::BadClusterChange, "older");
}

#[tokio::test]
async fn a_client_passes_over_nodes_that_are_gone_or_have_no_leader() {
    let mut cluster = TestCluster::of_three().await;
    let [_, gone, good] = cluster.roles().await;
    cluster.start(4);
    let addresses = [gone, 4, good].map(|id| cluster.address(id)).join(", ");
    let (plain, piped) =
        (Client::connect(&addresses).await.unwrap(), Client::connect(&addresses).await.unwrap());
    let batched = Client::connect(&addresses).await.unwrap();
    cluster.take(gone).shut_down().await;
    assert_eq!(batched.pipeline(batched.zincrby("y", "m", 1.0)).await, Ok(1.0));
    assert_eq!(plain.zincrby("z", "m", 1.0).await, Ok(1.0));
    assert_eq!(piped.exactly_once().auto_pipelined().zincrby("z", "m", 1.0).await, Ok(2.0));
    assert_eq!(Client::connect(&addresses).await.unwrap().zscore("z", "m").await, Ok(Some(2.0)));
}
