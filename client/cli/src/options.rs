//! The flags of the program.

use std::{ffi::OsString, path::PathBuf};

use crate::{cluster::Cluster, output::Format, server::Server, transfer::Transfer};

/// Runs Redis commands on a zset server.
///
/// Without COMMAND it reads standard input, a command a line, or shows a prompt if that is a
/// terminal. `zset-cli help` lists the commands, and `zset-cli help COMMAND` describes one.
#[derive(Debug, clap::Parser)]
#[command(name = "zset-cli", version, args_override_self = true, disable_help_subcommand = true)]
#[command(subcommand_value_name = "TOOL", subcommand_help_heading = "Tools")]
#[command(override_usage = "zset-cli [OPTIONS] [COMMAND]...\n       zset-cli [OPTIONS] <TOOL> ...")]
pub struct Options {
    /// Print one line of JSON for each command
    #[arg(long, group = "format")]
    json: bool,

    /// Print bare values, one a line [default when not on a terminal]
    #[arg(long, group = "format")]
    raw: bool,

    /// Print numbered lists and quoted text [default on a terminal]
    #[arg(long, group = "format")]
    no_raw: bool,

    /// Where the prompt keeps its history [default: ~/.zset_history]
    #[arg(long, env = "ZSET_HISTORY", value_name = "FILE")]
    history: Option<PathBuf>,

    /// A command and its arguments, such as ZRANGE board 0 -1. Flags go before it
    #[arg(trailing_var_arg = true)]
    pub(crate) command: Vec<OsString>,

    #[command(flatten, next_help_heading = "Connection")]
    pub(crate) server: Server,

    #[command(subcommand)]
    pub(crate) tool: Option<Tool>,
}

#[derive(Debug, clap::Subcommand)]
pub enum Tool {
    #[command(flatten)]
    Transfer(Transfer),
    /// Show a cluster, add and remove nodes, or hand over the lead
    #[command(alias = "CLUSTER")]
    Cluster(Cluster),
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

impl Options {
    pub(crate) fn format(&self, on_terminal: bool) -> Format {
        if self.json {
            Format::Json
        } else if self.raw || !(self.no_raw || on_terminal) {
            Format::Raw
        } else {
            Format::Numbered
        }
    }

    pub(crate) fn history_file(&self) -> Option<PathBuf> {
        self.history.clone().or_else(|| Some(std::env::home_dir()?.join(".zset_history")))
    }
}
