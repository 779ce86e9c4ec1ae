//! Runs the `console` examples of each manual, in order, on one server.

use std::{env, fs, path::Path, process::Command};

use crate::harness::{Cli, PROGRAM, REPOSITORY, finish};

#[test]
fn the_examples_of_commands_print_what_is_shown() {
    check("cli.md");
}

#[test]
fn the_examples_of_transfers_print_what_is_shown() {
    check("moving.md");
}

#[test]
fn the_examples_of_operations_print_what_is_shown() {
    check("operations.md");
}

fn check(document: &str) {
    let manual = fs::read_to_string(format!("{REPOSITORY}/docs/{document}")).unwrap();
    let (cli, folder) = (Cli::start(), tempfile::tempdir().unwrap());
    let programs = Path::new(PROGRAM).parent().unwrap().display();
    let path = format!("{programs}:{}", env::var("PATH").unwrap());

    let blocks = manual.split("```console").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    let examples = Vec::from_iter(blocks.flat_map(|block| block.split("\n$ ").skip(1)));
    assert!(!examples.is_empty());
    for example in examples {
        let end = example.find("\nEOF\n").map(|at| at + "\nEOF".len()).or(example.find('\n'));
        let (script, shown) = example.split_at(end.unwrap_or(example.len()));
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1\n{script}")]).current_dir(&folder);
        let outcome = finish(shell.env("PATH", &path).env("ZSET_ADDR", cli.server.address()));
        assert_eq!(outcome.stdout.trim(), shown.trim(), "{script}");
    }
}
