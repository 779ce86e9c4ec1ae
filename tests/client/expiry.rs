//! Expiry that a write sets, and the expiry of members.

use std::time::Duration;

use zset_client::{Ttl, When};

use crate::{Outcome, START, every_way::check, start_with_clock};

const HOUR: Duration = Duration::from_hours(1);

fn after(after: Duration) -> Ttl {
    Ttl::Expires { after, at: *START + after }
}

#[tokio::test]
async fn a_write_sets_the_expiry_of_its_key() -> Outcome {
    let (_server, client, _clock) = start_with_clock().await;
    check!(client.zadd("z", [("x", 1)]).key_ttl(HOUR) => 1);
    client.zincrby("z", "x", 1.0).key_ttl_nx(HOUR * 2).await?;
    assert_eq!(client.ttl("z").await?, after(HOUR));
    client.zincrby("z", "x", 1.0).key_ttl_nx(HOUR * 2).key_ttl(HOUR * 3).await?;
    assert_eq!(client.ttl("z").await?, after(HOUR * 3));
    check!(client.sadd("s", ["x"]).key_ttl_nx(HOUR) => 1);
    assert_eq!(client.ttl("s").await?, after(HOUR));
    Ok(())
}

#[tokio::test]
async fn a_store_sets_the_expiry_of_its_destination() -> Outcome {
    let (_server, client, _clock) = start_with_clock().await;
    macro_rules! check_store {
        ($store:ident($($argument:expr),+) => $count:expr) => {
            check!(client.$store("stored", $($argument),+).key_ttl(HOUR) => $count);
            assert_eq!(client.ttl("stored").await?, after(HOUR));
        };
    }
    check_store!(zrangestore("z", 0..3) => 3);
    check_store!(zunionstore(["z", "y"]) => 5);
    check_store!(zinterstore(["z", "y"]) => 2);
    check_store!(zdiffstore(["z", "y"]) => 2);
    check_store!(sunionstore(["s", "t"]) => 5);
    check_store!(sinterstore(["s", "t"]) => 2);
    check_store!(sdiffstore(["s", "t"]) => 1);
    Ok(())
}

#[tokio::test]
async fn a_write_sets_the_expiry_of_its_members() -> Outcome {
    let (_server, client, clock) = start_with_clock().await;
    check!(client.zadd("z", [("a", 1)]).member_ttl(HOUR) => 0);
    client.zincrby("z", "b", 1.0).member_ttl(HOUR * 2).await?;
    client.sadd("s", ["a"]).member_ttl(HOUR).await?;
    let expiries = client.member_ttl("z", ["a", "b", "c"]).await?;
    assert_eq!(expiries, [after(HOUR), after(HOUR * 2), Ttl::Never]);

    clock.advance(3_600_000);
    assert_eq!(client.zrank("z", "b").await?, Some(0));
    assert_eq!(client.smembers("s").await?, ["b", "c"]);
    Ok(())
}

#[tokio::test]
async fn members_expire_afterwards() -> Outcome {
    let (_server, client, _clock) = start_with_clock().await;
    check!(client.member_ttl("s", ["a", "x"]) => [Ttl::Never, Ttl::Missing]);
    check!(client.persist_members("s", ["a"]) => [false]);
    check!(client.expire_members("s", ["a", "x"], HOUR) => [true, false]);
    check!(client.expire_members("z", ["a"], HOUR).xx() => [false]);
    check!(client.expire_members("z", ["a"], HOUR).gt() => [false]);
    check!(client.expire_members("z", ["a"], *START + HOUR).lt() => [true]);
    assert_eq!(client.expire_members("z", ["a"], HOUR * 2).lt().await?, [false]);
    assert_eq!(client.expire_members("z", ["a", "b"], HOUR * 2).nx().await?, [false, true]);
    assert_eq!(client.member_ttl("z", ["a", "b"]).await?, [after(HOUR), after(HOUR * 2)]);
    assert_eq!(client.persist_members("z", ["a", "c"]).await?, [true, false]);

    check!(client.expire_members("z", ["a"], When::After(Duration::ZERO)) => [true]);
    assert_eq!(client.zcard("z").await?, 3);
    Ok(())
}
