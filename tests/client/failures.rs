//! Each kind of error, and that nothing is resent.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::{
    io::{copy, copy_bidirectional},
    net::{TcpListener, TcpSocket, TcpStream},
};
use zset_client::{Client, Error, Failure, Reason};

use crate::{Outcome, every_way::reset, start};

#[tokio::test]
async fn addresses() -> Outcome {
    let (server, _client) = start().await;
    let address = server.address();
    assert_eq!(Client::connect(&format!("http://{address}")).await?.ping().await?, "PONG");

    let redis = format!("redis://{address}");
    for bad in ["", "127.0.0.1", "127.0.0.1:port", "127.0.0.1:65536", ":1", "a b:1", &redis] {
        let error = Client::connect(bad).await.unwrap_err();
        assert!(matches!(error, Error::Invalid(_)), "{error:?}");
        assert!(error.to_string().contains(&format!("{bad:?}")), "{error}");
    }
    Ok(())
}

#[tokio::test]
async fn bad_arguments_are_invalid() -> Outcome {
    let (_server, client) = start().await;
    let errors = [
        (client.zadd("z", [("a", f64::NAN)]).await.unwrap_err(), Reason::InvalidValue),
        (client.zadd("z", [("a", 1)]).nx().xx().await.unwrap_err(), Reason::ConflictingFields),
        (client.zrange("", ..).await.unwrap_err(), Reason::MissingField),
        (client.zcount("z", f64::NAN..).await.unwrap_err(), Reason::InvalidValue),
        (client.del(Vec::<String>::new()).await.unwrap_err(), Reason::MissingField),
        (client.expire("z", Duration::MAX).await.unwrap_err(), Reason::InvalidValue),
        (client.sadd("s", ["a"]).key_ttl(Duration::MAX).await.unwrap_err(), Reason::InvalidValue),
        (client.zadd("z", [("a", 1)]).keep_highest(0).await.unwrap_err(), Reason::InvalidValue),
        (client.zclaim("z", Duration::ZERO).await.unwrap_err(), Reason::InvalidValue),
        (client.zack("z", [("a", "no token")]).await.unwrap_err(), Reason::InvalidValue),
        (client.transaction(client.dbsize()).await.unwrap_err(), Reason::NotAllowedHere),
    ];
    for (error, reason) in errors {
        assert!(matches!(error, Error::Invalid(_)) && !error.is_timeout(), "{error:?}");
        assert_eq!(error.reason(), Some(reason), "{error}");
    }
    assert_eq!(client.dbsize().await?, 0);
    Ok(())
}

#[tokio::test]
async fn the_data_refuses_alike_by_either_route() {
    let (_server, client) = start().await;
    reset(&client).await;
    let error = client.zrange("s", ..).stream().await.unwrap_err();
    assert!(matches!(error, Error::Refused(Failure { reason: Some(Reason::WrongType), .. })));
    assert_eq!(client.pipeline(client.zrange("s", ..)).await, Err(error));

    let error = client.rename("missing", "z").await.unwrap_err();
    assert!(matches!(error, Error::Refused(Failure { reason: Some(Reason::NoSuchKey), .. })));
    assert_eq!(client.pipeline(client.rename("missing", "z")).await, Err(error));
}

#[tokio::test]
async fn without_a_server_nothing_is_sent() -> Outcome {
    // A port that stays ours, and that refuses connections unless `listening` is open.
    let bind = |address| {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseport(true).unwrap();
        socket.bind(address).unwrap();
        socket
    };
    let held = bind("127.0.0.1:0".parse().unwrap());
    let address = held.local_addr().unwrap();
    let error = Client::connect(&address.to_string()).await.unwrap_err();
    assert!(matches!(error, Error::NotSent(_)), "{error:?}");
    assert!(error.to_string().contains(&address.to_string()), "{error}");

    let listening = bind(address).listen(1).unwrap();
    let client = Client::connect(&address.to_string()).await?;
    drop(listening);
    // The first call may still find the old connection.
    client.ping().await.unwrap_err();
    assert_eq!(client.zincrby("z", "a", 1.0).await, Err(error.clone()));
    let results = client.pipeline((client.ping(), client.dbsize())).await;
    assert_eq!(results, (Err(error.clone()), Err(error)));
    Ok(())
}

#[tokio::test]
async fn a_write_whose_reply_is_lost_is_not_resent() -> Outcome {
    let (server, observer) = start().await;
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client::connect(&proxy.local_addr().unwrap().to_string()).await?;
    tokio::spawn(async move {
        let sockets = async || {
            (proxy.accept().await.unwrap().0, TcpStream::connect(server.address()).await.unwrap())
        };
        // The first connection passes requests only, and breaks once the write is applied.
        let (mut near, mut far) = sockets().await;
        tokio::select! {
            _ = copy(&mut near, &mut far) => {}
            () = async { while observer.zcard("z").await.unwrap() == 0 {} } => {}
        }
        drop((near, far));
        let (mut near, mut far) = sockets().await;
        _ = copy_bidirectional(&mut near, &mut far).await;
    });

    let error = client.zincrby("z", "a", 1.0).await.unwrap_err();
    assert!(matches!(error, Error::OutcomeUnknown(_)) && !error.is_timeout(), "{error:?}");
    assert_eq!(client.zscore("z", "a").await?, Some(1.0));
    Ok(())
}

#[tokio::test]
async fn a_stream_that_is_cut_short_ends_with_one_error() -> Outcome {
    let (server, client) = start().await;
    client.sadd("s", ["x".repeat(1000)]).await?;
    let mut picks = client.srandmember("s").count_with_repeats(100_000).stream().await?;
    picks.try_next().await?;
    drop(server);
    let rest: Vec<_> = picks.skip_while(|pick| std::future::ready(pick.is_ok())).collect().await;
    assert!(matches!(rest[..], [Err(Error::OutcomeUnknown(_))]), "{rest:?}");
    Ok(())
}

#[tokio::test]
async fn a_broken_pipeline_accounts_for_every_command_it_took() {
    let (server, client) = start().await;
    let mut taken = 0;
    let commands = std::iter::repeat_with(|| {
        taken += 1;
        client.zincrby("z", "a", 1.0)
    });
    let mut results = client.pipeline_stream(commands);
    assert_eq!(results.next().await, Some(Ok(1.0)));
    drop(server);

    let rest: Vec<_> = results.collect().await;
    assert_eq!(1 + rest.len(), taken);
    let unanswered = &rest[rest.iter().position(Result::is_err).unwrap()..];
    assert!(unanswered.iter().all(|result| matches!(result, Err(Error::OutcomeUnknown(_)))));
}

#[tokio::test]
async fn a_stopping_server_sends_waiters_away_and_leaves_pipelines_unknown() -> Outcome {
    let (server, client) = start().await;
    let mut replies = client.raw().pipeline(stream::pending()).await?;
    let stop = async {
        // Calls on one connection start in order, so the pop is at the server after this.
        client.ping().await.unwrap();
        server.shut_down().await;
    };
    let (waiter, pipeline, ()) = tokio::join!(biased; client.bzpopmin(["z"]), replies.next(), stop);
    let (waiter, pipeline) = (waiter.unwrap_err(), pipeline.unwrap().unwrap_err());
    assert!(matches!(waiter, Error::NotSent(_)), "{waiter:?}");
    assert!(matches!(pipeline, Error::OutcomeUnknown(_)), "{pipeline:?}");
    assert_eq!([waiter.reason(), pipeline.reason()], [Some(Reason::ShuttingDown); 2]);
    Ok(())
}

#[tokio::test]
async fn a_pipeline_that_passes_a_limit_is_not_resent() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let metrics = listener.local_addr().unwrap();
    let config =
        zset_test_support::Config { metrics_listener: Some(listener.into()), ..Default::default() };
    let server = zset_test_support::TestServer::start_with(config);
    let client = zset_client::Client::connect(&server.address()).await.unwrap().exactly_once();
    let too_large = client.sadd("s", vec!["x".repeat(1 << 20); 17]);
    let error = client.pipeline(too_large).await.unwrap_err();
    assert_eq!(error.reason(), Some(zset_client::Reason::LimitExceeded));

    let mut socket = std::net::TcpStream::connect(metrics).unwrap();
    std::io::Write::write_all(&mut socket, b"GET /metrics HTTP/1.1\r\n\r\n").unwrap();
    let page = std::io::read_to_string(socket).unwrap();
    assert!(page.contains("zset_calls_total{command=\"Pipeline\"} 1\n"), "{page}");
}
