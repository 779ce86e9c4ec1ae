//! `zset-server repair` keeps what it can, and says what it dropped.

use zset_proto::v1::*;
use zset_test_support::stock::*;

use crate::harness::{
    Files, Site, assert_mentions,
    contents::Contents,
    hooked::Hooked,
    layout::{self, log_name, snapshot_name},
    process::{failure, output},
    read_files,
    samples::{CLOSED_WITH_SEVERAL_LOGS, CRASHED_WITH_SEVERAL_LOGS, End, Sample, is_thorough},
};

const SWEEP_STRIDE: usize = 47;

/// Entry n adds the key `n`: 1 and 2 are in a snapshot, 3 to 5 in a log file, 6 to 8 in the next.
async fn eight_entries() -> Files {
    let mut site = Site::new();
    for keys in [1..=2, 3..=5, 6..=8] {
        let (server, stub) = site.start();
        for key in keys.clone() {
            call(&stub, sadd(&key.to_string(), ["member"])).await;
        }
        if *keys.end() < 8 {
            server.shut_down().await;
        }
        site.disk.device = Hooked::failing("snapshot-");
    }
    site.files()
}

/// Repairs a directory that is refused, and gives the report and the keys that are left.
async fn repaired(files: &Files, arguments: &str) -> (String, Site) {
    let site = Site::holding(files);
    assert_mentions(&site.refusal(), &["zset-server repair", arguments]);
    let report = output(&site, &format!("repair --data-dir data {arguments}")).await;
    let [aside] = site.names("before-repair-").try_into().unwrap();
    assert_mentions(&report, &[&aside]);
    assert!(read_files(&site.path().join(aside)) == *files, "the former files are not kept");

    let (server, stub) = site.start();
    call(&stub, sadd("new", ["member"])).await;
    drop(server);
    assert_eq!(call(&site.start().1, DelRequest { keys: strings(&["new"]) }).await.count(), 1);
    (report, site)
}

async fn keys_left(site: &Site) -> String {
    keys(&site.start().1).await.concat()
}

#[tokio::test]
async fn the_entries_around_damage_are_kept() {
    for (name, lost, left) in [(log_name(3), 4, "1235678"), (log_name(6), 7, "1234568")] {
        let mut files = eight_entries().await;
        let log = files.get_mut(&name).unwrap();
        let middle = layout::frames(log).remove(1);
        log[middle].fill(0xAA);
        let (report, site) = repaired(&files, "").await;
        assert_mentions(&report, &[&format!("Lost entry {lost}:"), &name, "Kept 7 keys"]);
        assert_eq!(keys_left(&site).await, left);
    }
}

#[tokio::test]
async fn missing_files_are_reported_by_their_entries() {
    for (name, lost, left) in [
        (snapshot_name(2), "Lost entries 1 to 2", "345678"),
        (log_name(3), "Lost entries 3 to 5", "12678"),
        (log_name(6), "Lost any entries from 6 on", "12345"),
    ] {
        let mut files = eight_entries().await;
        files.remove(&name).unwrap();
        let (report, site) = repaired(&files, "").await;
        assert_mentions(&report, &[lost]);
        assert_eq!(keys_left(&site).await, left);
    }
}

#[tokio::test]
async fn a_damaged_snapshot_loses_one_frame() {
    const MEMBERS: i64 = 10_000;
    let site = Site::new();
    let (server, stub) = site.start();
    fill(&stub, "z\u{1b}", MEMBERS as usize).await;
    server.shut_down().await;
    call(&site.start().1, sadd("later", ["member"])).await;

    let (mut files, name) = (site.files(), site.names("snapshot-").remove(0));
    let snapshot = files.get_mut(&name).unwrap();
    let second = layout::frames(snapshot).remove(1);
    snapshot[second.end - 1] ^= 1;
    let (report, site) = repaired(&files, "").await;

    let (_server, stub) = site.start();
    assert_eq!(keys(&stub).await, ["later", "z\u{1b}"]);
    let kept = entries(&stub, "z\u{1b}").await;
    assert!(kept.iter().all(|entry| *entry == numbered(entry.score() as usize)));
    let lost = MEMBERS - kept.len() as i64;
    assert!(lost < MEMBERS / 3);
    let bytes = format!("bytes {} to {}", second.start, second.end);
    assert_mentions(
        &report,
        &[&bytes, &format!(r#"{lost} of the {MEMBERS} members of key "z\u{{1b}}""#)],
    );
}

/// A crash can come between a snapshot and the deleting of what it replaces.
#[tokio::test]
async fn the_files_before_a_damaged_snapshot_are_used_if_they_are_still_there() {
    let site = Site::holding(&eight_entries().await);
    let mut files = site.files();
    site.start().0.shut_down().await;
    files.extend(site.files());
    files.get_mut(&snapshot_name(8)).unwrap().pop();
    let (report, site) = repaired(&files, "").await;
    assert_mentions(&report, &["No entry or key was lost"]);
    assert_eq!(keys_left(&site).await, "12345678");
}

#[tokio::test]
async fn an_entry_that_crashes_replay_is_skipped_only_when_asked() {
    let mut files = eight_entries().await;
    layout::forge(files.get_mut(&log_name(3)).unwrap(), 1, |entry| {
        // A command of no kind, which no server writes.
        let command = prost::Message::encode_to_vec(&Command::from(sadd("4", ["member"])));
        let tag = entry.len() - command.len();
        assert_eq!(entry[tag..], command);
        entry[tag + 1] = 0x7F;
    });
    let site = Site::holding(&files);
    for (arguments, told) in [
        ("--data-dir data", "repair --data-dir data --skip-entry 4"),
        ("repair --data-dir data", "--skip-entry 4"),
        ("repair --data-dir data --skip-entry 4 --skip-entry 9", "no entry 9"),
    ] {
        assert_mentions(&failure(&site, arguments).await, &[told]);
        assert!(site.files() == files);
    }
    let (report, site) = repaired(&files, "--skip-entry 4").await;
    assert_mentions(&report, &["Skipped entry 4"]);
    assert_eq!(keys_left(&site).await, "1235678");
}

#[tokio::test]
async fn a_sound_directory_is_left_as_it_is_and_an_empty_one_is_refused() {
    let files = Sample::after(&[End::Clean]).await.files;
    let site = Site::holding(&files);
    assert_mentions(&output(&site, "repair --data-dir data").await, &["needs no repair"]);
    assert!(site.files() == files);
    assert_mentions(&failure(&site, "repair --data-dir .").await, &["holds no zset data"]);
}

#[tokio::test]
async fn any_damage_can_be_repaired_and_no_loss_goes_unreported() {
    for lives in [CRASHED_WITH_SEVERAL_LOGS, CLOSED_WITH_SEVERAL_LOGS] {
        let sample = Sample::after(lives).await;
        let whole = Contents::of(&Site::holding(&sample.files).start().1).await;
        let (mut repairs, mut losses) = (0, 0);
        for damage in sample.damages().step_by(if is_thorough() { 1 } else { SWEEP_STRIDE }) {
            let site = Site::holding(&sample.with(&damage));
            let report = zset_server::repair(site.path(), &Default::default()).unwrap();
            let is_whole = Contents::of(&site.start().1).await.0 == whole.0;
            let tells =
                report.iter().any(|line| line.starts_with("Lost ") || line.contains("torn"));
            assert!(is_whole || tells, "{damage:?}: {report:?}");
            (repairs, losses) = (repairs + 1, losses + usize::from(!is_whole));
        }
        println!("{lives:?}: {repairs} repairs, {losses} with a loss");
    }
}
