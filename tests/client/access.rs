//! Tokens, TLS and client certificates.

use zset_client::{Builder, Client, Error, Reason};
use zset_test_support::TestServer;

use crate::{
    Outcome,
    credentials::{ADMIN, Credentials, READER, SERVER_NAME},
    refusal, start,
};

/// Why `builder` is refused before it connects.
async fn fault(builder: Builder) -> String {
    match builder.connect().await {
        Err(Error::Invalid(failure)) => failure.message,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn the_token_goes_with_every_kind_of_call() -> Outcome {
    let server = TestServer::start_with(Credentials::new().tokens_only());
    let client = Client::builder(server.address()).token(format!("{ADMIN}\r\n")).connect().await?;
    assert_eq!(client.zadd("z", [("a", 1)]).await?, 1);
    assert_eq!(client.pipeline(client.zcard("z")).await?, 1);
    assert_eq!(client.auto_pipelined().zcard("z").await?, 1);
    assert_eq!(client.zwatch("z", ..).await?.next().await.unwrap()?, [("a", 1.0)]);
    assert_eq!(client.info().await?.keys, 1);
    assert!(client.backup().await?.chunks.next().await.unwrap().is_ok());
    Ok(())
}

#[tokio::test]
async fn a_missing_wrong_or_weak_token_is_refused_by_either_route() -> Outcome {
    let server = TestServer::start_with(Credentials::new().tokens_only());
    let anonymous = Client::builder(server.address());
    for (builder, reason) in [
        (anonymous.clone(), Reason::BadToken),
        (anonymous.clone().token("s3cret-wrong"), Reason::BadToken),
        (anonymous.token(READER), Reason::AccessDenied),
    ] {
        let plain = builder.clone().connect().await?;
        for client in [plain.auto_pipelined(), plain] {
            let added = client.sadd("s", ["a"]).await;
            let shown = format!("{builder:?} {client:?} {:?} {added:?}", client.ping());
            assert!(!shown.contains("s3cret"), "{shown}");
            assert_eq!([refusal(added), refusal(client.info().await)], [reason; 2]);
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_token_that_is_no_word_is_refused_unseen() {
    let (server, _client) = start().await;
    for token in ["", " \n", "s3cret admin", "s3cret\nmore", "s3creté"] {
        let message = fault(Client::builder(server.address()).token(token)).await;
        assert_eq!(message, "the token must be one word of ASCII");
    }
}

#[tokio::test]
async fn a_token_leaves_loopback_in_clear_text_only_if_allowed() -> Outcome {
    let server = TestServer::start_with(Credentials::new().tokens_only());
    // This reaches the same server, by an address that is not loopback.
    let builder = Client::builder(server.address().replace("127.0.0.1", "0.0.0.0")).token(ADMIN);
    assert!(fault(builder.clone()).await.contains("clear text"));
    assert_eq!(builder.allow_clear_text_token().connect().await?.ping().await?, "PONG");
    Ok(())
}

#[tokio::test]
async fn both_sides_check_certificates() -> Outcome {
    let (files, foreign) = (Credentials::new(), Credentials::new());
    let server = TestServer::start_with(files.tokens_and_mutual_tls());
    let trusting =
        |address: String| Client::builder(address).token(ADMIN).ca_file(files.path("ca.pem"));
    let unnamed = trusting(server.address());
    let named = trusting(format!("https://{}", server.address())).server_name(SERVER_NAME);
    let as_holder = |of: &Credentials| {
        named.clone().client_certificate(of.path("client.pem"), of.path("client.key"))
    };

    for builder in [unnamed, as_holder(&files).ca_file(foreign.path("ca.pem"))] {
        let error = builder.connect().await.unwrap_err();
        assert!(matches!(error, Error::NotSent(_)), "{error:?}");
        assert!(error.to_string().contains("invalid peer certificate"), "{error}");
    }
    // In TLS 1.3 the server's verdict on the client may come only with the first call.
    for builder in [named.clone(), as_holder(&foreign), Client::builder(server.address())] {
        let added = async { builder.connect().await?.sadd("s", ["a"]).await }.await;
        assert!(added.is_err());
    }
    assert_eq!(as_holder(&files).connect().await?.sadd("s", ["a"]).await?, 1);
    Ok(())
}

#[tokio::test]
async fn a_bad_tls_set_up_names_its_cause() {
    let (files, (server, _client)) = (Credentials::new(), start().await);
    let trusting = |name| Client::builder(server.address()).ca_file(files.path(name));
    let holding =
        |chain, key| trusting("ca.pem").client_certificate(files.path(chain), files.path(key));
    for (builder, cause) in [
        (trusting("absent.pem"), "absent.pem: No such file"),
        (trusting("server.key"), "server.key holds no PEM certificate"),
        (holding("client.pem", "client.pem"), "client.pem holds no PEM unencrypted private key"),
        (holding("client.pem", "server.key"), "KeyMismatch"),
        (trusting("ca.pem").server_name("not a name"), "invalid dns name"),
        (Client::builder(format!("http://{}", server.address())).tls(), "has http://"),
    ] {
        let message = fault(builder).await;
        assert!(message.contains(cause), "{message}");
    }
}
