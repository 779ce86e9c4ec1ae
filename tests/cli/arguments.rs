//! One command in the arguments: flags, the address and the exit status.

use std::net::TcpListener;

use crate::harness::{Cli, Outcome, finish, spawn};

#[test]
fn words_after_the_command_are_never_flags() {
    let cli = Cli::start();
    assert_eq!(cli.run("zadd k -inf --json -2.5 -h -1 --").success(), "3\n");
    assert_eq!(cli.run("zrange k 0 -1").success(), "--json\n-h\n--\n");
    assert_eq!(cli.run("--json zrangebyscore k -inf -2").success(), "[\"--json\",\"-h\"]\n");
}

#[test]
fn an_argument_is_one_word_and_is_not_unquoted() {
    let cli = Cli::start();
    let added = finish(&mut cli.command(&["sadd", "my key", "", "\"a\\n\"", "# b", "茶 c"]));
    assert_eq!(added.success(), "4\n");
    let listed = finish(&mut cli.command(&["smembers", "my key"]));
    assert_eq!(listed.success(), "\n\"a\\n\"\n# b\n茶 c\n");
}

#[cfg(unix)]
#[test]
fn an_argument_that_is_not_utf8_is_named() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};
    let cli = Cli::start();
    let outcome = finish(cli.command(&["sadd", "k"]).arg(OsStr::from_bytes(b"caf\xe9")));
    assert_eq!(outcome.status, 1);
    assert!(outcome.stdout.contains("not valid UTF-8"), "{outcome:?}");
    assert_eq!(cli.run("dbsize").success(), "0\n");
}

#[test]
fn errors_set_the_exit_status_and_absence_does_not() {
    let cli = Cli::start();
    cli.run("sadd s m").success();
    for (args, status) in [
        ("zscore none m", 0),
        ("zcard s", 1),
        ("bzpopmin s 0", 1),
        ("zcard", 1),
        ("zfly", 1),
        ("multi", 1),
        ("--jason ping", 2),
        ("--json --raw ping", 2),
    ] {
        assert_eq!(cli.run(args).status, status, "{args}");
    }
}

#[test]
fn the_address_flag_outranks_the_variable() {
    let (cli, other) = (Cli::start(), Cli::start());
    cli.run(&format!("--addr {} sadd s m", other.server.address())).success();
    assert_eq!(cli.run("dbsize").success(), "0\n");
    assert_eq!(other.run("dbsize").success(), "1\n");
}

#[test]
fn only_help_works_without_a_server() {
    let cli = Cli::start();
    // Another test's server may take a freed port, so this one stays bound and hangs up.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().for_each(drop));

    for outcome in
        [cli.run(&format!("--addr {address} ping")), cli.feed(&format!("--addr {address}"), "ping")]
    {
        assert_eq!((outcome.status, &*outcome.stdout), (1, ""));
        assert!(outcome.stderr.contains(&address), "{outcome:?}");
    }
    let help = cli.run(&format!("--addr {address} help object encoding")).success();
    assert!(help.starts_with("OBJECT ENCODING key\n"), "{help}");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let cli = Cli::start();
    cli.fill("big", 50_000);
    let (mut child, _input) = spawn(cli.command(&["zrange", "big", "0", "-1"]));
    drop(child.stdout.take());
    Outcome::from(child.wait_with_output().unwrap()).success();
}
