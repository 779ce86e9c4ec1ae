//! Commands whose replies no script can foretell: claims, and what waits or watches.

use std::sync::Arc;

use zset_test_support::TestClock;

use crate::harness::{Cli, Outcome, Watched, spawn};

#[test]
fn a_claim_is_extended_released_and_acknowledged_by_its_token() {
    let clock = Arc::new(TestClock::default());
    let cli = Cli::start_at(&clock);
    let claim = |due: i64, lease_end: i64, attempts: i64| {
        let reply = cli.run("zclaim q 500").success();
        let ["job", token, numbers @ ..] = &Vec::from_iter(reply.lines())[..] else {
            panic!("{reply}");
        };
        let expected = [TestClock::START + due, TestClock::START + lease_end, attempts];
        assert_eq!(numbers, expected.map(|number| number.to_string()));
        token.to_string()
    };
    cli.run("zschedule q in 0 job").success();
    let first = claim(0, 500, 1);
    assert_eq!(cli.run(&format!("zextend q 900 job {first} job 0")).success(), "1\n0\n");
    assert_eq!(cli.run(&format!("zrelease q 30 job {first}")).success(), "1\n");
    clock.advance(40);
    let second = claim(30, 540, 2);
    assert_eq!(cli.run(&format!("zack q job {first}")).success(), "0\n");
    assert_eq!(cli.run(&format!("zack q job {second}")).success(), "1\n");
}

#[test]
fn waiters_get_what_comes_later() {
    let cli = Cli::start();
    let (worker, _input) = spawn(cli.command(&["zclaim", "jobs", "1000", "wait", "60000"]));
    let (mover, _input) = spawn(cli.command(&["bzmove", "new", "jobs", "min", "60"]));
    cli.run("zadd new 7 job").success();
    assert_eq!(Outcome::from(mover.wait_with_output().unwrap()).success(), "job\n7\n");
    assert!(Outcome::from(worker.wait_with_output().unwrap()).success().starts_with("job\n"));
}

#[test]
fn a_watch_prints_each_state_and_fails_when_the_server_goes() {
    let cli = Cli::start();
    let words = Vec::from_iter("--json zwatch b 0 1 rev withscores ties interval 1".split(' '));
    let (mut watcher, _input) = spawn(cli.command(&words));
    let output = Watched::new(watcher.stdout.take().unwrap());
    assert_eq!(output.expect("\n"), "[]\n");
    cli.run("zadd b 1 a 5 b 5 c").success();
    assert_eq!(output.expect("\n"), "[\"c\",\"5\",0,\"b\",\"5\",0]\n");
    cli.run("zincrby b 9 a").success();
    assert_eq!(output.expect("\n"), "[\"a\",\"10\",0,\"c\",\"5\",1]\n");
    drop(cli);
    assert_eq!(watcher.wait().unwrap().code(), Some(1));
}
