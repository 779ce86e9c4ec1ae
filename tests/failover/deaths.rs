//! One leader after another is killed.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Instant,
};

use rustix::process::Signal;
use tokio::task::JoinSet;

use crate::nodes::Nodes;

#[tokio::test(flavor = "multi_thread")]
async fn keyed_increments_through_twenty_failovers_give_the_exact_total() {
    let mut nodes = Nodes::start("").await;
    let (client, is_over) =
        (nodes.client_of_all().await.exactly_once(), Arc::new(AtomicBool::new(false)));
    let workers = (0..6).map(|worker| {
        let client = if worker % 3 == 1 { client.auto_pipelined() } else { client.clone() };
        let is_over = Arc::clone(&is_over);
        async move {
            let mut totals = Vec::new();
            while !is_over.load(SeqCst) {
                let increment = || client.zincrby("counter", "m", 1.0);
                let replies = match worker % 3 {
                    2 => client.pipeline(Vec::from_iter((0..20).map(|_| increment()))).await,
                    _ => vec![increment().await],
                };
                totals.extend(replies.into_iter().map(|total| total.unwrap() as usize));
            }
            totals
        }
    });
    let (workers, mut outages) = (workers.collect::<JoinSet<_>>(), Vec::new());
    for _ in 0..20 {
        let leader = nodes.leader().await;
        client.zincrby("probe", "m", 1.0).await.unwrap();
        let died = Instant::now();
        nodes.stop(leader, Signal::KILL).await;
        client.zincrby("probe", "m", 1.0).await.unwrap();
        outages.push(died.elapsed());
        nodes.run(leader).await;
    }
    is_over.store(true, SeqCst);
    let mut totals = workers.join_all().await.concat();
    totals.sort_unstable();
    assert!(totals.iter().copied().eq(1..=totals.len()), "each total is answered exactly once");
    assert_eq!(client.zscore("counter", "m").await, Ok(Some(totals.len() as f64)));
    assert_eq!(client.zscore("probe", "m").await, Ok(Some(40.0)));
    nodes.assert_same_data().await;
    outages.sort();
    println!(
        "{} increments; writes resumed after {:.2?} (median), {:.2?} (most)",
        totals.len(),
        outages[10],
        outages[19]
    );
}
