//! The binary.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use tonic::transport::Endpoint;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use zset_proto::v1::ObjectEncodingRequest;
use zset_test_support::stock::*;

fn server() -> Command {
    Command::new(env!("CARGO_BIN_EXE_zset-server"))
}

#[tokio::test]
async fn it_says_where_it_listens_takes_variables_and_stops_on_sigterm() {
    let mut command = server();
    command.arg("--in-memory").stdout(Stdio::piped()).stderr(Stdio::null());
    command.env("ZSET_LISTEN", "127.0.0.1:0").env("ZSET_MAX_ZIPLIST_ENTRIES", "1");
    let mut child = scopeguard::guard(command.spawn().unwrap(), |mut child| _ = child.kill());
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (_, address) = line.split_once(" listening on ").unwrap();

    let channel = Endpoint::from_shared(format!("http://{address}")).unwrap().connect().await;
    let check = HealthCheckRequest { service: "zset.v1.ZSetService".into() };
    let health = HealthClient::new(channel.unwrap()).check(check).await.unwrap();
    assert_eq!(health.into_inner().status(), ServingStatus::Serving);
    let stub = connect(address).await;
    fill(&stub, "z", 2).await;
    assert_eq!(call(&stub, ObjectEncodingRequest { key: "z".into() }).await.encoding(), "skiplist");

    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert!(tokio::task::spawn_blocking(move || child.wait()).await.unwrap().unwrap().success());
}

#[test]
fn every_flag_has_a_variable() {
    let help = String::from_utf8(server().arg("--help").output().unwrap().stdout).unwrap();
    let flags = help.lines().filter(|line| line.starts_with("      --")).count();
    assert!(flags >= 5);
    assert_eq!(help.matches("ZSET_").count(), flags, "{help}");
}

#[test]
fn a_taken_address_is_named() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let output = server().args(["--in-memory", "--listen", &address]).output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains(&address));
}
