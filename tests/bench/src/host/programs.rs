//! Builds zset and installs the peers, unless their paths are given.

use std::{
    env, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::Product;
use crate::options::Options;

/// A product's server and command line.
pub struct Programs {
    pub product: Product,
    pub server: PathBuf,
    pub cli: PathBuf,
}

impl Programs {
    /// Builds in the benchmark's own profile, which puts the binaries beside it.
    pub async fn zset(options: &Options, needs_cli: bool) -> Result<Self> {
        let mut targets = Vec::new();
        if options.zset_server.is_none() {
            targets.push("--bin=zset-server");
        }
        if needs_cli && options.zset_cli.is_none() {
            targets.push("--bin=zset-cli");
        }
        if !targets.is_empty() {
            let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
            // With the workspace's features, the dependencies are those already compiled.
            let mut cargo = Command::new("cargo");
            cargo.args(["build", "--workspace", "--profile", profile]).args(targets);
            cargo.arg("--manifest-path").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml"));
            run(&mut cargo).await.context("cannot build zset")?;
        }
        let this = env::current_exe()?;
        let path = |given: &Option<_>, name| given.clone().unwrap_or(this.with_file_name(name));
        Ok(Self {
            product: Product::Zset,
            server: path(&options.zset_server, "zset-server"),
            cli: path(&options.zset_cli, "zset-cli"),
        })
    }

    pub async fn peer(product: Product, given: &Option<PathBuf>) -> Result<Self> {
        let name = product.to_string().to_lowercase();
        let server = match given {
            Some(path) => path.clone(),
            None => install(&format!("{name}-server")).await.with_context(|| {
                format!("cannot install {product}: install micromamba, or pass --{name}-server")
            })?,
        };
        Ok(Self { product, cli: server.with_file_name(format!("{name}-cli")), server })
    }

    /// The version number in what the server's `--version` prints.
    pub async fn version(&self) -> Result<String> {
        let path = self.server.display();
        let output = Command::new(&self.server).arg("--version").kill_on_drop(true).output().await;
        let output = output.with_context(|| format!("cannot run {path}"))?;
        let text = String::from_utf8_lossy(&output.stdout);
        let version = (text.split_whitespace().map(|word| word.trim_start_matches("v=")))
            .find(|word| word.starts_with(|first: char| first.is_ascii_digit()));
        version.map(str::to_owned).with_context(|| format!("{path} --version gave no version"))
    }
}

/// Installs a conda-forge package under target/peers, once, and returns the program of its name.
async fn install(package: &str) -> Result<PathBuf> {
    let this = env::current_exe()?;
    let target = this.parent().and_then(Path::parent).context("no target directory")?;
    let prefix = target.join("peers").join(package);
    let program = prefix.join("bin").join(package);
    if !program.exists() {
        let mut micromamba = Command::new("micromamba");
        micromamba.args(["create", "--yes", "--quiet", "--override-channels", "-c", "conda-forge"]);
        run(micromamba.arg("--prefix").arg(&prefix).arg(package)).await?;
    }
    Ok(program)
}

/// Standard output is kept for the table.
async fn run(command: &mut Command) -> Result<()> {
    let program = command.as_std().get_program().display().to_string();
    let status = command.stdout(io::stderr()).kill_on_drop(true).status().await;
    let status = status.with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}
