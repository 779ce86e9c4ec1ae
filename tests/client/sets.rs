//! Every set command and option.

use crate::{Outcome, every_way::check, start};

#[tokio::test]
async fn members() -> Outcome {
    let (_server, client) = start().await;
    check!(client.sadd("s", ["a", "x", ""]) => 2);
    check!(client.srem("s", ["a", "x"]) => 1);
    check!(client.scard("s") => 3);
    check!(client.sismember("s", "a") => true);
    check!(client.sismember("s", "x") => false);
    check!(client.smismember("s", ["x", "a"]) => [false, true]);
    check!(client.smembers("s") => ["a", "b", "c"]);
    check!(client.sscan("s") => ["a", "b", "c"]);
    check!(client.sscan("s").pattern("[^b]") => ["a", "c"]);
    check!(client.smove("s", "t", "x") => false);
    check!(client.smove("s", "t", "a") => true);
    assert_eq!(client.smembers("s").await?, ["b", "c"]);
    Ok(())
}

#[tokio::test]
async fn picking() -> Outcome {
    let (_server, client) = start().await;
    check!(client.srandmember("one") => Some("a".to_owned()));
    check!(client.srandmember("missing") => None);
    check!(client.srandmember("one").count(3) => ["a"]);
    check!(client.srandmember("one").count_with_repeats(3) => ["a", "a", "a"]);
    check!(client.spop("one") => Some("a".to_owned()));
    check!(client.spop("missing") => None);
    check!(client.spop("t").count(3); |members| members.len() => 3);
    assert_eq!(client.scard("t").await?, 1);
    Ok(())
}

#[tokio::test]
async fn combining() -> Outcome {
    let (_server, client) = start().await;
    let both = ["s", "t"];
    check!(client.sunion(both) => ["a", "b", "c", "d", "e"]);
    check!(client.sinter(both) => ["b", "c"]);
    check!(client.sdiff(both) => ["a"]);
    check!(client.sunioncard(both) => 5);
    check!(client.sunioncard(both).limit(4) => 4);
    check!(client.sintercard(both) => 2);
    check!(client.sintercard(both).limit(1) => 1);
    check!(client.sdiffcard(both) => 1);
    check!(client.sdiffcard(both).limit(0) => 0);
    check!(client.sunionstore("out", both) => 5);
    check!(client.sinterstore("out", both) => 2);
    check!(client.sdiffstore("out", both) => 1);
    assert_eq!(client.smembers("out").await?, ["a"]);
    Ok(())
}
