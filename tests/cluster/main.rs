//! What a cluster does, on nodes in this process. tests/failover attacks real processes.

mod access;
mod calls;
mod clocks;
mod disks;
mod fixture;
mod forming;
mod members;
mod waiting;

use std::fmt::Debug;

use zset_client::{Client, Error, Reason};
use zset_test_support::{TestCluster, eventually};

async fn client(cluster: &TestCluster, id: u64) -> Client {
    Client::builder(cluster.address(id)).token(&cluster.admin_token).connect().await.unwrap()
}

/// Waits until all running nodes have applied the same entry, and compares their data.
async fn assert_same_data(cluster: &TestCluster) {
    let mut digests = Vec::new();
    eventually("all nodes have applied the same entry", async || {
        digests.clear();
        for id in cluster.running() {
            digests.push(client(cluster, id).await.digest().await.unwrap());
        }
        digests.iter().all(|digest| digest.applied_entry == digests[0].applied_entry)
    })
    .await;
    assert!(digests.iter().all(|digest| *digest == digests[0]), "{digests:?}");
}

async fn await_problem(cluster: &TestCluster, id: u64, text: &str) {
    eventually(text, async || cluster.info(id).await.problem().contains(text)).await;
}

#[track_caller]
fn assert_fails<T: Debug>(result: Result<T, Error>, reason: Reason, text: &str) {
    let error = result.unwrap_err();
    assert!(error.reason() == Some(reason) && error.to_string().contains(text), "{error:?}");
}
