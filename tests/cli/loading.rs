//! How imported keys reach the server: whole or not at all, and over others only on request.

use std::{io::Write, net::Shutdown, sync::Arc};

use zset_test_support::TestClock;

use crate::harness::{Cli, Narrows, Outcome, spawn};

/// Enough rows for several batches.
const MANY: usize = 20_000;

/// Two large keys whose rows alternate, and a small one.
fn table() -> String {
    let rows = (0..MANY).map(|n| format!("a,m{n},{n}\nb,m{n},{n}\n"));
    format!("key,member,score\nsmall,m,1\n{}", String::from_iter(rows))
}

#[test]
fn existing_keys_are_named_and_kept_unless_they_may_be_replaced() {
    let cli = Cli::start();
    cli.feed("", "SADDEX a EX 500 MEMBERS 1 old\nZADD small EX 500 5 old").success();
    let outcome = cli.feed("import -", table());
    assert_eq!((outcome.status, &*outcome.stdout), (1, "Imported 1 key with 20,000 members.\n"));
    for part in ["the key \"a\" exists", "the key \"small\" exists", "2 existing keys", "--replace"]
    {
        assert_eq!(outcome.stderr.matches(part).count(), 1, "{outcome:?}");
    }
    let kept = cli.ask("SMEMBERS a\nZRANGE small 0 -1\nZCARD b\nDBSIZE");
    assert_eq!(kept, "[\"old\"]\n[\"old\"]\n20000\n3\n");

    let printed = cli.feed("import - --replace", table()).success();
    assert_eq!(printed, "Imported 3 keys with 40,001 members.\n");
    let replaced = cli.ask("ZCARD a\nZRANGE small 0 -1\nTTL a\nTTL small\nDBSIZE");
    assert_eq!(replaced, "20000\n[\"m\"]\n-1\n-1\n3\n");
}

#[test]
fn what_has_expired_is_not_there_and_is_not_counted() {
    let cli = Cli::start_at(&Arc::default());
    let past = "2001-01-01T00:00:00+05:30";
    let large = String::from_iter((0..MANY).map(|n| format!("large,m{n},,{past}\n")));
    let file = format!(
        "key,member,key_expires,member_expires\nk,a,,\nk,b,,{past}\nold,a,{past},\n{large}"
    );
    let printed = cli.feed("import -", file).success();
    assert_eq!(printed, "Imported 1 key with 1 member.\n2 keys had expired.\n");
    assert_eq!(cli.ask("KEYS *\nSMEMBERS k"), "[\"k\"]\n[\"a\"]\n");
}

#[test]
fn a_broken_import_leaves_no_part_of_a_key_and_its_drafts_expire() {
    let clock = Arc::new(TestClock::default());
    let cli = Cli::start_at(&clock);
    cli.run("zadd a 1 old").success();
    let narrows = Narrows::to(&cli, 400_000);
    let (child, mut input) =
        spawn(cli.command(&["import", "-", "--replace", "--addr", &narrows.address]));
    input.write_all(table().as_bytes()).unwrap();
    drop(input);
    narrows.wait().shutdown(Shutdown::Both).unwrap();
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    assert!(outcome.status == 1 && outcome.stderr.contains("after importing 1 key"), "{outcome:?}");

    assert_eq!(cli.run("keys *:zset-import-*").success().lines().count(), 2);
    assert_eq!(cli.ask("ZRANGE a 0 -1\nEXISTS b"), "[\"old\"]\n0\n");
    clock.advance(24 * 3600 * 1000 + 1);
    assert_eq!(cli.ask("KEYS *:*\nEXISTS a small"), "[]\n2\n");
}
