//! The token file, and set-ups that are refused at the start.

use prost::Message;
use zset_proto::Reason;
use zset_test_support::stock::*;

use crate::harness::{Process, assert_refused};

const SECRET: &str = "Zm9v-s3cr3t_t0ken==";

fn start(flags: &str, file: &str) -> Result<Process, String> {
    let file = file.replace("SECRET", SECRET);
    Process::try_start(&format!("--token-file tokens {flags}"), &[("tokens", file.as_bytes())])
}

#[tokio::test]
async fn a_file_means_the_same_however_it_was_saved() {
    for file in [
        "SECRET read-only prefix=茶:",
        "\u{feff}SECRET read-only prefix=茶:\r\n",
        "# Tokens\n\n  SECRET\tPREFIX=茶:\u{a0}Read-Only  # for reports\n \nother\n",
    ] {
        let server = start("", file).unwrap();
        let wire = server.wire().await.with("authorization", format!("bearer {SECRET}"));
        wire.ask("ZRange", &zrange("茶:a").encode_to_vec()).await.unwrap();
        let (foreign, write) = (zrange("a").encode_to_vec(), sadd("茶:a", ["m"]).encode_to_vec());
        assert_refused(wire.ask("ZRange", &foreign).await, Reason::AccessDenied);
        assert_refused(wire.ask("SAdd", &write).await, Reason::AccessDenied);
    }
}

#[test]
fn a_doubtful_file_stops_the_start_and_is_not_repeated() {
    for (file, cause) in [
        ("# none\n", "no token"),
        ("a\nSECRET,read-only", "line 2"),
        ("\"SECRET\"", "line 1"),
        ("SECRET readonly", "word 2"),
        ("name SECRET", "word 2"),
        ("SECRET prefix=", "word 2"),
        ("SECRET prefix=a prefix=b", "word 3"),
        ("SECRET prefix=\"a:\"", "quotes"),
        ("SECRET prefix=a:*", "pattern"),
        ("SECRET admin prefix=a", "cannot have a prefix"),
        ("Tokens\nSECRET", "a heading"),
        ("read-only SECRET", "must come first"),
        ("SECRET\nSECRET read-only", "earlier line"),
        ("SECRET\n=====", "line 2"),
    ] {
        let error = start("", file).err().expect(file);
        assert!(error.contains(cause) && error.contains("--token-file"), "{file}: {error}");
        assert!(!error.contains("s3cr3t"), "{error}");
    }
    assert!(Process::try_start("--token-file absent", &[]).err().unwrap().contains("absent"));
}

#[tokio::test]
async fn no_token_reaches_a_log_an_error_or_the_metrics() {
    let flags = "--log trace --slow-call 0s --metrics-listen 127.0.0.1:0";
    let server = start(flags, "SECRET read-only").unwrap();
    let mut seen = String::new();
    for header in ["Bearer SECRET", "Bearer SECRETx", "SECRET", "Basic SECRET"] {
        let wire = server.wire().await.with("authorization", header.replace("SECRET", SECRET));
        seen += &format!("{:?}", wire.ask("SAdd", &sadd("s", ["m"]).encode_to_vec()).await.err());
    }
    seen += &(server.http_get("/metrics").await + &server.log());
    assert!(seen.contains("TRACE") && seen.contains("BAD_TOKEN"));
    assert_eq!(seen.lines().find(|line| line.contains("s3cr3t")), None);
}

#[test]
fn an_open_door_beyond_loopback_is_refused() {
    let error = Process::try_start("--listen 0.0.0.0:0", &[]).err().unwrap();
    assert!(error.contains("--allow-anonymous"), "{error}");
    let error = Process::try_start("--listen 0.0.0.0:0 --behind-tls-proxy", &[]).err().unwrap();
    assert!(error.contains("--allow-anonymous"), "{error}");
    for flags in ["--listen 0.0.0.0:0", "--listen 0.0.0.0:0 --allow-anonymous"] {
        assert!(start(flags, "SECRET").err().unwrap().contains("--behind-tls-proxy"));
    }
}

#[test]
fn a_limit_that_would_refuse_everything_is_refused() {
    for flags in ["--max-memory 0", "--max-memory 512", "--max-connections 0", "--stall-timeout 0s"]
    {
        let error = Process::try_start(flags, &[]).err().expect(flags);
        assert!(error.contains(flags.split(' ').next().unwrap()), "{error}");
    }
}
