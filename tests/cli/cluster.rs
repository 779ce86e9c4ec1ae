//! `zset-cli cluster`, where it has bad news. The interop suite runs the manual's examples.

use std::process::Command;

use zset_test_support::{TestCluster, eventually};

use crate::harness::{Cli, Outcome, PROGRAM, finish};

fn run(cluster: &TestCluster, id: u64, args: &str) -> Outcome {
    finish(Command::new(PROGRAM).env("ZSET_ADDR", cluster.address(id)).args(args.split(' ')))
}

#[tokio::test]
async fn the_status_fails_while_a_node_is_missing() {
    let mut cluster = TestCluster::new(3);
    (1..=2).for_each(|id| cluster.start(id));
    let is_told = |cluster: &TestCluster, text: &str| match run(cluster, 1, "cluster status") {
        Outcome { status: 1, stdout, stderr } => {
            stdout.contains("does not answer") && stderr.contains(text)
        }
        _ => false,
    };
    eventually("it names node 3", async || is_told(&cluster, "cannot form yet, because of node 3"))
        .await;
    let refused = run(&cluster, 1, "SADD s m");
    assert!(
        refused.status == 1 && refused.stderr.ends_with("nothing was applied\n"),
        "{refused:?}"
    );

    cluster.start(3);
    eventually("all is well", async || run(&cluster, 1, "cluster").status == 0).await;
    drop(cluster.take(3));
    eventually("it misses node 3", async || is_told(&cluster, "a node has a problem")).await;
    assert!(run(&cluster, 1, "cluster remove 2").stderr.contains("no majority"));
}

#[test]
fn a_single_server_has_only_a_digest() {
    let cli = Cli::start();
    for args in ["cluster", "cluster transfer", "cluster add 2 127.0.0.1:1"] {
        let outcome = cli.run(args);
        assert!(outcome.status == 1 && outcome.stderr.contains("without --cluster"), "{outcome:?}");
    }
    assert_eq!(cli.run("cluster digest").success().trim().len(), 32);
}
