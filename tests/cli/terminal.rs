//! The program on a terminal: what reaches the screen, and the prompt.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    os::{fd::AsFd, unix::fs::PermissionsExt},
    path::Path,
    process::Child,
    sync::mpsc::{self, Receiver},
    thread,
};

use pty_process::{Size, blocking};

use crate::harness::{Cli, PROGRAM, Watched};

const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const UP: &str = "\x1b[A";

struct Terminal {
    child: Child,
    keys: blocking::Pty,
    screen: Watched,
}

impl Terminal {
    fn open(address: &str, home: &Path, args: &[&str]) -> Self {
        let (keys, device) = blocking::open().unwrap();
        keys.resize(Size::new(24, 200)).unwrap();
        let command = blocking::Command::new(PROGRAM).args(["--addr", address]).args(args);
        let command = command.env("HOME", home).env("TERM", "xterm").env_remove("ZSET_HISTORY");
        let child = command.spawn(device).unwrap();
        let screen = Watched::new(File::from(keys.as_fd().try_clone_to_owned().unwrap()));
        Self { child, keys, screen }
    }

    /// Types at the next prompt, and waits for `reply`.
    #[track_caller]
    fn enter(&mut self, keys: &str, reply: &str) {
        self.screen.expect("> ");
        self.keys.write_all(keys.as_bytes()).unwrap();
        self.screen.expect(reply);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn no_form_lets_control_characters_through() {
    let (cli, home) = (Cli::start(), tempfile::tempdir().unwrap());
    let text = "茶\x1b[2J\u{9b}";
    for (args, shown) in [
        (&["ping", text][..], r#""茶\x1b[2J\xc2\x9b""#),
        (&["--raw", "ping", text], r"茶\x1b[2J\xc2\x9b"),
        (&["--json", "ping", text], r#""茶\u001b[2J\u009b""#),
        (&["zincrby", "k", text, "m"], r"(error) ERR '茶\x1b[2J\xc2\x9b' is not a number"),
    ] {
        let terminal = Terminal::open(&cli.server.address(), home.path(), args);
        assert_eq!(terminal.screen.expect("\r\n").trim_end(), shown);
    }
}

#[test]
fn the_prompt_completes_helps_and_remembers_privately() {
    let (cli, home) = (Cli::start(), tempfile::tempdir().unwrap());
    let mut terminal = Terminal::open(&cli.server.address(), home.path(), &[]);
    terminal.enter("help zca\t\r", "Counts the members.");
    terminal.enter("multi\r", "(TX)");
    terminal.enter("zinc\t k 21 茶\r", "QUEUED");
    terminal.enter("exec\r", "1) \"21\"");
    terminal.enter("zfly\r", "(error) ERR unknown command");
    terminal.enter("zincrby k 21 茶\r", "\"42\"");
    terminal.enter(CTRL_D, "\n");
    assert!(terminal.child.wait().unwrap().success());

    let history = fs::metadata(home.path().join(".zset_history")).unwrap();
    assert_eq!(history.permissions().mode() & 0o777, 0o600);
    let mut terminal = Terminal::open(&cli.server.address(), home.path(), &[]);
    terminal.enter(&format!("{UP}\r"), "\"63\"");
}

#[test]
fn ctrl_c_leaves_a_wait_and_the_rest_of_a_paste() {
    let (cli, home) = (Cli::start(), tempfile::tempdir().unwrap());
    let mut terminal = Terminal::open(&cli.server.address(), home.path(), &[]);
    terminal.enter("\x1b[200~ping\nbzpopmin jobs 0\nsadd late m\x1b[201~\r", "PONG");
    terminal.keys.write_all(CTRL_C.as_bytes()).unwrap();
    terminal.screen.expect("stopped waiting");
    terminal.enter("dbsize\r", "(integer) 0");
}

#[test]
fn the_prompt_connects_again_and_does_not_resend() {
    let (cli, home) = (Cli::start(), tempfile::tempdir().unwrap());
    let (address, connections) = relay(cli.server.address());
    let mut terminal = Terminal::open(&address, home.path(), &[]);
    terminal.enter("ping\r", "PONG");

    // A pop that was sent again would wait for ever, and no prompt would follow.
    let (to_program, pops) = connections.recv().unwrap();
    terminal.enter("bzpopmin jobs 0\r", "\n");
    pops.recv().unwrap();
    to_program.shutdown(Shutdown::Both).unwrap();
    terminal.screen.expect("outcome unknown");

    terminal.enter("ping\r", "PONG");
    assert!(connections.try_recv().is_ok());
}

/// Passes connections on to `server`. For each it gives the program's side, and a signal for every
/// time that the key `jobs` goes by.
fn relay(server: String) -> (String, Receiver<(TcpStream, Receiver<()>)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let (announce, connections) = mpsc::channel();
    thread::spawn(move || {
        for near in listener.incoming().map(Result::unwrap) {
            let far = TcpStream::connect(&server).unwrap();
            let (signal, signals) = mpsc::channel();
            let [mut near_reader, near_handle, far_writer] =
                [&near, &near, &far].map(|stream| stream.try_clone().unwrap());
            announce.send((near_handle, signals)).unwrap();
            thread::spawn(move || io::copy(&mut &far, &mut &near));
            thread::spawn(move || {
                let mut bytes = [0; 4096];
                while let Ok(length @ 1..) = near_reader.read(&mut bytes) {
                    (&far_writer).write_all(&bytes[..length])?;
                    if bytes[..length].windows(4).any(|word| word == b"jobs") {
                        let _ = signal.send(());
                    }
                }
                far_writer.shutdown(Shutdown::Both)
            });
        }
    });
    (address, connections)
}

#[test]
fn transfers_show_a_bar_and_no_control_characters() {
    let (cli, home) = (Cli::start(), tempfile::tempdir().unwrap());
    cli.feed("", r#"SADD s "a\x1b[2J""#).success();
    let file = home.path().join("file");
    let file = file.to_str().unwrap();
    for (args, shown) in [
        (&["export"][..], &[r#""a\x1b[2J""#][..]),
        (&["export", "--format", "jsonl"], &[r#""a\u001b[2J""#]),
        (&["backup", "-"], &["a backup is not text"]),
        (&["backup", file], &["Saving", "Saved"]),
        (&["export", file], &["Exporting", "Exported 1 key"]),
        (&["import", file, "--replace"], &["Checking", "Importing", "Imported 1 key"]),
    ] {
        let terminal = Terminal::open(&cli.server.address(), home.path(), args);
        shown.iter().for_each(|text| _ = terminal.screen.expect(text));
    }
}
