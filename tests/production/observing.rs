//! Info, a key's memory, metrics and the log.

use std::process::Command;

use zset_proto::v1::*;
use zset_test_support::stock::*;

use crate::harness::{BINARY, Process, eventually, waiting_pop, watch};

#[tokio::test]
async fn info_and_metrics_tell_what_happened() {
    let mut command = Command::new(BINARY);
    let server = Process::spawn(command.args(["--metrics-listen", "127.0.0.1:0"]), &[]).unwrap();
    let (mut stub, wire) = (server.stub().await, server.wire().await);
    fill(&stub, "private", 3000).await;
    stub.s_add(sadd("private", ["m"])).await.unwrap_err();
    let _waiter = wire.begin("BZPopMin", &waiting_pop("none")).await;
    let _watch = wire.begin("ZWatch", &watch("private")).await;
    eventually("both are open", async || {
        let info = wire.info().await;
        (info.waiters(), info.watchers(), info.streams()) == (1, 1, 0)
    })
    .await;

    let info = wire.info().await;
    assert_eq!(
        (info.version(), info.keys(), info.connections()),
        (env!("CARGO_PKG_VERSION"), 1, 2)
    );
    assert!((3000 * 16..info.used_memory_bytes()).contains(&info.data_bytes()), "{info:?}");
    assert!(info.used_memory_bytes() < info.max_memory_bytes());
    assert_eq!(info.disk.as_ref().unwrap().fsync(), "always");
    let shows_log = async || wire.info().await.disk.unwrap().log_bytes() > 3000 * 16;
    eventually("the log's size shows", shows_log).await;

    let page = server.http_get("/metrics").await;
    for line in [
        r#"zset_calls_total{command="ZAdd"} 3"#,
        r#"zset_calls_total{command="Pipeline"} 1"#,
        r#"zset_errors_total{command="SAdd",reason="WRONG_TYPE"} 1"#,
        r#"zset_latency_seconds_count{command="SAdd"} 1"#,
        "zset_keys 1",
        "zset_waiters 1",
        "zset_watchers 1",
        "zset_serving 1",
        "zset_snapshot_running 0",
        &format!("zset_max_memory_bytes {}", info.max_memory_bytes.unwrap()),
    ] {
        assert!(page.lines().any(|found| found == line), "no {line}");
    }
    assert!(!page.contains("private"));
    assert!(server.http_get("/").await.starts_with("HTTP/1.1 404"));
}

#[tokio::test]
async fn the_memory_of_a_key_is_about_what_it_added() {
    let server = Process::start("");
    let (stub, wire) = (server.stub().await, server.wire().await);
    let usage = async || call(&stub, MemoryUsageRequest { key: "z".into() }).await.size;
    assert_eq!(usage().await, None);
    let before = wire.info().await.used_memory_bytes();
    fill(&stub, "z", 100_000).await;
    let (added, usage) = (wire.info().await.used_memory_bytes() - before, usage().await.unwrap());
    assert!((added * 2 / 3..added * 4 / 3).contains(&usage), "{usage} of {added}");
}

#[tokio::test]
async fn a_slow_call_is_one_line_of_the_log_whatever_its_key() {
    for (format, start, command) in
        [("text", "2", "command=\"SAdd\""), ("json", "{\"timestamp\":", "\"command\":\"SAdd\"")]
    {
        let server = Process::start(&format!("--slow-call 0s --log-format {format}"));
        let key = format!("a\nforged \u{1b}[2J\"{}", "x".repeat(10_000));
        call(&server.stub().await, sadd(&key, ["private"])).await;
        let log = server.log();
        let slow = log.lines().find(|line| line.contains("slow call")).unwrap();
        assert!(slow.contains(command) && slow.contains("forged") && slow.len() < 500, "{slow}");
        assert!(log.lines().all(|line| line.starts_with(start)), "{log}");
        assert!(!log.contains('\u{1b}') && !log.contains("private"), "{log}");
    }
}
