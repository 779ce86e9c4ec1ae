//! Ranks, caps, sums and paging.

use zset_client::{By, Entry, Lex, Ranked, Standing};

use crate::{
    Outcome,
    every_way::{check, names},
    start,
};

fn ranks(entries: Vec<Ranked>) -> Vec<u64> {
    entries.iter().map(|entry| entry.rank).collect()
}

fn entries<const N: usize>(pairs: [(&str, i32); N]) -> Vec<Entry> {
    pairs.map(Entry::from).into()
}

#[tokio::test]
async fn ranks_of_members() {
    let (_server, client) = start().await;
    check!(client.zrank("ties", "c") => Some(2));
    check!(client.zrank("ties", "c").tie_aware() => Some(1));
    check!(client.zrevrank("ties", "b").tie_aware().with_score() => Some((1, 2.0)));
    check!(client.zmrank("ties", ["c", "x", "a"]) => [Some(2), None, Some(0)]);
    check!(client.zmrank("ties", ["b", "c", "a"]).rev().tie_aware() => [Some(1), Some(1), Some(3)]);
    check!(client.zmrank("ties", ["x", "d"]).with_scores() => [None, Some((3, 3.0))]);
}

#[tokio::test]
async fn ranks_of_ranges() {
    let (_server, client) = start().await;
    check!(client.zrange("ties", 1..3).rev().with_ranks() => [(1, "c", 2.0), (2, "b", 2.0)]);
    check!(client.zrange("ties", ..).with_ranks().tie_aware(); ranks => [0, 1, 1, 3]);
    check!(client.zrevrange("ties", 2..).with_ranks().tie_aware(); ranks => [1, 3]);
    check!(client.zrangebyscore("ties", 2.0..).limit(2).with_ranks(); ranks => [1, 2]);
    check!(client.zrevrangebyscore("ties", ..2.0).with_ranks() => [(3, "a", 1.0)]);
    check!(client.zrangebylex("words", Lex::prefix("tea")).with_ranks(); ranks => [2, 3]);
    check!(client.zrevrangebylex("words", "m"..).with_ranks().tie_aware(); ranks => [0; 4]);
}

#[tokio::test]
async fn neighbours() {
    let (_server, client) = start().await;
    check!(client.zaround("ties", "b"); ranks => [0, 1, 2, 3]);
    check!(client.zaround("ties", "b").before(0).after(1) => [(1, "b", 2.0), (2, "c", 2.0)]);
    check!(client.zaround("ties", "b").rev().before(1).tie_aware(); ranks => [1, 1, 3]);
    check!(client.zaround("ties", "x"); |around| around.len() => 0);
}

#[tokio::test]
async fn an_increment_with_its_rank() {
    let (_server, client) = start().await;
    let place = |now: Standing| (now.score, now.rank);
    check!(client.zincrby("z", "a", 2.5).with_rank(); place => (3.5, Some(2)));
    check!(client.zincrby("z", "a", 2.0).with_rank().rev(); place => (3.0, Some(2)));
    check!(client.zincrby("z", "a", 2.0).with_rank().rev().tie_aware(); place => (3.0, Some(1)));
    check!(client.zincrby("z", "x", 0.0).keep_highest(4).with_rank(); place => (0.0, None));
    let evicted = |now: Standing| names(now.evicted);
    check!(client.zincrby("z", "x", 9.0).keep_highest(3).with_rank(); evicted => "a b");
}

#[tokio::test]
async fn caps() -> Outcome {
    let (_server, client) = start().await;
    check!(client.zadd("z", [("x", 9)]).keep_highest(2) => 1);
    assert_eq!(names(client.zrange("z", ..).await?), "d x");
    let (lowest, highest) = (entries([("a", 1), ("b", 2)]), entries([("x", 9), ("d", 4)]));
    check!(client.zadd("z", [("x", 9)]).keep_highest(3).with_evicted() => (1, lowest.clone()));
    check!(client.zadd("z", [("x", 9)]).keep_lowest(3).with_evicted() => (1, highest.clone()));
    let added = (Some(13.0), lowest);
    check!(client.zadd("z", [("d", 9)]).keep_highest(2).incr().with_evicted() => added);
    check!(client.zincrby("z", "x", 9.0).keep_lowest(3).with_evicted() => (9.0, highest));
    Ok(())
}

#[tokio::test]
async fn the_top_of_a_combination() -> Outcome {
    let (_server, client) = start().await;
    check!(client.zunion(["z", "y"]).rev().limit(2) => [("e", 20.0), ("c", 13.0)]);
    check!(client.zinter(["z", "y"]).limit(1) => [("d", 5.0)]);
    check!(client.zinter(["z", "y"]).rev(); names => "c d");
    check!(client.zunionstore("top", ["z", "y"]).rev().limit(2) => 2);
    assert_eq!(names(client.zrange("top", ..).await?), "c e");
    check!(client.zinterstore("top", ["z", "y"]).rev().limit(1) => 1);
    assert_eq!(names(client.zrange("top", ..).await?), "c");
    Ok(())
}

#[tokio::test]
async fn sums() {
    let (_server, client) = start().await;
    check!(client.zsum("z", ..) => 10.0);
    check!(client.zsum("z", ..).rev().offset(1).limit(2) => 5.0);
    check!(client.zsum("z", 0..1).rev() => 4.0);
    check!(client.zsum("z", By::score(2.0..4.0)).with_count() => (5.0, 2));
    check!(client.zsum("z", By::lex("c"..)) => 7.0);
    check!(client.zsum("missing", ..).with_count() => (0.0, 0));
}

#[tokio::test]
async fn paging() -> Outcome {
    let (_server, client) = start().await;
    check!(client.zrange("ties", ..).after(("b", 2)).limit(1); names => "c");
    check!(client.zrange("ties", 0..3).after(("a", 1)); names => "b c");
    check!(client.zrevrange("ties", ..).after(("c", 2)); names => "b a");
    check!(client.zrangebyscore("ties", 2.0..).after(("bb", 2)); names => "c d");
    check!(client.zrevrangebyscore("ties", 2.0..).after(("d", 3)).offset(1); names => "b");
    check!(client.zrangebylex("words", "m"..).after(("tea", 0)); names => "tea茶 teb");
    check!(client.zrevrangebylex("words", "m"..).after(("tea", 0)); names => "milk");

    let page = client.zrange("ties", ..).limit(2).with_ranks().await?;
    check!(client.zrange("ties", ..).after(&page[1]).with_ranks().tie_aware(); ranks => [1, 3]);
    Ok(())
}
