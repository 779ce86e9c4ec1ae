//! Runs the examples of docs/rust-client.md, and the example program.

use std::{sync::OnceLock, time::Duration};

use zset_client::{By, Client, Comparison, Error, Guard, Lex, Reason};
use zset_test_support::TestServer;

use crate::{Outcome, start};

#[test]
fn the_manual_shows_the_code_that_runs_here() {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let this_file = words(include_str!("manual.rs"));
    let examples: Vec<_> = include_str!("../../docs/rust-client.md").split("```rust").collect();
    assert!(examples.len() > 1);
    for rest in &examples[1..] {
        let example = rest.split_once("```").unwrap().0;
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

    let commands = (client.zincrby("board", "cy", 25.0), client.zrevrank("board", "cy"));
    let (score, rank) = client.pipeline(commands).await;
    assert_eq!((score?, rank?), (35.0, Some(0)));

    let adds = (0..100_000).map(|n| client.zadd("players", [(format!("player{n}"), n)]));
    let mut results = client.pipeline_stream(adds);
    while let Some(added) = results.next().await {
        added?;
    }
    assert_eq!(client.zcard("players").await?, 100_000);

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

static PROGRAM_SERVER: OnceLock<String> = OnceLock::new();

/// The example program as it is, but with a `connect` that leads to the test's server.
mod leaderboard {
    mod zset_client {
        pub use ::zset_client::Error;

        pub struct Client;

        impl Client {
            pub async fn connect(address: &str) -> Result<::zset_client::Client, Error> {
                assert_eq!(address, ::zset_client::proto::DEFAULT_ADDRESS);
                ::zset_client::Client::connect(crate::manual::PROGRAM_SERVER.get().unwrap()).await
            }
        }
    }

    include!("../../client/examples/leaderboard.rs");

    pub const MAIN: fn() -> Result<(), self::zset_client::Error> = main;
    // Stops compiling, rather than connecting elsewhere, if the program gets the real `Client`.
    const _: Client = self::zset_client::Client;
}

#[tokio::test]
async fn the_example_program() -> Outcome {
    let (server, client) = start().await;
    PROGRAM_SERVER.set(server.address()).unwrap();
    tokio::task::spawn_blocking(leaderboard::MAIN).await.unwrap()?;
    assert_eq!(client.zrevrange("board", ..).await?, [("cy", 35.0), ("ada", 30.0), ("bob", 20.0)]);
    Ok(())
}
