//! Following a range.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use tokio::time::sleep;
use zset_client::{By, Error, Reason, proto::v1};

use crate::{Outcome, start};

const OFTEN: Duration = Duration::from_millis(1);

#[tokio::test]
async fn a_range_comes_now_and_after_each_change() -> Outcome {
    let (_server, client) = start().await;
    client.zadd("z", [("a", 1), ("b", 2), ("c", 3)]).await?;
    let mut middle = client.zwatch("z", By::score(2.0..)).offset(1).limit(1).await?;
    let mut top = client.zwatch("z", 0..2).rev().with_ranks().tie_aware().await?;
    assert_eq!(middle.try_next().await?.unwrap(), [("c", 3.0)]);
    assert_eq!(top.try_next().await?.unwrap(), [(0, "c", 3.0), (1, "b", 2.0)]);

    client.zadd("z", [("a", 3)]).await?;
    assert_eq!(middle.try_next().await?.unwrap(), [("a", 3.0)]);
    assert_eq!(top.try_next().await?.unwrap(), [(0, "c", 3.0), (0, "a", 3.0)]);
    Ok(())
}

#[tokio::test]
async fn a_slow_reader_skips_the_states_that_were_sent_meanwhile() -> Outcome {
    const CHANGES: u32 = 50;
    let (_server, client) = start().await;
    let mut slow = client.zwatch("z", ..).interval(OFTEN).await?;
    let mut prompt = client.zwatch("z", ..).interval(OFTEN).await?;
    prompt.try_next().await?;
    for score in 1..=CHANGES {
        client.zadd("z", [("a", score)]).await?;
        assert_eq!(prompt.try_next().await?.unwrap(), [("a", score.into())]);
    }
    // The two watches are not in step, so the very last states may still be on their way.
    let first_seen = slow.try_next().await?.unwrap();
    assert!(first_seen[0].score > f64::from(CHANGES / 2), "{first_seen:?}");
    Ok(())
}

#[tokio::test]
async fn a_watch_outlives_the_timeout_of_its_client() -> Outcome {
    let (_server, client) = start().await;
    let hurried = client.with_timeout(Duration::from_secs(1));
    let request = v1::ZWatchRequest { key: "z".into(), ..Default::default() };
    let (mut typed, mut raw) =
        (hurried.zwatch("z", ..).await?, hurried.raw().zwatch(request).await?);
    assert_eq!(typed.try_next().await?.map(|state| state.len()), Some(0));
    assert_eq!(raw.try_next().await?.unwrap().entries, []);

    sleep(Duration::from_secs(2)).await;
    client.zadd("z", [("a", 1)]).await?;
    assert_eq!(typed.try_next().await?.unwrap(), [("a", 1.0)]);
    assert_eq!(raw.try_next().await?.unwrap().entries[0].member(), "a");
    Ok(())
}

#[tokio::test]
async fn a_bad_watch_fails_at_once_and_a_broken_one_after_its_last_state() -> Outcome {
    let (server, client) = start().await;
    let error = client.zwatch("z", ..).interval(Duration::ZERO).await.unwrap_err();
    assert!(matches!(error, Error::Invalid(_)), "{error:?}");

    let (retyped, stopped) = (client.zwatch("s", ..).await?, client.zwatch("z", ..).await?);
    client.sadd("s", ["a"]).await?;
    let reasons = |state: Result<Vec<_>, Error>| state.map_err(|error| error.reason());
    let ends_with = |reason| [Ok(vec![]), Err(Some(reason))];
    assert_eq!(retyped.map(reasons).collect::<Vec<_>>().await, ends_with(Reason::WrongType));
    server.shut_down().await;
    assert_eq!(stopped.map(reasons).collect::<Vec<_>>().await, ends_with(Reason::ShuttingDown));
    Ok(())
}

#[tokio::test]
async fn dropping_a_watch_ends_its_task() -> Outcome {
    let (_server, client) = start().await;
    client.ping().await?;
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let before = tasks();
    let watch = client.zwatch("z", ..).await?;
    assert!(tasks() > before);
    drop(watch);
    let ended = async {
        while tasks() > before {
            sleep(OFTEN).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(1), ended).await.expect("the task lives on");
    Ok(())
}
