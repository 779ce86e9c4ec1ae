//! Disks that hang, which heartbeats do not show.

use std::{
    fs::File,
    io,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use zset_client::Reason;
use zset_proto::v1::ZWatchRequest;
use zset_server::Device;
use zset_test_support::{TestCluster, eventually};

use crate::{assert_fails, assert_same_data, await_problem, client};

#[derive(Debug, Default)]
struct Hanging(AtomicBool);

impl Device for Hanging {
    fn sync(&self, _: &File, _: &Path) -> io::Result<()> {
        while self.0.load(SeqCst) {
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(())
    }
}

#[tokio::test]
async fn a_leader_whose_disk_hangs_hands_over_and_ends_its_watches() {
    let disks = [(); 3].map(|()| Arc::<Hanging>::default());
    let cluster = TestCluster::new(3).start_all(|id, config| {
        config.disk.as_mut().unwrap().device = disks[id as usize - 1].clone();
        config.cluster.as_mut().unwrap().election_timeout = Duration::from_millis(400);
    });
    let cluster = cluster.await;
    let [stuck, other, _] = cluster.roles().await;
    let watch = ZWatchRequest { key: "quiet".into(), ..Default::default() };
    let mut states = client(&cluster, stuck).await.raw().zwatch(watch).await.unwrap();
    states.next().await.unwrap().unwrap();

    let disk = &disks[stuck as usize - 1].0;
    disk.store(true, SeqCst);
    let mend = scopeguard::guard((), |()| disk.store(false, SeqCst));
    let writer = client(&cluster, other).await.exactly_once();
    assert_eq!(writer.zincrby("z", "m", 1.0).await, Ok(1.0));
    await_problem(&cluster, stuck, "hangs").await;
    eventually("another leads", async || {
        cluster.info(other).await.leader_id.is_some_and(|id| id != stuck as i64)
    })
    .await;
    assert!(cluster.info(other).await.nodes[stuck as usize - 1].problem().contains("hangs"));
    assert_eq!(writer.zincrby("z", "m", 1.0).await, Ok(2.0));
    assert_fails(states.next().await.unwrap(), Reason::NoLeader, "hangs");

    drop(mend);
    cluster.leader().await;
    assert_same_data(&cluster).await;
}
