//! Runs the examples of docs/rust-client.md.

use std::time::Duration;

use tokio::task::JoinSet;
use zset_client::{By, Client, Comparison, Error, Guard, Lex, Reason};
use zset_test_support::{TestCluster, TestServer};

use crate::{
    Outcome,
    credentials::{ADMIN, Credentials},
    examples::blocks,
};

#[test]
fn the_manual_shows_the_code_that_runs_here() {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let this_file = words(include_str!("manual.rs"));
    let examples = blocks(include_str!("../../docs/rust-client.md"), "rust");
    assert!(!examples.is_empty());
    for example in examples {
        assert!(this_file.contains(&words(example)), "no test runs this example:{example}");
    }
}

#[tokio::test]
async fn the_manual_from_top_to_bottom() -> Outcome {
    let server = TestServer::start();
    let address = server.address();

    let client = Client::connect(&address).await?.with_timeout(Duration::from_secs(30));
    client.zadd("board", [("ada", 30.0), ("bob", 20.0), ("cy", 10.0)]).await?;
    client.zadd("board", [("ada", 25.0)]).gt().await?;
    assert_eq!(client.zscore("board", "ada").await?, Some(30.0));
    assert_eq!(client.zrank("board", "nobody").await?, None);

    let top = client.zrange("board", 0..2).rev().await?;
    assert_eq!(top, [("ada", 30.0), ("bob", 20.0)]);
    let page = client.zrange("board", By::score(10.0..30.0)).offset(1).limit(10).await?;
    assert_eq!(page, [("bob", 20.0)]);
    assert_eq!(client.zlexcount("board", Lex::prefix("a")).await?, 1);

    let mut entries = client.zrange("board", ..).stream().await?;
    while let Some(entry) = entries.next().await {
        let entry = entry?;
        println!("{} {}", entry.member, entry.score);
    }

    let standing = client.zincrby("race", "ada", 5.0).keep_highest(100).with_rank().rev().await?;
    assert_eq!((standing.score, standing.rank), (5.0, Some(0)));
    client.zadd("race", [("bob", 5.0), ("cy", 1.0)]).key_ttl_nx(Duration::from_hours(1)).await?;
    let podium = client.zrange("race", 0..3).rev().with_ranks().tie_aware().await?;
    assert_eq!(podium, [(0, "bob", 5.0), (0, "ada", 5.0), (2, "cy", 1.0)]);

    let mut leader = client.zwatch("race", 0..1).rev().await?;
    assert_eq!(leader.next().await.unwrap()?, [("bob", 5.0)]);
    client.zincrby("race", "cy", 9.0).await?;
    assert_eq!(leader.next().await.unwrap()?, [("cy", 10.0)]);

    let commands = (client.zincrby("board", "cy", 25.0), client.zrevrank("board", "cy"));
    let (score, rank) = client.pipeline(commands).await;
    assert_eq!((score?, rank?), (35.0, Some(0)));

    let adds = (0..100_000).map(|n| client.zadd("players", [(format!("player{n}"), n)]));
    let mut results = client.pipeline_stream(adds);
    while let Some(added) = results.next().await {
        added?;
    }
    assert_eq!(client.zcard("players").await?, 100_000);

    let shared = client.auto_pipelined();
    let mut tasks = JoinSet::new();
    for _ in 0..100 {
        let client = shared.clone();
        tasks.spawn(async move { client.zincrby("visits", "home", 1.0).await });
    }
    for visits in tasks.join_all().await {
        visits?;
    }
    assert_eq!(client.zscore("visits", "home").await?, Some(100.0));

    let transfer = (client.zincrby("board", "ada", -10.0), client.zincrby("board", "bob", 10.0));
    let can_pay = Guard::score("board", "ada", Comparison::Ge, 10.0);
    match client.transaction(transfer).guard(can_pay).await {
        Ok((ada, bob)) => println!("ada has {ada}, bob has {bob}"),
        Err(Error::GuardFailed { .. }) => println!("ada cannot pay"),
        Err(error) => return Err(error),
    }
    assert_eq!(client.zmscore("board", ["ada", "bob"]).await?, [Some(20.0), Some(30.0)]);

    let error = client.sadd("board", ["ada"]).await.unwrap_err();
    assert!(matches!(error, Error::Refused(_)));
    assert_eq!(error.reason(), Some(Reason::WrongType));
    Ok(())
}

#[tokio::test]
async fn a_guarded_server() -> Outcome {
    let files = Credentials::new();
    let server = TestServer::start_with(files.tokens_and_mutual_tls());
    let (address, token, folder) = (server.address(), ADMIN, files.0.path());

    let client = Client::builder(format!("https://{address}"))
        .token(token)
        .ca_file(folder.join("ca.pem"))
        .server_name("zset.test")
        .client_certificate(folder.join("client.pem"), folder.join("client.key"))
        .connect()
        .await?;
    assert_eq!(client.info().await?.keys, 0);
    Ok(())
}

#[tokio::test]
async fn a_cluster() -> Outcome {
    let cluster = TestCluster::of_three().await;
    let addresses = [1, 2, 3].map(|id| cluster.address(id));

    let client = Client::connect(&addresses.join(",")).await?.exactly_once();
    assert_eq!(client.zincrby("sales", "tea", 3.0).await?, 3.0);

    let order = client.with_idempotency_key("order 17");
    assert_eq!(order.zincrby("sales", "tea", 2.0).await?, 5.0);
    assert_eq!(order.zincrby("sales", "tea", 2.0).await?, 5.0);
    println!("{:?}", client.with_stale_reads().zscore("sales", "tea").await?);

    let twice = || order.pipeline((client.zincrby("n", "m", 1.0), client.zincrby("n", "m", 1.0)));
    assert_eq!([twice().await, twice().await], [(Ok(1.0), Ok(2.0)), (Ok(1.0), Ok(2.0))]);
    Ok(())
}
