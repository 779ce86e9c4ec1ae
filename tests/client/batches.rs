//! Pipelines and transactions.

use futures_util::{StreamExt, TryStreamExt};
use zset_client::{AnyCommand, Comparison, Error, Guard, Reason, proto::v1};

use crate::{Outcome, every_way::reset, start};

#[tokio::test]
async fn a_pipeline_goes_on_after_a_failed_command() -> Outcome {
    let (_server, client) = start().await;
    let commands = (client.sadd("s", ["a"]), client.zcard("s"), client.smembers("s"));
    let (added, wrong, members) = client.pipeline(commands).await;
    assert_eq!(added?, 1);
    assert_eq!(wrong.unwrap_err().reason(), Some(Reason::WrongType));
    assert_eq!(members?, ["a"]);
    Ok(())
}

#[tokio::test]
async fn replies_have_the_shape_of_the_batch() -> Outcome {
    let (_server, client) = start().await;
    let add = |step| client.zincrby("z", "a", step);
    let batch = || (vec![vec![add(1.0), add(2.0)], vec![], vec![add(3.0)]], (client.del(["z"]),));
    assert_eq!(client.transaction(batch()).await?, (vec![vec![1.0, 3.0], vec![], vec![6.0]], (1,)));
    let results = client.pipeline(batch()).await;
    assert_eq!(results, (vec![vec![Ok(1.0), Ok(3.0)], vec![], vec![Ok(6.0)]], (Ok(1),)));
    Ok(())
}

#[tokio::test]
async fn empty_batches_give_nothing() -> Outcome {
    let (_server, client) = start().await;
    let nothing = Vec::<AnyCommand>::new;
    assert_eq!(client.pipeline(nothing()).await, []);
    assert_eq!(client.pipeline_stream(nothing()).next().await, None);
    assert_eq!(client.transaction(nothing()).await?, []);
    Ok(())
}

#[tokio::test]
async fn any_command_keeps_its_error() {
    let (_server, client) = start().await;
    let commands: Vec<AnyCommand> = vec![
        client.sadd("s", ["a"]).into(),
        client.srandmember("s").count_with_repeats(100_000).into(),
        client.zcard("s").into(),
    ];
    let results = client.pipeline(commands).await;
    assert!(matches!(results[..], [Ok(()), Ok(()), Err(Error::Refused(_))]), "{results:?}");
}

#[tokio::test]
async fn a_pipeline_holds_transactions() {
    let (_server, client) = start().await;
    let likes = ["ada", "bob", "ada"].map(|user| {
        let steps = (client.sadd("liked by", [user]), client.zincrby("likes", "post", 1.0));
        client.transaction(steps).guard(Guard::member_absent("liked by", user))
    });
    let results: Vec<_> = client.pipeline_stream(likes).collect().await;
    assert_eq!(results, [Ok((1, 1.0)), Ok((1, 2.0)), Err(Error::GuardFailed { guard: 0 })]);
}

#[tokio::test]
async fn a_failed_transaction_names_its_command_and_changes_nothing() -> Outcome {
    let (_server, client) = start().await;
    let failing =
        || client.transaction((client.sadd("s", ["a"]), client.ping(), client.zcard("s")));
    for error in [failing().await.unwrap_err(), client.pipeline(failing()).await.unwrap_err()] {
        assert!(matches!(error, Error::Refused(_)), "{error:?}");
        assert_eq!((error.reason(), error.command_index()), (Some(Reason::WrongType), Some(2)));
    }
    assert_eq!(client.dbsize().await?, 0);
    Ok(())
}

#[tokio::test]
async fn guards() {
    let (_server, client) = start().await;
    reset(&client).await;
    let mut cases = vec![
        (Guard::exists("z"), true),
        (Guard::exists("x"), false),
        (Guard::missing("z"), false),
        (Guard::missing("x"), true),
        (Guard::member_present("s", "a"), true),
        (Guard::member_present("s", "x"), false),
        (Guard::member_absent("z", "a"), false),
        (Guard::member_absent("z", "x"), true),
    ];
    for value in 3..=5_u8 {
        let comparisons = [
            (Comparison::Eq, 4 == value),
            (Comparison::Ne, 4 != value),
            (Comparison::Lt, 4 < value),
            (Comparison::Le, 4 <= value),
            (Comparison::Gt, 4 > value),
            (Comparison::Ge, 4 >= value),
        ];
        for (comparison, holds) in comparisons {
            cases.push((Guard::score("z", "d", comparison, value.into()), holds));
            cases.push((Guard::cardinality("t", comparison, value.into()), holds));
        }
    }
    for (guard, holds) in cases {
        let transaction = client.transaction(client.zcard("z")).guard(Guard::exists("z"));
        let expected = if holds { Ok(4) } else { Err(Error::GuardFailed { guard: 1 }) };
        assert_eq!(transaction.guard(guard.clone()).await, expected, "{guard:?}");
    }
}

#[tokio::test]
async fn a_raw_pipeline_answers_each_command_before_the_next_is_known() -> Outcome {
    let (_server, client) = start().await;
    let (sender, commands) = futures_channel::mpsc::unbounded();
    let mut replies = client.raw().pipeline(commands).await?;

    sender.unbounded_send(v1::Command::default()).unwrap();
    let Some(v1::reply::Kind::Error(error)) = replies.try_next().await?.unwrap().kind else {
        panic!("an empty command was not refused");
    };
    assert_eq!(Error::from(error).reason(), Some(Reason::MissingField));

    sender.unbounded_send(v1::DbSizeRequest {}.into()).unwrap();
    assert_eq!(replies.try_next().await?, Some(v1::DbSizeResponse { count: Some(0) }.into()));
    drop(sender);
    assert_eq!(replies.next().await, None);
    Ok(())
}

#[tokio::test]
async fn calls_can_be_spawned() -> Outcome {
    let (_server, client) = start().await;
    let work = async move {
        let names = ["a", "b"].map(String::from);
        let adds = names.iter().map(|name| client.sadd("s", [name]));
        let mut results = client.pipeline_stream(adds);
        while let Some(added) = results.next().await {
            added?;
        }
        let reads = names.iter().map(|name| client.sismember("s", name));
        client.pipeline_stream(reads).try_collect::<Vec<_>>().await?;
        client.pipeline((client.ping(), client.scard("s"))).await.1?;
        client.transaction((client.ping(), client.scard("s"))).await?;
        client.smembers("s").stream().await?.try_collect::<Vec<_>>().await
    };
    assert_eq!(tokio::spawn(work).await.unwrap()?, ["a", "b"]);
    Ok(())
}
