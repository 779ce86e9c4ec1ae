//! Every key command and option.

use std::time::{Duration, SystemTime};

use zset_client::{KeyType, Ttl};

use crate::{
    Outcome,
    every_way::{check, reset},
    start,
};

const HOUR: Duration = Duration::from_hours(1);

#[tokio::test]
async fn keys() -> Outcome {
    let (_server, client) = start().await;
    check!(client.del(["z", "s", "missing"]) => 2);
    check!(client.exists(["z", "z", "missing"]) => 2);
    check!(client.key_type("z") => Some(KeyType::ZSet));
    check!(client.key_type("s") => Some(KeyType::Set));
    check!(client.key_type("missing") => None);
    check!(client.object_encoding("z") => Some("ziplist".to_owned()));
    check!(client.object_encoding("missing") => None);
    check!(client.rename("z", "s").nx() => false);
    check!(client.rename("z", "s") => true);
    assert_eq!(client.zcard("s").await?, 4);
    check!(client.copy("z", "y") => false);
    check!(client.copy("z", "y").replace() => true);
    assert_eq!(client.zcard("y").await?, 4);
    check!(client.ping() => "PONG");
    check!(client.ping().message("") => "");
    Ok(())
}

#[tokio::test]
async fn the_whole_keyspace() -> Outcome {
    let (_server, client) = start().await;
    reset(&client).await;
    assert_eq!(client.dbsize().await?, 7);
    let mut sorted_sets = client.scan().key_type(KeyType::ZSet).await?;
    sorted_sets.sort();
    assert_eq!(sorted_sets, ["ties", "words", "y", "z"]);

    let long_set_names = client.scan().pattern("???*").key_type(KeyType::Set);
    let (size, keys) = client.pipeline((client.dbsize(), long_set_names)).await;
    assert_eq!((size?, keys?), (7, vec!["one".to_owned()]));
    Ok(())
}

#[tokio::test]
async fn expiry() -> Outcome {
    let (_server, client) = start().await;
    check!(client.ttl("missing") => Ttl::Missing);
    check!(client.ttl("z") => Ttl::Never);
    check!(client.persist("z") => false);
    check!(client.expire("missing", HOUR) => false);
    check!(client.expire("z", HOUR).xx() => false);
    check!(client.expire("z", HOUR).gt() => false);
    check!(client.expire("z", HOUR).lt() => true);
    assert!(!client.expire("z", HOUR * 2).lt().await?);
    assert!(!client.expire("z", HOUR / 2).nx().await?);
    let ttl = client.ttl("z").await?;
    assert!(matches!(ttl, Ttl::Expires { after, .. } if HOUR / 2 < after && after <= HOUR));
    assert!(client.persist("z").await?);

    let moment = SystemTime::UNIX_EPOCH + Duration::from_millis(7_000_000_000_123);
    check!(client.expireat("z", moment) => true);
    assert!(matches!(client.ttl("z").await?, Ttl::Expires { at, .. } if at == moment));
    check!(client.expire("z", Duration::ZERO) => true);
    assert_eq!(client.ttl("z").await?, Ttl::Missing);
    Ok(())
}
