//! Starts the program and watches what it prints.

use std::{
    ffi::OsStr,
    io::{self, Read, Seek, Write},
    net::{TcpListener, TcpStream},
    process::{Child, ChildStdin, Command, Stdio},
    sync::{
        Arc,
        mpsc::{self, Receiver},
    },
    time::Duration,
};

use zset_test_support::{Config, TestClock, TestServer};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_zset-cli");
pub const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Only so that a hang fails the test.
const PATIENCE: Duration = Duration::from_secs(60);

/// A server, and the program pointed at it.
pub struct Cli {
    pub server: TestServer,
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Cli {
    pub fn start() -> Self {
        Self::start_with(Config::default())
    }

    pub fn start_at(clock: &Arc<TestClock>) -> Self {
        Self::start_with(Config { clock: clock.clone(), ..Config::default() })
    }

    pub fn start_with(config: Config) -> Self {
        Self { server: TestServer::start_with(config) }
    }

    pub fn command(&self, args: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(PROGRAM);
        command.env("ZSET_ADDR", self.server.address()).args(args);
        command
    }

    /// `args` is split at spaces.
    pub fn run(&self, args: &str) -> Outcome {
        self.feed(args, "")
    }

    pub fn feed(&self, args: &str, input: impl AsRef<[u8]>) -> Outcome {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_ref()).and_then(|()| file.rewind()).unwrap();
        finish(self.command(&Vec::from_iter(args.split_whitespace())).stdin(file))
    }

    /// The `--json` replies to a script, whether or not they are errors.
    pub fn ask(&self, script: &str) -> String {
        self.feed("--json", script).stdout
    }

    /// Fills a sorted set with `m0`, `m1`, … scored 0, 1, …
    pub fn fill(&self, key: &str, members: usize) {
        let script: String = (0..members).map(|n| format!("ZADD {key} {n} m{n}\n")).collect();
        assert!(self.feed("", script).success() == "1\n".repeat(members));
    }
}

pub fn finish(command: &mut Command) -> Outcome {
    command.output().unwrap().into()
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        Self {
            status: output.status.code().expect("ended by a signal"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Outcome {
    /// What a run without errors printed.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!((self.status, &*self.stderr), (0, ""), "{:.500}", self.stdout);
        self.stdout
    }
}

/// Starts the program with pipes for all three streams, and returns its input apart.
pub fn spawn(mut command: Command) -> (Child, ChildStdin) {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let input = child.stdin.take().unwrap();
    (child, input)
}

/// The output of a program that is still running.
pub struct Watched {
    bytes: Receiver<u8>,
}

impl Watched {
    pub fn new(mut output: impl Read + Send + 'static) -> Self {
        let (sender, bytes) = mpsc::channel();
        std::thread::spawn(move || {
            let mut byte = [0];
            while output.read_exact(&mut byte).is_ok() && sender.send(byte[0]).is_ok() {}
        });
        Self { bytes }
    }

    /// Waits for `text`, and returns what came up to its end.
    #[track_caller]
    pub fn expect(&self, text: &str) -> String {
        let mut seen = Vec::new();
        while !seen.ends_with(text.as_bytes()) {
            let Ok(byte) = self.bytes.recv_timeout(PATIENCE) else {
                panic!("no {text:?} in {:?}", String::from_utf8_lossy(&seen));
            };
            seen.push(byte);
        }
        String::from_utf8(seen).unwrap()
    }
}

/// A way to the server that passes only so many bytes in each direction, and then stalls.
pub struct Narrows {
    pub address: String,
    /// Gives the program's connection when it has stalled.
    stalled: Receiver<TcpStream>,
}

impl Narrows {
    pub fn to(cli: &Cli, bytes: u64) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, target) = (listener.local_addr().unwrap().to_string(), cli.server.address());
        let (sender, stalled) = mpsc::channel();
        std::thread::spawn(move || {
            let (near, far) = (listener.accept().unwrap().0, TcpStream::connect(target).unwrap());
            std::thread::scope(|scope| {
                for (from, mut to) in [(&near, &far), (&far, &near)] {
                    let (sender, near) = (&sender, &near);
                    scope.spawn(move || {
                        if io::copy(&mut from.take(bytes), &mut to).is_ok_and(|n| n == bytes) {
                            _ = sender.send(near.try_clone().unwrap());
                        }
                    });
                }
            });
        });
        Self { address, stalled }
    }

    pub fn wait(&self) -> TcpStream {
        self.stalled.recv_timeout(PATIENCE).unwrap()
    }
}
