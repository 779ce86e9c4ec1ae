//! What the fuzzers share.

pub mod files;

use std::{fs, path::PathBuf};

use tempfile::TempDir;
use zset_proto::v1::*;
use zset_server::{Millis, fuzzing::Data};

/// The time at which the scripts in tests/cases stand.
pub const NOW: Millis = 1_800_000_000_000;
pub const CENTURY: Millis = 100 * 365 * 86_400_000;

/// A new directory that holds one file.
pub fn save(name: &str, bytes: &[u8]) -> (TempDir, PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(name);
    fs::write(&path, bytes).unwrap();
    (directory, path)
}

pub fn keys(data: &Data, pattern: Option<String>) -> Vec<String> {
    match data.run(&ScanRequest { pattern, ..Default::default() }.into(), NOW).kind {
        Some(reply::Kind::Scan(scan)) => scan.keys,
        _ => Vec::new(),
    }
}

/// Data that a server took in must be readable, survive a snapshot, and be able to expire.
pub fn exercise(data: &Data) {
    data.purge(NOW);
    for key in keys(data, None) {
        data.run(&ZDiffRequest { keys: vec![key] }.into(), NOW);
    }
    let (_directory, backup) = save("backup", &data.snapshot());
    assert_eq!(Data::restore(&backup).unwrap().key_count(), data.key_count());
    data.purge(NOW + CENTURY);
}
