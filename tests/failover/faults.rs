//! Random faults under load, and the check of all that clients saw.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fastrand::Rng;
use rustix::process::Signal;
use tokio::time::sleep;
use zset_test_support::eventually;

use crate::{
    history::first_violation,
    nodes::{IDS, Nodes},
    setting,
    workload::Workload,
};

const FLAGS: &str = "--snapshot-after 64KiB";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    KillAll,
    Restart,
    Pause,
    Isolate,
    /// It sends, but hears nothing.
    Deafen,
    CutOneLink,
    /// With a random half of the others.
    Split,
    HandOver,
    /// Adds a node or removes one, while another is killed.
    ChangeMembers,
}

use Fault::*;

const ALL: [Fault; 10] =
    [Kill, KillAll, Restart, Pause, Isolate, Deafen, CutOneLink, Split, HandOver, ChangeMembers];

/// Lasts for `time`, and leaves all nodes running and connected.
async fn inflict(nodes: &mut Nodes, fault: Fault, victim: u32, time: Duration, random: &mut Rng) {
    let mut others: Vec<_> = nodes.members().into_iter().filter(|id| *id != victim).collect();
    random.shuffle(&mut others);
    let part = |side: &[u32], rest: &[u32]| {
        for (a, b) in side.iter().flat_map(|a| rest.iter().map(move |b| (*a, *b))) {
            nodes.network.cut(a, b);
            nodes.network.cut(b, a);
        }
    };
    let mut stopped = Vec::new();
    match fault {
        Kill | Restart => stopped = vec![victim],
        KillAll => stopped = nodes.members(),
        Pause => nodes.signal(victim, Signal::STOP),
        Isolate => part(&[victim], &others),
        Deafen => others.iter().for_each(|other| nodes.network.cut(*other, victim)),
        CutOneLink => part(&[victim], &others[..1]),
        Split => part(&[victim, others[0]], &others[1..]),
        HandOver => _ = nodes.client(victim).transfer_leadership(Some(others[0])).await,
        ChangeMembers => return change_members(nodes, victim, others[0], random).await,
    }
    for id in &stopped {
        nodes.stop(*id, if fault == Restart { Signal::TERM } else { Signal::KILL }).await;
    }
    sleep(time).await;
    for id in stopped {
        nodes.run(id).await;
    }
    nodes.signal(victim, Signal::CONT);
    nodes.network.heal();
}

async fn change_members(nodes: &mut Nodes, victim: u32, other: u32, random: &mut Rng) {
    let members = nodes.members();
    let spare = IDS.filter(|id| !members.contains(id)).collect::<Vec<_>>();
    let added = random.choice(spare).filter(|_| members.len() == 3 || random.bool());
    if let Some(id) = added {
        nodes.run(id).await;
    }
    let change = async |nodes: &Nodes| match added {
        Some(id) => nodes.try_to_add(id).await,
        None => {
            let removed = nodes.client(other).remove_node(victim).await;
            removed.is_err_and(|error| error.to_string().contains("has no node"))
        }
    };
    let (killed, delay) =
        (random.choice(members).unwrap(), random.u64(..if added.is_some() { 600 } else { 30 }));
    tokio::join!(change(nodes), async {
        sleep(Duration::from_millis(delay)).await;
        nodes.signal(killed, Signal::KILL);
    });
    nodes.stop(killed, Signal::KILL).await;
    nodes.run(killed).await;
    eventually("the change is made", async || change(nodes).await).await;
    if added.is_none() {
        nodes.retire(victim).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_clients_see_under_faults_is_linearizable_and_replicas_end_alike() {
    let (seed, time) =
        (setting("ZSET_FAULT_SEED", 1), Duration::from_secs(setting("ZSET_FAULT_SECONDS", 0)));
    let (mut nodes, mut random) = (Nodes::start(FLAGS).await, Rng::with_seed(seed));
    let (mut workload, started, mut counts) =
        (Workload::start(&nodes.clients, seed, false), Instant::now(), BTreeMap::new());
    // Every kind once, and again until the time is up.
    while counts.is_empty() || started.elapsed() < time {
        let mut round = [&ALL[..], &[Kill, Pause, ChangeMembers]].concat();
        random.shuffle(&mut round);
        for fault in round {
            // Mostly the leader, or else any node, before the last fault has worn off.
            let victim = if random.u8(..3) > 0 {
                nodes.leader().await
            } else {
                random.choice(nodes.members()).unwrap()
            };
            let time = Duration::from_millis(random.u64(200..2500));
            println!("{:.1?}: {fault:?} of node {victim} for {time:?}", started.elapsed());
            inflict(&mut nodes, fault, victim, time, &mut random).await;
            workload.assert_running();
            *counts.entry(fault).or_insert(0) += 1;
            sleep(Duration::from_millis(random.u64(..1000))).await;
        }
    }
    nodes.leader().await;
    let history = workload.finish().await;
    let unknown = history.iter().filter(|operation| operation.op.reply.is_none()).count();
    println!("{counts:?} in {:.0?}", started.elapsed());
    println!(
        "{} steps, {unknown} with unknown outcome, {} snapshots installed",
        history.len(),
        nodes.count_in_logs("installed the leader's snapshot")
    );
    assert!(history.len() - unknown > 200, "too little got through to prove anything");
    if let Some(steps) = first_violation(history) {
        panic!("not linearizable: {steps:#?}");
    }
    println!("linearizable, as checked by {:.0?}", started.elapsed());
    nodes.assert_same_data().await;
    assert_eq!(nodes.count_in_logs("panicked"), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn without_the_read_barrier_the_check_fails() {
    let mut nodes = Nodes::start(FLAGS).await;
    let (workload, follower) =
        (Workload::start(&nodes.clients, 1, true), nodes.leader().await % 3 + 1);
    inflict(&mut nodes, Isolate, follower, Duration::from_secs(8), &mut Rng::with_seed(1)).await;
    nodes.leader().await;
    assert!(first_violation(workload.finish().await).is_some());
}
