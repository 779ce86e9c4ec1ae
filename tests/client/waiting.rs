//! Calls that wait, and deadlines.

use std::time::Duration;

use futures_util::{TryStreamExt, stream};
use tokio::net::TcpListener;
use zset_client::{Client, Entry, Error, Side, proto::v1};

use crate::{Outcome, start};

const SHORT: Duration = Duration::from_millis(20);
const SECOND: Duration = Duration::from_secs(1);

#[track_caller]
fn assert_timed_out(error: Error) {
    assert!(matches!(error, Error::OutcomeUnknown(_)) && error.is_timeout(), "{error:?}");
}

#[tokio::test]
async fn pops_wait_beside_other_calls() -> Outcome {
    let (_server, client) = start().await;
    let fill = async {
        client.ping().await?;
        for key in ["min", "max", "many"] {
            client.zadd(key, [("a", 1), ("b", 2), ("c", 3)]).await?;
        }
        Ok(())
    };
    let (min, max, many, ()) = tokio::try_join!(
        client.bzpopmin(["missing", "min"]),
        client.bzpopmax(["max"]).timeout(Duration::MAX),
        client.bzmpop(["many"], Side::Max).count(2),
        fill,
    )?;
    assert_eq!(min, Some(("min".into(), ("a", 1).into())));
    assert_eq!(max, Some(("max".into(), ("c", 3).into())));
    assert_eq!(many, Some(("many".into(), vec![("c", 3).into(), ("b", 2).into()])));
    Ok(())
}

#[tokio::test]
async fn a_wait_that_runs_out_gives_none() -> Outcome {
    let (_server, client) = start().await;
    assert_eq!(client.bzpopmin(["z"]).timeout(Duration::ZERO).await?, None);
    assert_eq!(client.bzpopmax(["z"]).timeout(SHORT).await?, None);
    assert_eq!(client.bzmpop(["z"], Side::Min).timeout(SHORT).await?, None);
    assert!(client.bzmove("z", "y", Side::Min).timeout(SHORT).await?.is_empty());
    assert_eq!(client.zclaim("z", SECOND).wait(SHORT).await?, []);
    Ok(())
}

#[tokio::test]
async fn a_wait_that_was_asked_for_outlasts_the_timeout_of_its_client() -> Outcome {
    let (_server, client) = start().await;
    let (hurried, long) = (client.with_timeout(SHORT), SECOND * 600);
    let fill = async {
        tokio::time::sleep(SHORT * 10).await;
        for key in ["min", "max", "many", "move", "claim", "raw move", "raw claim"] {
            client.zadd(key, [("a", 1), ("b", 2), ("c", 3)]).await?;
        }
        Ok(())
    };
    let wait = long.try_into().ok();
    let (source, destination, side) = ("raw move".into(), "y".into(), v1::Side::Min.into());
    let raw_move = v1::BzMoveRequest { source, destination, side, count: None, timeout: wait };
    let raw_claim = v1::ZClaimRequest { key: "raw claim".into(), count: None, lease: wait, wait };
    let (min, max, many, moved, claims, raw_moved, raw_claims, ()) = tokio::try_join!(
        hurried.bzpopmin(["min"]).timeout(long),
        hurried.bzpopmax(["max"]).timeout(Duration::MAX),
        hurried.bzmpop(["many"], Side::Min).timeout(long),
        hurried.bzmove("move", "y", Side::Max).count(2).timeout(long),
        hurried.zclaim("claim", long).wait(Duration::MAX),
        hurried.raw().bzmove(raw_move),
        hurried.raw().zclaim(raw_claim),
        fill,
    )?;
    assert!(min.is_some() && max.is_some() && many.is_some());
    assert_eq!(moved, [("c", 3.0), ("b", 2.0)]);
    assert_eq!([claims.len(), raw_moved.entries.len(), raw_claims.claims.len()], [1; 3]);
    Ok(())
}

#[tokio::test]
async fn raw_pops() -> Outcome {
    let (_server, client) = start().await;
    client.zadd("z", [("a", 1), ("b", 2), ("c", 3)]).await?;
    let (raw, keys) = (client.raw(), || vec!["z".to_owned()]);
    let min = raw.bzpopmin(v1::BzPopMinRequest { keys: keys(), timeout: None }).await?;
    let max = raw.bzpopmax(v1::BzPopMaxRequest { keys: keys(), timeout: None }).await?;
    let side = v1::Side::Min.into();
    let last = raw.bzmpop(v1::BzmPopRequest { keys: keys(), side, ..Default::default() }).await?;
    let popped = min.entry.into_iter().chain(max.entry).chain(last.entries);
    assert_eq!(popped.map(Entry::from).collect::<Vec<_>>(), [("a", 1.0), ("c", 3.0), ("b", 2.0)]);
    Ok(())
}

/// The server can only end the wait in time if it was told the deadline.
#[tokio::test]
async fn the_server_is_told_the_deadline() -> Outcome {
    let (_server, client) = start().await;
    assert_eq!(client.with_timeout(SECOND * 3).bzpopmin(["z"]).await?, None);
    Ok(())
}

#[tokio::test]
async fn a_deadline_ends_calls_to_a_silent_server() -> Outcome {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client::connect(&silent.local_addr().unwrap().to_string()).await?;
    let client = client.with_timeout(SHORT);
    assert_timed_out(client.zincrby("z", "a", 1.0).await.unwrap_err());
    assert_timed_out(client.zrange("z", ..).stream().await.unwrap_err());
    assert_timed_out(client.zclaim("z", SECOND).wait(SHORT).await.unwrap_err());
    assert_timed_out(client.zwatch("z", ..).await.unwrap_err());
    assert_timed_out(client.backup().await.unwrap_err());
    assert_timed_out(client.pipeline(client.ping()).await.unwrap_err());
    assert_timed_out(client.transaction(client.ping()).await.unwrap_err());
    Ok(())
}

#[tokio::test]
async fn a_deadline_covers_the_response_stream() -> Outcome {
    let (_server, client) = start().await;
    client.sadd("s", ["a"]).await?;
    let hurried = client.with_timeout(SECOND);
    let slow_reader = async {
        let mut members = hurried.smembers("s").stream().await?;
        tokio::time::sleep(SECOND * 2).await;
        members.try_next().await
    };
    let idle_pipeline = async { hurried.raw().pipeline(stream::pending()).await?.try_next().await };
    let (slow_reader, idle_pipeline) = tokio::join!(slow_reader, idle_pipeline);
    assert_timed_out(slow_reader.unwrap_err());
    assert_timed_out(idle_pipeline.unwrap_err());
    Ok(())
}

#[tokio::test]
async fn a_timeout_may_have_any_length_and_leaves_the_first_client_alone() -> Outcome {
    let (_server, client) = start().await;
    assert_timed_out(client.with_timeout(Duration::ZERO).bzpopmin(["z"]).await.unwrap_err());
    assert_eq!(client.with_timeout(Duration::MAX).ping().await?, "PONG");
    assert_eq!(client.ping().await?, "PONG");
    Ok(())
}
