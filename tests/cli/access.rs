//! Tokens, TLS and client certificates.

use std::fs;

use crate::{
    credentials::{ADMIN, Credentials, READER, SERVER_NAME},
    harness::{Cli, Outcome, finish},
};

/// Runs in the folder of `files`. `args` is split at spaces.
fn run(cli: &Cli, files: &Credentials, variables: &[(&str, &str)], args: &str) -> Outcome {
    let mut command = cli.command(&Vec::from_iter(args.split(' ')));
    let outcome = finish(command.current_dir(&files.0).envs(variables.iter().copied()));
    assert!(!format!("{outcome:?}").contains("s3cret"), "{outcome:?}");
    outcome
}

#[track_caller]
fn assert_fails(outcome: Outcome, cause: &str) {
    assert_eq!(outcome.status, 1, "{outcome:?}");
    assert!(outcome.stderr.contains(cause) || outcome.stdout.contains(cause), "{outcome:?}");
}

#[test]
fn the_token_comes_from_a_file_or_else_a_variable() {
    let files = Credentials::new();
    let cli = Cli::start_with(files.tokens_only());
    fs::write(files.path("mine"), format!("\u{feff}{ADMIN}\r\n")).unwrap();
    let as_reader = |args: &str| run(&cli, &files, &[("ZSET_TOKEN", READER)], args);

    assert_fails(run(&cli, &files, &[("ZSET_TOKEN", "")], "PING"), "needs the header");
    assert_eq!(as_reader("--token-from mine SADD s a").success(), "1\n");
    assert_eq!(as_reader("SCARD s").success(), "1\n");
    assert_fails(as_reader("SADD s b"), "read-only");
    assert_fails(as_reader("INFO"), "admin");
    assert_fails(as_reader("--token-from tokens PING"), "one word");
    assert_fails(as_reader(&format!("--token-from {ADMIN} PING")), "cannot read the file");
    assert!(as_reader("--help").success().contains("ZSET_TOKEN"));

    // This reaches the same server, by an address that is not loopback.
    let far = format!("--addr {}", cli.server.address().replace("127.0.0.1", "0.0.0.0"));
    assert_fails(as_reader(&format!("{far} PING")), "clear text");
    assert_eq!(as_reader(&format!("{far} --allow-clear-text-token PING")).success(), "PONG\n");
}

#[test]
fn certificates_and_tokens_hold_for_commands_and_transfers() {
    let files = Credentials::new();
    let cli = Cli::start_with(files.tokens_and_mutual_tls());
    let variables = [
        ("ZSET_TOKEN", ADMIN),
        ("ZSET_TLS_SERVER_NAME", SERVER_NAME),
        ("ZSET_TLS_CA", "ca.pem"),
        ("ZSET_CLIENT_CERT", "client.pem"),
        ("ZSET_CLIENT_KEY", "client.key"),
    ];
    let with_first = |count: usize, args: &str| run(&cli, &files, &variables[..count], args);
    assert_eq!(with_first(5, "SADD s a").success(), "1\n");
    assert_fails(with_first(4, "PING"), "need each other");
    assert_fails(with_first(3, "PING"), &cli.server.address());

    let flags = "--tls-ca ca.pem --client-cert client.pem --client-key client.key";
    for transfer in ["backup all.zset", "export all.csv", "import all.csv --replace"] {
        let outcome = with_first(2, &format!("{transfer} {flags}"));
        assert_eq!(outcome.status, 0, "{outcome:?}");
    }
    assert!(fs::read_to_string(files.path("all.csv")).unwrap().contains("\"a\""));
}

#[test]
fn tls_alone_trusts_the_systems_authorities() {
    let (files, foreign) = (Credentials::new(), Credentials::new());
    let cli = Cli::start_with(files.tokens_and_mutual_tls());
    let ping = |system: &Credentials, args: &str| {
        let variables = [("ZSET_TOKEN", READER), ("SSL_CERT_FILE", &system.path("ca.pem"))];
        run(&cli, &files, &variables, &format!("{args} PING"))
    };
    let flags = "--tls-server-name zset.test --client-cert client.pem --client-key client.key";
    assert_eq!(ping(&files, flags).success(), "PONG\n");
    assert_fails(ping(&foreign, flags), "invalid peer certificate");
    assert_fails(ping(&files, "--tls"), "not valid for name");
}
