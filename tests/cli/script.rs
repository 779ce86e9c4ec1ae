//! Commands on standard input.

use std::io::Write;

use zset_proto::MAX_REQUEST_BYTES;

use crate::harness::{Cli, Outcome, Watched, spawn};

#[test]
fn files_from_any_editor_read_alike() {
    let clean = "# Fruit\nSADD s 香蕉 \"a b\"\nSMEMBERS s\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; _] = [
        clean.into(),
        clean.trim_end().into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace('\n', " \t\n\n  ").into(),
        clean.replace('\n', "\n\u{feff}").into(),
        format!("\u{feff}{clean}").into(),
        [b"  # caf\xe9 isn't read\n", clean.as_bytes()].concat(),
        utf16,
    ];
    for input in variants {
        assert_eq!(Cli::start().feed("", &input).success(), "2\na b\n香蕉\n", "{input:?}");
    }
}

#[test]
fn empty_input_prints_nothing() {
    assert_eq!(Cli::start().feed("", "").success(), "");
}

#[test]
fn errors_keep_their_place_and_the_first_is_located() {
    let input = b"SADD s a\r\n\r\n# note\r\nSADD s caf\xe9\r\nZCARD s\r\nSCARD s\r\n";
    let outcome = Cli::start().feed("--json", input);
    let lines = Vec::from_iter(outcome.stdout.lines());
    let ["1", not_utf8, wrong_type, "1"] = lines[..] else { panic!("{outcome:?}") };
    assert!(not_utf8.starts_with("error:\"ERR the command is not valid UTF-8"), "{not_utf8}");
    assert!(wrong_type.starts_with("error:\"WRONGTYPE "), "{wrong_type}");
    assert_eq!(outcome.stderr, "zset-cli: 2 commands failed, the first on line 4\n");
    assert_eq!(outcome.status, 1);
}

#[test]
fn many_lines_are_answered_in_order() {
    const LINES: usize = 200_000;
    let printed = Cli::start().feed("", "ZINCRBY counter 1 m\r\n".repeat(LINES)).success();
    assert!(printed.lines().eq((1..=LINES).map(|n| n.to_string())));
}

#[test]
fn replies_come_while_input_pauses() {
    let cli = Cli::start();
    let (mut child, mut input) = spawn(cli.command(&["--json"]));
    let output = Watched::new(child.stdout.take().unwrap());
    input.write_all(b"SADD s a\nSCARD").unwrap();
    assert_eq!(output.expect("\n"), "1\n");
    input.write_all(b" none\r").unwrap();
    assert_eq!(output.expect("\n"), "0\n");
    input.write_all(b"\nZFLY\n").unwrap();
    output.expect("\n");
    drop(input);
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    assert_eq!(outcome.stderr, "zset-cli: the command on line 3 failed\n");
}

#[test]
fn a_blocking_pop_holds_back_later_lines() {
    let cli = Cli::start();
    let (mut child, mut input) = spawn(cli.command(&["--json"]));
    let output = Watched::new(child.stdout.take().unwrap());
    input.write_all(b"PING\nBZPOPMIN jobs 0\nZADD jobs 0 later\n").unwrap();
    output.expect("PONG\"\n");
    assert_eq!(cli.run("zadd jobs 5 awaited").success(), "1\n");
    assert_eq!(output.expect("]\n1\n"), "[\"jobs\",\"awaited\",\"5\"]\n1\n");
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn quit_stops_reading() {
    let cli = Cli::start();
    assert_eq!(cli.feed("", "SADD s a\nquit\nSADD s b\n").success(), "1\n");
    assert_eq!(cli.feed("", "SCARD s\nEXIT\nSCARD s\n").success(), "1\n");
}

#[test]
fn an_unfinished_transaction_is_an_error_and_is_not_sent() {
    let cli = Cli::start();
    let outcome = cli.feed("", "MULTI\nSADD s a\n");
    assert_eq!(outcome.status, 1);
    assert!(outcome.stderr.contains("MULTI has no EXEC"), "{outcome:?}");
    assert_eq!(cli.run("dbsize").success(), "0\n");
}

#[test]
fn what_is_too_large_to_send_fails_alone() {
    let half = "m".repeat(MAX_REQUEST_BYTES / 2);
    let input = format!("SADD s {half} {half}\nMULTI\nSADD s {half}\nSADD s {half}\nEXEC\nDBSIZE");
    let printed = Cli::start().feed("--json", input).stdout;
    let lines = Vec::from_iter(printed.lines());
    let [command, "\"OK\"", "\"QUEUED\"", transaction, exec, "0"] = lines[..] else {
        panic!("{printed:.500}");
    };
    assert!(command.contains("16 MiB") && transaction.contains("16 MiB"), "{printed}");
    assert!(exec.starts_with("error:\"EXECABORT"), "{exec}");
}

#[test]
fn a_lost_connection_stops_the_script_and_names_the_line() {
    let cli = Cli::start();
    let (mut child, mut input) = spawn(cli.command(&["--raw"]));
    let output = Watched::new(child.stdout.take().unwrap());
    input.write_all(b"PING\n").unwrap();
    output.expect("PONG\n");
    drop(cli);
    input.write_all(b"PING\nPING\n").unwrap();
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    assert_eq!(outcome.status, 1);
    assert!(outcome.stderr.starts_with("zset-cli: line 2: "), "{outcome:?}");
}

#[test]
fn a_closed_pipe_stops_the_script_quietly_but_not_as_a_success() {
    let cli = Cli::start();
    let (mut child, mut input) = spawn(cli.command(&["--raw"]));
    drop(child.stdout.take());
    // Goes on until the program has ended: a process forked elsewhere may briefly hold the pipe.
    assert!((0..10_000_000).any(|_| input.write_all(b"PING\n").is_err()));
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    assert_eq!((outcome.status, &*outcome.stderr), (141, ""));
}
