use std::process::ExitCode;

use clap::Parser;

// The worker drives the connection while this thread blocks on the terminal or a pipe.
#[tokio::main(worker_threads = 1)]
async fn main() -> ExitCode {
    zset_cli::run(zset_cli::Options::parse()).await
}
