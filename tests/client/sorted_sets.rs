//! Every sorted-set command and option.

use zset_client::{Aggregate, By, Entry, Lex, Side};

use crate::{
    Outcome,
    every_way::{check, names},
    start,
};

#[tokio::test]
async fn adding() -> Outcome {
    let (_server, client) = start().await;
    // One score rises, one falls, one member is new.
    let entries = [("a", 9.0), ("b", 0.0), ("香蕉", 5.0)];
    check!(client.zadd("z", entries) => 1);
    assert_eq!(client.zmscore("z", ["a", "b", "香蕉"]).await?, [Some(9.0), Some(0.0), Some(5.0)]);
    check!(client.zadd("z", entries).ch() => 3);
    check!(client.zadd("z", entries).nx().ch() => 1);
    check!(client.zadd("z", entries).xx().ch() => 2);
    check!(client.zadd("z", entries).gt() => 1);
    assert_eq!(client.zmscore("z", ["a", "b"]).await?, [Some(9.0), Some(2.0)]);
    check!(client.zadd("z", entries).lt() => 1);
    assert_eq!(client.zmscore("z", ["a", "b"]).await?, [Some(1.0), Some(0.0)]);
    check!(client.zadd("z", entries).changes(); |made| (made.added, made.updated) => (1, 2));
    check!(client.zadd("z", [("b", 0.5)]).incr() => Some(2.5));
    check!(client.zadd("z", [("b", 0.5)]).nx().incr() => None);
    check!(client.zincrby("z", "b", -2.0) => 0.0);
    check!(client.zadd("copy", client.zrange("z", ..).await?) => 4);
    Ok(())
}

#[tokio::test]
async fn looking_up() {
    let (_server, client) = start().await;
    check!(client.zcard("z") => 4);
    check!(client.zcard("missing") => 0);
    check!(client.zscore("words", "") => Some(0.0));
    check!(client.zscore("z", "x") => None);
    check!(client.zmscore("z", ["d", "x", "a"]) => [Some(4.0), None, Some(1.0)]);
    check!(client.zrank("z", "a") => Some(0));
    check!(client.zrank("z", "x") => None);
    check!(client.zrank("z", "b").with_score() => Some((1, 2.0)));
    check!(client.zrank("z", "x").with_score() => None);
    check!(client.zrevrank("z", "a") => Some(3));
    check!(client.zrevrank("z", "x") => None);
    check!(client.zrevrank("z", "b").with_score() => Some((2, 2.0)));
    check!(client.zcount("z", 2.0..4.0) => 2);
    check!(client.zlexcount("words", Lex::prefix("tea")) => 2);
    check!(client.zscan("z"); names => "a b c d");
    check!(client.zscan("z").pattern("[bd]") => [("b", 2.0), ("d", 4.0)]);
}

#[tokio::test]
async fn picking() {
    let (_server, client) = start().await;
    check!(client.zrandmember("words"); |entry| entry.map(|entry| entry.score) => Some(0.0));
    check!(client.zrandmember("missing") => None);
    check!(client.zrandmember("z").count(0); names => "");
    check!(client.zrandmember("z").count(u64::MAX); |entries| entries.len() => 4);
    check!(client.zrandmember("z").count_with_repeats(9); |entries| entries.len() => 9);
}

#[tokio::test]
async fn ranges() -> Outcome {
    let (_server, client) = start().await;
    check!(client.zrange("z", 1..3) => [("b", 2.0), ("c", 3.0)]);
    check!(client.zrange("missing", ..); names => "");
    check!(client.zrange("z", ..3).rev(); names => "d c b");
    check!(client.zrange("z", ..).limit(0); names => "");
    check!(client.zrange("z", By::score(2.0..)).rev().offset(1).limit(1); names => "c");
    check!(client.zrange("z", By::lex("b"..="c")); names => "b c");
    check!(client.zrevrange("z", 1..).offset(1).limit(1); names => "b");
    check!(client.zrangebyscore("z", 2.0..).offset(1).limit(1); names => "c");
    check!(client.zrevrangebyscore("z", ..4.0).offset(1).limit(1); names => "b");
    check!(client.zrangebylex("words", "m"..).offset(1).limit(2); names => "tea tea茶");
    check!(client.zrevrangebylex("words", .."teb").offset(1).limit(2); names => "tea milk");

    check!(client.zrangestore("out", "z", 0..3).rev().offset(1).limit(1) => 1);
    assert_eq!(client.zrange("out", ..).await?, [("c", 3.0)]);
    check!(client.zrangestore("out", "z", By::score(2.0..)) => 3);
    check!(client.zrangestore("out", "words", By::lex(Lex::prefix("te"))) => 3);
    Ok(())
}

#[tokio::test]
async fn removing() {
    let (_server, client) = start().await;
    check!(client.zrem("z", ["a", "x", "b"]) => 2);
    check!(client.zremrangebyrank("z", 1..) => 3);
    check!(client.zremrangebyscore("z", ..3.0) => 2);
    check!(client.zremrangebylex("words", Lex::prefix("tea")) => 2);
    check!(client.zpopmin("z") => Some(Entry::from(("a", 1))));
    check!(client.zpopmin("missing") => None);
    check!(client.zpopmin("z").count(2); names => "a b");
    check!(client.zpopmax("z") => Some(Entry::from(("d", 4))));
    check!(client.zpopmax("z").count(2); names => "d c");

    let shown =
        |popped: Option<(String, _)>| popped.map(|(key, entries)| key + ": " + &names(entries));
    check!(client.zmpop(["missing", "z", "y"], Side::Min); shown => Some("z: a".to_owned()));
    check!(client.zmpop(["y"], Side::Max).count(2); shown => Some("y: e c".to_owned()));
    check!(client.zmpop(["missing"], Side::Max) => None);
}

#[tokio::test]
async fn combining() -> Outcome {
    let (_server, client) = start().await;
    let both = ["z", "y"];
    check!(client.zunion(both); names => "a b d c e");
    check!(client.zunion(both).weights([1, -1]).aggregate(Aggregate::Min); names => "e c d a b");
    check!(client.zinter(both).aggregate(Aggregate::Sum) => [("d", 5.0), ("c", 13.0)]);
    check!(client.zinter(both).aggregate(Aggregate::Min) => [("d", 1.0), ("c", 3.0)]);
    check!(client.zinter(both).aggregate(Aggregate::Max) => [("d", 4.0), ("c", 10.0)]);
    check!(client.zinter(both).aggregate(Aggregate::Count) => [("c", 2.0), ("d", 2.0)]);
    check!(client.zinter(both).weights([2.0, 0.5]) => [("d", 8.5), ("c", 11.0)]);
    check!(client.zdiff(both) => [("a", 1.0), ("b", 2.0)]);
    check!(client.zintercard(both) => 2);
    check!(client.zintercard(both).limit(1) => 1);

    check!(client.zunionstore("out", both).weights([5, 1]).aggregate(Aggregate::Max) => 5);
    assert_eq!(client.zscore("out", "c").await?, Some(15.0));
    check!(client.zinterstore("out", both).weights([5, 1]).aggregate(Aggregate::Min) => 2);
    assert_eq!(client.zrange("out", ..).await?, [("d", 1.0), ("c", 10.0)]);
    check!(client.zdiffstore("out", ["y", "z"]) => 1);
    assert_eq!(client.zrange("out", ..).await?, [("e", 20.0)]);
    Ok(())
}
