//! Loading and draining.

use std::process::Command;

use prost::Message;
use tokio::net::{TcpListener, TcpStream};
use tonic_health::pb::{HealthCheckResponse, health_check_response::ServingStatus};
use zset_proto::{Reason, v1::*};
use zset_server::{Config, Server};
use zset_test_support::stock::*;

use crate::harness::{
    Process, assert_refused, endless, eventually, waiting_pop, watch,
    wire::{Exchange, HEALTH_WATCH, Wire, prefix},
};

async fn next_status(health: &mut Exchange) -> ServingStatus {
    health.reply::<HealthCheckResponse>().await.status()
}

#[tokio::test(flavor = "multi_thread")]
async fn while_loading_health_is_not_serving_and_calls_wait() {
    let source = Process::start("");
    fill(&source.stub().await, "z", 3).await;
    let backup = source.wire().await.ask("zset.v1.AdminService/Backup", &[]).await.unwrap();
    // Loading from a pipe lasts until the test writes to it.
    let pipe = source.directory().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let config = Config { restore: Some(pipe.clone()), ..Config::default() };
    let _server = tokio::spawn(Server::start(listener, config));

    let wire = Wire::connect(&address).await;
    let mut early = wire.begin("ZCard", &ZCardRequest { key: "z".into() }).await;
    let mut health = wire.begin(HEALTH_WATCH, &()).await;
    let while_loading = next_status(&mut health).await;
    std::fs::write(pipe, BackupResponse::decode(&backup[..]).unwrap().data()).unwrap();
    assert_eq!(while_loading, ServingStatus::NotServing);
    assert_eq!(next_status(&mut health).await, ServingStatus::Serving);
    assert_eq!(early.reply::<ZCardResponse>().await.count(), 3);
}

#[tokio::test]
async fn sigterm_ends_every_open_call_and_waits_for_nobody_for_ever() {
    let mut server = Process::start("--metrics-listen 127.0.0.1:0 --stall-timeout 1h");
    fill(&server.stub().await, "z", 1).await;
    let wire = server.wire().await;
    let mut health = wire.begin(HEALTH_WATCH, &()).await;
    assert_eq!(next_status(&mut health).await, ServingStatus::Serving);
    let open = [
        wire.open("Pipeline").await.unwrap(),
        wire.begin("ZRandMember", &endless("z")).await,
        wire.begin("BZPopMin", &waiting_pop("none")).await,
        wire.begin("ZWatch", &watch("z")).await,
    ];
    // These three never finish.
    let _silent = TcpStream::connect(&server.address).await.unwrap();
    let _unread = wire.begin("ZRandMember", &endless("z")).await;
    let mut half_sent = wire.open("ZAdd").await.unwrap();
    half_sent.send(prefix(100));
    eventually("all are open", async || {
        let info = wire.info().await;
        (info.streams(), info.waiters(), info.watchers()) == (3, 1, 1)
    })
    .await;

    server.terminate();
    assert_eq!(next_status(&mut health).await, ServingStatus::NotServing);
    for mut exchange in open {
        assert_refused(exchange.outcome().await, Reason::ShuttingDown);
    }
    assert!(server.http_get("/metrics").await.contains("zset_serving 0"));
    assert!(server.ended().await.success());
}
