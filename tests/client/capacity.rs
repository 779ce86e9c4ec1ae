//! What a server holds, and what it says when it can hold no more.

use futures_util::stream;
use zset_client::Reason;
use zset_test_support::{CapacityConfig, Config};

use crate::{Outcome, refusal, start, start_with};

#[tokio::test]
async fn info_and_memory_usage_follow_the_data() -> Outcome {
    let (_server, client) = start().await;
    assert_eq!(client.memory_usage("s").await?, None);
    client.sadd("s", (0..1000).map(|n| format!("{n:0100}"))).await?;
    let size = client.memory_usage("s").await?.unwrap();
    assert!((100_000..1_000_000).contains(&size), "{size}");

    let info = client.info().await?;
    assert_eq!(info.version, env!("CARGO_PKG_VERSION"));
    assert_eq!((info.keys, info.connections, info.waiters, info.disk), (1, 1, 0, None));
    assert!(info.data_bytes >= 100_000 && info.used_memory_bytes < info.max_memory_bytes);
    Ok(())
}

#[tokio::test]
async fn full_memory_and_too_many_calls_are_refusals() -> Outcome {
    let capacity =
        CapacityConfig { max_memory_bytes: Some(0), max_streams: 1, ..CapacityConfig::DEFAULT };
    let (_server, client) = start_with(Config { capacity, ..Config::default() }).await;
    assert_eq!(refusal(client.sadd("s", ["a"]).await), Reason::MemoryFull);

    let _open = client.raw().pipeline(stream::pending()).await?;
    assert_eq!(refusal(client.pipeline(client.ping()).await), Reason::TooManyCalls);
    assert_eq!(refusal(client.auto_pipelined().ping().await), Reason::TooManyCalls);
    Ok(())
}

#[tokio::test]
async fn a_pipeline_may_hold_more_commands_than_a_message() {
    let (_server, client) = start().await;
    let results = client.pipeline(vec![client.ping(); 200_001]).await;
    assert_eq!(results.into_iter().flatten().count(), 200_001);
}
