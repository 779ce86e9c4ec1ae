//! What an operator asks for: INFO, MEMORY USAGE and completions.

use zset_test_support::{Config, DiskConfig};

use crate::harness::Cli;

#[test]
fn info_shows_the_state_at_its_place_in_a_script() {
    let cli = Cli::start();
    let replies = cli.ask("SADD s a\nINFO keys\nSADD t a\nINFO keys\nMULTI\nINFO\nDISCARD\n");
    let refusal = r#"error:"ERR INFO cannot run in a transaction""#;
    let expected = ["1", r#"["keys:1"]"#, "1", r#"["keys:2"]"#, r#""OK""#, refusal, r#""OK""#];
    assert_eq!(Vec::from_iter(replies.lines()), expected);
}

#[test]
fn info_shows_the_log_only_if_there_is_one() {
    let all = Cli::start().run("INFO").success();
    assert!(all.starts_with(concat!("version:", env!("CARGO_PKG_VERSION"), "\n")), "{all}");
    assert!(!all.contains("fsync"), "{all}");

    let folder = tempfile::tempdir().unwrap();
    let disk = Some(DiskConfig::new(folder.path()));
    let cli = Cli::start_with(Config { disk, ..Config::default() });
    assert_eq!(cli.run("INFO fsync").success(), "fsync:always\n");
}

#[test]
fn memory_usage_grows_with_the_key() {
    let cli = Cli::start();
    let bytes = |key: &str, members| {
        cli.fill(key, members);
        cli.run(&format!("MEMORY USAGE {key}")).success().trim().parse::<usize>().unwrap()
    };
    let (small, large) = (bytes("small", 1), bytes("large", 10_000));
    assert!(0 < small && small < 1000 && large > 50_000, "{small}, {large}");
}

#[test]
fn a_claim_guards_a_transaction() {
    let cli = Cli::start();
    cli.run("ZSCHEDULE q IN 0 job").success();
    let claim = cli.run("ZCLAIM q 3600000").success();
    let token = claim.lines().nth(1).unwrap();
    let finish = format!("MULTI\nGUARD q CLAIM job {token}\nZACK q job {token}\nEXEC\n");
    assert!(cli.ask(&finish).ends_with("\n[1]\n"));
    assert!(cli.ask(&finish).ends_with("\nnull\n"));
}

#[test]
fn completions_know_the_flags_and_the_tools() {
    let cli = Cli::start();
    for shell in ["bash", "zsh", "fish"] {
        let script = cli.run(&format!("completions {shell}")).success();
        assert!(script.contains("token-from") && script.contains("backup"), "{shell}");
    }
    assert_eq!(cli.run("completions cmd").status, 2);
}
