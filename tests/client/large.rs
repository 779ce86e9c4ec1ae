//! Inputs and replies far larger than a message or a window.

use futures_util::{StreamExt, TryStreamExt, stream};
use zset_client::{
    Entry, Error, Reason,
    proto::{MAX_REQUEST_BYTES, v1},
};

use crate::{Outcome, start};

const MILLION: u32 = 1_000_000;

fn numbered(number: u32) -> Entry {
    (format!("member:{number:09}"), number).into()
}

fn is_whole(entries: Vec<Entry>) -> bool {
    entries.into_iter().eq((0..MILLION).map(numbered))
}

#[tokio::test]
async fn a_million_members_go_in_and_come_back_whole() -> Outcome {
    let (_server, client) = start().await;
    let adds = (0..MILLION).map(|number| client.zadd("z", [numbered(number)]));
    let added: Vec<_> = client.pipeline_stream(adds).try_collect().await?;
    assert!(added == vec![1; MILLION as usize]);

    // A reply that nobody reads holds up no other call.
    let unread = client.zrange("z", ..).stream().await?;
    assert!(is_whole(client.zrange("z", ..).await?));
    assert!(is_whole(unread.try_collect().await?));

    let commands = (client.ping(), client.zrange("z", ..), client.zcard("z"));
    let (before, entries, after) = client.pipeline(commands).await;
    assert!(is_whole(entries?));
    assert_eq!((before?.as_str(), after?), ("PONG", MILLION.into()));
    Ok(())
}

/// Sending everything before reading would stall here, as both directions pass every window.
#[tokio::test]
async fn a_pipeline_reads_while_it_sends() -> Outcome {
    let (_server, client) = start().await;
    let message = |number: usize| number.to_string() + &"x".repeat(1 << (number % 20));
    let numbers = 0..2000;

    let pings = numbers.clone().map(|number| client.ping().message(message(number)));
    let answers = client.pipeline(pings.collect::<Vec<_>>()).await;
    assert!(answers.into_iter().eq(numbers.clone().map(|number| Ok(message(number)))));

    let ping = move |number| v1::PingRequest { message: Some(message(number)) }.into();
    let pong = |number| v1::Reply::from(v1::PingResponse { message: Some(message(number)) });
    let replies = client.raw().pipeline(stream::iter(numbers.clone().map(ping))).await?;
    assert!(replies.try_collect::<Vec<_>>().await?.into_iter().eq(numbers.map(pong)));
    Ok(())
}

#[tokio::test]
async fn an_endless_pipeline_takes_commands_only_as_results_are_read() -> Outcome {
    let (_server, client) = start().await;
    let mut results = client.pipeline_stream((0_u64..).map(|_| client.zincrby("z", "a", 1.0)));
    for expected in 1..=10_000 {
        assert_eq!(results.next().await, Some(Ok(expected.into())));
    }
    drop(results);
    assert_eq!(client.zcard("z").await?, 1);
    Ok(())
}

#[tokio::test]
async fn a_request_over_the_limit_is_refused() -> Outcome {
    let (_server, client) = start().await;
    // The key takes 3 bytes, and each member 4 more than its length.
    let members = |extra: usize| {
        let mut members = vec!["x".repeat((32 << 10) - 4); MAX_REQUEST_BYTES / (32 << 10)];
        members[0].truncate((32 << 10) - 4 - 3 + extra);
        members
    };
    assert_eq!(client.srem("s", members(0)).await?, 0);
    let error = client.srem("s", members(1)).await.unwrap_err();
    assert!(matches!(error, Error::Refused(_)), "{error:?}");
    assert_eq!(error.reason(), Some(Reason::LimitExceeded));

    let (too_large, after) = client.pipeline((client.srem("s", members(1)), client.ping())).await;
    assert!(matches!(too_large, Err(Error::OutcomeUnknown(_))), "{too_large:?}");
    assert_eq!(after.unwrap_err(), too_large.unwrap_err());
    assert_eq!(client.ping().await?, "PONG");
    Ok(())
}

/// Frames keep arriving for a cancelled call, which HTTP/2 libraries may take for an attack.
#[tokio::test(flavor = "multi_thread")]
async fn abandoned_streams_leave_the_connection_open() -> Outcome {
    let (_server, client) = start().await;
    client.sadd("s", ["x".repeat(10_000)]).await?;
    let picks = client.srandmember("s").count_with_repeats(50);
    let abandon = async |_| picks.clone().stream().await?.try_next().await.map(drop);
    let meanwhile = async {
        stream::iter(0..5000).map(Ok).try_for_each_concurrent(200, abandon).await?;
        client.zadd("z", [("a", 1)]).await
    };
    let (popped, _) = tokio::try_join!(client.bzpopmin(["z"]), meanwhile)?;
    assert!(popped.is_some());
    Ok(())
}
