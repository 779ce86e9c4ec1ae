//! Where the files are, who may use them, and which versions are refused.

use std::{os::unix::fs::PermissionsExt, path::Path};

use rustix::process::Signal;

use crate::harness::{
    Files, Site, assert_mentions,
    layout::{self, log_name},
    ledger::Ledger,
    process::{Process, failure},
    samples::{CRASHED_WITH_SEVERAL_LOGS, Damage, End, Sample},
};

#[tokio::test]
async fn with_no_flags_the_data_is_kept_in_zset_data() {
    let (mut site, mut ledger) = (Site::new(), Ledger::new("", 0));
    site.disk.directory.set_file_name("zset-data");
    for signal in [Signal::KILL, Signal::TERM, Signal::INT] {
        let (process, stub) = Process::start(&site, "").await;
        ledger.resume(&stub).await;
        ledger.steps(&stub, 2).await;
        drop(stub);
        process.end(signal).await;
    }
    assert_eq!(site.names("snapshot-"), [layout::snapshot_name(6)]);
}

#[tokio::test]
async fn in_memory_makes_no_file_and_takes_no_directory() {
    let site = Site::new();
    let (process, stub) = Process::start(&site, "--in-memory").await;
    Ledger::new("", 0).steps(&stub, 1).await;
    process.end(Signal::TERM).await;
    assert_mentions(&failure(&site, "--in-memory --data-dir data").await, &["--in-memory"]);
    assert_eq!(site.root.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_second_server_and_a_repair_are_refused_while_one_runs() {
    let (site, mut ledger) = (Site::new(), Ledger::new("", 0));
    let (server, stub) = site.start();
    ledger.steps(&stub, 1).await;
    let files = site.files();
    for arguments in ["--data-dir data", "repair --data-dir data"] {
        assert_mentions(&failure(&site, arguments).await, &["data is in use by another"]);
    }
    assert_mentions(&site.refusal(), &["in use"]);
    assert!(site.files() == files);
    ledger.steps(&stub, 1).await;
    drop(server);
    ledger.resume(&site.start().1).await;
}

#[tokio::test]
async fn a_newer_format_is_refused() {
    let files = Sample::after(CRASHED_WITH_SEVERAL_LOGS).await.files;
    for name in files.keys() {
        let mut files = files.clone();
        layout::set_format_version(files.get_mut(name).unwrap(), 2);
        assert_refused_as_newer(&files, &[name, "format 2"]);
    }
}

#[tokio::test]
async fn unknown_command_rules_are_refused_even_in_the_last_entry() {
    let files = Sample::after(&[End::Crash]).await.files;
    for (frame, is_readable) in [(0, true), (1, true), (1, false)] {
        let mut files = files.clone();
        layout::forge(files.get_mut(&log_name(1)).unwrap(), frame, |entry| {
            assert_eq!((entry[0], entry[2]), (1 << 3, 2 << 3), "the rules, then the time");
            entry[1] = 99;
            if !is_readable {
                // A number in the field of the commands.
                entry[2] = 5 << 3;
            }
        });
        assert_refused_as_newer(&files, &[&log_name(1), "rules of version 99"]);
    }
}

fn assert_refused_as_newer(files: &Files, parts: &[&str]) {
    let site = Site::holding(files);
    for message in [
        site.refusal(),
        zset_server::repair(site.path(), &Default::default()).unwrap_err().to_string(),
    ] {
        assert_mentions(&message, parts);
        assert_mentions(&message, &["newer zset-server"]);
    }
    assert!(site.files() == *files);
}

#[tokio::test]
async fn what_the_server_makes_is_for_its_owner_alone() {
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    let mut site = Site::new();
    site.disk.directory.push("nested");
    let (server, stub) = site.start();
    Ledger::new("", 0).steps(&stub, 1).await;
    server.shut_down().await;
    assert_eq!([site.path(), site.path().parent().unwrap()].map(mode), [0o700; 2]);

    let sample = Sample::after(&[End::Crash]).await;
    let torn =
        Site::holding(&sample.with(&Damage { name: log_name(1), offset: 2000, flip: Some(1) }));
    drop(torn.start());
    for (site, kind) in [(&site, "log-"), (&site, "snapshot-"), (&torn, "torn-")] {
        assert_eq!(mode(&site.path().join(&site.names(kind)[0])), 0o600, "{kind}");
    }
}
