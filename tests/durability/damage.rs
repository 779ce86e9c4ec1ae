//! Damaged, missing and foreign files. A start gives the full state, the state before a torn
//! write, or a refusal: never silently less.

use rustix::process::Signal;

use crate::harness::{
    Files, Site, assert_mentions,
    layout::{self, log_name},
    process::Process,
    samples::{
        CLOSED_WITH_SEVERAL_LOGS, CRASHED_WITH_SEVERAL_LOGS, Damage,
        End::{self, *},
        Sample,
    },
};

const WAYS_FORWARD: [&str; 2] = ["--restore", "zset-server repair --data-dir"];

#[tokio::test]
async fn sweep_one_log_after_a_crash() {
    sweep(&[Crash]).await;
}

#[tokio::test]
async fn sweep_one_log_after_a_crash_with_fsync_interval() {
    sweep(&[Crash, CrashUnsynced]).await;
}

#[tokio::test]
async fn sweep_several_logs_after_a_crash() {
    sweep(CRASHED_WITH_SEVERAL_LOGS).await;
}

#[tokio::test]
async fn sweep_after_a_clean_shutdown() {
    sweep(&[Clean]).await;
}

#[tokio::test]
async fn sweep_several_logs_after_a_clean_shutdown() {
    sweep(CLOSED_WITH_SEVERAL_LOGS).await;
}

async fn sweep(lives: &[End]) {
    let sample = Sample::after(lives).await;
    let (mut full, mut torn, mut refused) = (0, 0, 0);
    for damage in sample.damages() {
        let _told = scopeguard::guard_on_unwind((), |()| println!("{damage:?}"));
        let files = sample.with(&damage);
        let site = Site::holding(&files);
        match site.try_start() {
            Ok((_server, stub)) => match sample.ledger.sent - sample.ledger.read(&stub).await {
                0 => full += 1,
                lost => {
                    assert!(lost <= sample.unproven, "silently lost {lost} entries");
                    assert_kept_aside(&site, &sample, &damage, lost as usize);
                    torn += 1;
                }
            },
            Err(error) => {
                assert_points_at(&format!("{error:#}"), &damage);
                assert!(site.files() == files, "a refusal changed a file");
                refused += 1;
            }
        }
    }
    println!("{lives:?}: {full} full, {torn} short of a torn write, {refused} refused");
    assert!(refused > 0);
    assert_eq!(torn > 0, sample.unproven > 0);
}

/// The damage must be in the first entry that was dropped.
fn assert_kept_aside(site: &Site, sample: &Sample, damage: &Damage, lost: usize) {
    let frames = layout::frames(&sample.files[&damage.name]);
    let first = &frames[frames.len() - lost];
    assert!(first.contains(&damage.offset));
    let [name] = site.names("torn-").try_into().unwrap();
    let (mut kept, dropped) = (site.files()[&name].clone(), &sample.with(damage)[&damage.name]);
    kept.resize(dropped.len() - first.start, 0);
    assert_eq!(kept, dropped[first.start..]);
}

fn assert_points_at(message: &str, damage: &Damage) {
    assert_mentions(message, &WAYS_FORWARD);
    let (_, rest) =
        message.split_once(&format!("{} is damaged at offset ", damage.name)).expect(message);
    let offset: usize = rest.split_once(':').unwrap().0.parse().unwrap();
    assert!(offset <= damage.offset, "{message}");
}

#[tokio::test]
async fn a_torn_write_is_logged_and_the_log_goes_on() {
    let mut sample = Sample::after(&[Crash]).await;
    let last = layout::frames(&sample.files[&log_name(1)]).pop().unwrap();
    sample.files.get_mut(&log_name(1)).unwrap()[last.end - 9..last.end].fill(0);
    let site = Site::holding(&sample.files);

    let (process, stub) = Process::start(&site, "--data-dir data").await;
    sample.ledger.resume_from(&stub, 1).await;
    assert_eq!(sample.ledger.acked, 1);
    sample.ledger.steps(&stub, 2).await;
    let logged = process.end(Signal::KILL).await;
    assert_mentions(&logged, &[&log_name(1), &last.start.to_string(), &site.names("torn-")[0]]);
    sample.ledger.resume(&site.start().1).await;
}

#[tokio::test]
async fn an_entry_that_a_restart_has_served_is_never_taken_for_torn() {
    let site = Site::holding(&Sample::after(&[CrashUnsynced]).await.files);
    drop(site.start());
    let mut files = site.files();
    let log = files.get_mut(&log_name(1)).unwrap();
    let last = layout::frames(log).pop().unwrap();
    log[last].fill(0);
    assert_mentions(&Site::holding(&files).refusal(), &[&log_name(1), "entry 2"]);
}

#[tokio::test]
async fn any_choice_of_missing_files_is_refused() {
    for lives in [&[Clean], CRASHED_WITH_SEVERAL_LOGS, CLOSED_WITH_SEVERAL_LOGS] {
        let files = Sample::after(lives).await.files;
        for choice in 1..(1 << files.len()) - 1 {
            let (kept, gone): (Vec<_>, Vec<_>) =
                files.clone().into_iter().enumerate().partition(|(at, _)| choice >> at & 1 == 1);
            let message = Site::holding(&kept.into_iter().map(|it| it.1).collect()).refusal();
            assert_mentions(&message, &WAYS_FORWARD);
            assert_mentions(&message, &["is missing"]);
            if let [(_, (name, _))] = &gone[..] {
                assert_mentions(&message, &[name]);
            }
        }
    }
}

#[tokio::test]
async fn a_file_under_the_name_of_another_is_refused() {
    let files = Sample::after(CRASHED_WITH_SEVERAL_LOGS).await.files;
    for name in files.keys() {
        for bytes in files.values().filter(|bytes| **bytes != files[name]) {
            let mut files = files.clone();
            files.insert(name.clone(), bytes.clone());
            assert_mentions(&Site::holding(&files).refusal(), &[name, "offset 0"]);
        }
    }
}

/// Files that look superseded must not be deleted if they are another directory's.
#[tokio::test]
async fn files_of_two_directories_are_refused_and_not_repaired() {
    let ours = Sample::after(CRASHED_WITH_SEVERAL_LOGS).await.files;
    for lives in [&[Crash], CRASHED_WITH_SEVERAL_LOGS, &[Clean; 4]] {
        let theirs = Sample::after(lives).await.files;
        let mut mixtures: Vec<Files> = theirs.clone().into_iter().map(|it| [it].into()).collect();
        if !theirs.keys().eq(ours.keys()) {
            mixtures.push(theirs);
        }
        for foreign in mixtures {
            let files = ours.clone().into_iter().chain(foreign.clone()).collect();
            let site = Site::holding(&files);
            let repair =
                zset_server::repair(site.path(), &Default::default()).unwrap_err().to_string();
            assert!(site.files() == files);
            for message in [site.refusal(), repair] {
                foreign.keys().for_each(|name| assert_mentions(&message, &[name, "Move"]));
            }
        }
    }
}

#[tokio::test]
async fn unrelated_files_are_left_alone() {
    let Sample { mut files, mut ledger, .. } = Sample::after(&[Crash]).await;
    let unrelated = ["notes.tmp", "log-1", "log-book.tmp", &format!("{}.bak", log_name(1))];
    files.extend(unrelated.map(|name| (name.to_owned(), b"mine".to_vec())));
    let site = Site::holding(&files);
    std::fs::create_dir(site.path().join("lost+found")).unwrap();
    let (server, stub) = site.start();
    ledger.resume(&stub).await;
    server.shut_down().await;
    for name in unrelated {
        assert_eq!(site.files().get(name), files.get(name), "{name}");
    }
}
