//! `zset-cli backup`, and what it shares with `export`: a file appears whole or not at all.

use std::{fs, net::Shutdown, path::Path};

use zset_test_support::{Config, DiskConfig};

use crate::harness::{Cli, Narrows, Outcome, finish, spawn};

fn names_in(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| name.into_string().unwrap()).collect()
}

#[test]
fn a_server_restores_the_backup() {
    let (cli, folder) = (Cli::start(), tempfile::tempdir().unwrap());
    cli.fill("big", 30_000);
    cli.feed("", "SADDEX s EX 9000 MEX 8000 MEMBERS 2 a 茶\nZADD z -inf \"\"").success();
    let printed = finish(cli.command(&["backup", "saved"]).current_dir(&folder)).success();
    assert!(printed.starts_with("Saved "), "{printed}");
    assert_eq!(names_in(folder.path()), ["saved"]);

    let file = folder.path().join("saved");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
    let disk = Some(DiskConfig::new(folder.path().join("data")));
    let restored = Cli::start_with(Config { disk, restore: Some(file), ..Config::default() });
    assert_eq!(restored.ask("ZCARD big\nDBSIZE"), "30000\n3\n");
    assert!(restored.run("export").success() == cli.run("export").success());
}

#[cfg(unix)]
#[test]
fn a_broken_or_interrupted_transfer_leaves_the_older_file() {
    let (cli, folder) = (Cli::start(), tempfile::tempdir().unwrap());
    cli.fill("big", 50_000);
    let file = folder.path().join("saved");
    fs::write(&file, "older").unwrap();
    for (transfer, signal) in
        [("backup", ""), ("backup", "INT"), ("export", ""), ("export", "TERM")]
    {
        let narrows = Narrows::to(&cli, 200_000);
        let words = [transfer, file.to_str().unwrap(), "--addr", &narrows.address];
        let (child, _input) = spawn(cli.command(&words));
        let connection = narrows.wait();
        assert_eq!(names_in(folder.path()).len(), 2);
        if signal.is_empty() {
            connection.shutdown(Shutdown::Both).unwrap();
        } else {
            let kill = format!("kill -{signal} {}", child.id());
            finish(std::process::Command::new("sh").args(["-c", &kill])).success();
        }
        let outcome = Outcome::from(child.wait_with_output().unwrap());
        assert!(outcome.status == 1 && outcome.stderr.contains("was not written"), "{outcome:?}");
        assert_eq!(names_in(folder.path()), ["saved"]);
        assert_eq!(fs::read_to_string(&file).unwrap(), "older");
    }
}

#[test]
fn only_a_regular_file_is_replaced() {
    let (cli, folder) = (Cli::start(), tempfile::tempdir().unwrap());
    for (name, cause) in [(".", "not a regular file"), ("no/file", "no such folder")] {
        let outcome = finish(cli.command(&["backup", name]).current_dir(&folder));
        assert!(outcome.status == 1 && outcome.stderr.contains(cause), "{outcome:?}");
    }
    assert!(names_in(folder.path()).is_empty());
}

#[test]
fn the_name_of_a_transfer_is_an_ordinary_argument() {
    assert_eq!(Cli::start().run("sadd backup import export").success(), "2\n");
}
