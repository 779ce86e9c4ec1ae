//! Rust's ranges mean what they mean in Rust, for reads and removals alike.

use std::{
    fmt::Debug,
    ops::{
        Bound::{self, Excluded, Included, Unbounded},
        RangeBounds,
    },
};

use zset_client::{Client, Entry, Error, Lex, Reason};

use crate::{
    Outcome,
    every_way::{names, reset},
    start,
};

fn all_ranges<T: Copy>(values: &[T]) -> Vec<(Bound<T>, Bound<T>)> {
    let bounds = values.iter().flat_map(|&value| [Included(value), Excluded(value)]);
    let bounds: Vec<_> = bounds.chain([Unbounded]).collect();
    bounds.iter().flat_map(|&start| bounds.iter().map(move |&end| (start, end))).collect()
}

/// Checks that `read` gives, and `remove` takes, the entries of "set" that `expected` keeps.
async fn assert_selects(
    client: &Client,
    range: impl Debug,
    read: impl IntoFuture<Output = Result<Vec<Entry>, Error>>,
    remove: impl IntoFuture<Output = Result<u64, Error>>,
    expected: impl Fn(i64, &Entry) -> bool,
) -> Outcome {
    let all = [("", f64::NEG_INFINITY), ("b", 0.0), ("c", 1.0), ("茶", f64::INFINITY)];
    client.zadd("set", all).await?;
    let (mut inside, mut outside) = (Vec::new(), Vec::new());
    for (rank, entry) in (0..).zip(all.map(Entry::from)) {
        if expected(rank, &entry) { &mut inside } else { &mut outside }.push(entry);
    }
    assert_eq!(read.await?, inside, "{range:?}");
    assert_eq!(remove.await?, inside.len() as u64, "{range:?}");
    assert_eq!(client.zrange("set", ..).await?, outside, "{range:?}");
    Ok(())
}

#[tokio::test]
async fn ranks() -> Outcome {
    let (_server, client) = start().await;
    let from_start = |rank: i64| if rank < 0 { rank + 4 } else { rank };
    for range in all_ranges(&[i64::MIN, -5, -4, -2, -1, 0, 1, 3, 4, i64::MAX]) {
        let resolved = (range.0.map(from_start), range.1.map(from_start));
        let (read, remove) = (client.zrange("set", range), client.zremrangebyrank("set", range));
        assert_selects(&client, range, read, remove, |rank, _| resolved.contains(&rank)).await?;
    }
    Ok(())
}

#[tokio::test]
async fn scores() -> Outcome {
    let (_server, client) = start().await;
    for range in all_ranges(&[f64::NEG_INFINITY, 0.0, 0.5, 1.0, f64::INFINITY]) {
        let read = client.zrangebyscore("set", range);
        let remove = client.zremrangebyscore("set", range);
        assert_selects(&client, range, read, remove, |_, entry| range.contains(&entry.score))
            .await?;
    }
    Ok(())
}

#[tokio::test]
async fn members() -> Outcome {
    let (_server, client) = start().await;
    for range in all_ranges(&["", "a", "b", "c", "茶"]) {
        let (read, remove) =
            (client.zrangebylex("set", range), client.zremrangebylex("set", range));
        let expected =
            |_, entry: &Entry| RangeBounds::<str>::contains(&range, entry.member.as_str());
        assert_selects(&client, range, read, remove, expected).await?;
    }
    Ok(())
}

#[tokio::test]
async fn prefixes() -> Outcome {
    let (_server, client) = start().await;
    reset(&client).await;
    let after_tea = Lex::prefix("te").within((Excluded("tea"), Unbounded));
    assert_eq!(names(client.zrangebylex("words", after_tea).await?), "tea茶 teb");
    assert_eq!(client.zlexcount("words", Lex::prefix("")).await?, 5);

    let refused = client.zremrangebylex("words", Lex::prefix("")).await.unwrap_err();
    assert_eq!(refused.reason(), Some(Reason::MissingField));
    assert_eq!(client.zcard("words").await?, 5);
    Ok(())
}
