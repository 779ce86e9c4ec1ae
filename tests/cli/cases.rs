//! Runs the scripts in tests/cases: each command is followed by its indented `--json` reply.

use std::{collections::BTreeSet, fs, sync::Arc};

use zset_cli::Request;
use zset_test_support::{Config, TestClock, ZiplistLimits};

use crate::harness::{Cli, REPOSITORY};

const ANY_ERROR: &str = "error:";
/// Its answers depend on the thresholds.
const ENCODINGS: &str = "encodings.txt";

struct Script {
    name: String,
    /// Commands with their replies.
    cases: Vec<(String, String)>,
}

fn scripts() -> Vec<Script> {
    let read = |file: fs::DirEntry| {
        let name = file.file_name().into_string().unwrap();
        let text = fs::read_to_string(file.path()).unwrap();
        let mut lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let mut cases = Vec::new();
        while let Some(command) = lines.next() {
            let reply = lines.next().and_then(|line| line.strip_prefix("  "));
            let reply = reply.unwrap_or_else(|| panic!("{name}: no reply under {command}"));
            cases.push((command.to_owned(), reply.to_owned()));
        }
        Script { name, cases }
    };
    fs::read_dir(format!("{REPOSITORY}/tests/cases"))
        .unwrap()
        .map(Result::unwrap)
        .map(read)
        .collect()
}

fn check(scripts: impl IntoIterator<Item = Script>, ziplist: ZiplistLimits) {
    let mut faults = Vec::new();
    for Script { name, cases } in scripts {
        let clock = Arc::new(TestClock::default());
        let cli = Cli::start_with(Config { ziplist, clock, ..Config::default() });
        let input: String = cases.iter().map(|(command, _)| format!("{command}\n")).collect();
        let outcome = cli.feed("--json", input);
        assert_eq!(outcome.stdout.lines().count(), cases.len(), "{name}: {}", outcome.stderr);
        for ((command, expected), got) in cases.iter().zip(outcome.stdout.lines()) {
            if got != expected && !(expected == ANY_ERROR && got.starts_with(ANY_ERROR)) {
                faults.push(format!("{name}: {command}\n  expected {expected}\n       got {got}"));
            }
        }
        assert_eq!(outcome.status, i32::from(outcome.stdout.contains(ANY_ERROR)), "{name}");
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn with_default_thresholds() {
    check(scripts(), Config::default().ziplist);
}

#[test]
fn with_skiplists_only() {
    let scripts = scripts().into_iter().filter(|script| script.name != ENCODINGS);
    check(scripts, ZiplistLimits { max_entries: 0, ..Config::default().ziplist });
}

fn successful_commands() -> Vec<String> {
    let cases = scripts().into_iter().flat_map(|script| script.cases);
    cases.filter(|(_, reply)| !reply.starts_with(ANY_ERROR)).map(|(command, _)| command).collect()
}

#[test]
fn every_command_in_the_help_has_a_case() {
    let help = Cli::start().run("help").success();
    let listed = help.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let commands = successful_commands();
    let untested =
        listed.filter(|&name| !commands.iter().any(|line| line.split(' ').next() == Some(name)));
    // No line of a script runs after these.
    assert_eq!(Vec::from_iter(untested), ["ZWATCH", "QUIT", "EXIT"]);
}

#[test]
fn every_command_of_the_schema_has_a_case() {
    macro_rules! names {
        ($(($name:literal, $($rest:tt)*))*) => { [$($name),*] };
    }
    let mut untested = BTreeSet::from(zset_proto::with_commands!(names));
    for line in successful_commands() {
        match zset_cli::parse_line(&line).unwrap().unwrap().request {
            Request::Command(command) => untested.remove(command.kind.unwrap().name()),
            Request::Exec => untested.remove("Transaction"),
            _ => continue,
        };
    }
    assert_eq!(untested, BTreeSet::new());
}
