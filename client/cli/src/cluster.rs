//! `zset-cli cluster`.

use std::io::{Write, stdout};

use anyhow::{Context, Result};
use zset_client::Client;
use zset_proto::v1::{ClusterInfo, NodeInfo};

use crate::{output::visible, server::Server};

#[derive(Debug, clap::Args)]
pub struct Cluster {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Show the nodes; the exit status is a failure if any has a problem [default]
    Status,
    /// Copy the data to a running, empty node and give it a vote, or record a member's new address
    Add {
        id: u32,
        #[arg(value_name = "HOST:PORT")]
        peer_address: String,
    },
    /// Take a node out of the cluster
    Remove { id: u32 },
    /// Hand the lead to a node [default: the one that is furthest along]
    Transfer { id: Option<u32> },
    /// Condense the data of the node that is called, to compare it with the others
    Digest,
}

impl Cluster {
    pub async fn run(self, server: &Server) -> Result<()> {
        let client = server.connect().await?;
        match self.action.unwrap_or(Action::Status) {
            Action::Status => status(&client).await,
            Action::Add { id, peer_address } => {
                client.add_node(id, peer_address).await?;
                say(&format!("node {id} has the data and a vote"))
            }
            Action::Remove { id } => {
                client.remove_node(id).await?;
                say(&format!("node {id} is removed; stop it"))
            }
            Action::Transfer { id } => {
                say(&format!("node {} leads", client.transfer_leadership(id).await?))
            }
            Action::Digest => {
                let digest = client.digest().await?;
                let entry = digest.applied_entry.map(|entry| format!(" after entry {entry}"));
                say(&format!("{}{}", digest.digest(), entry.unwrap_or_default()))
            }
        }
    }
}

async fn status(client: &Client) -> Result<()> {
    let cluster =
        client.info().await?.cluster.context("this server was started without --cluster")?;
    if let Some(id) = &cluster.cluster_id {
        let (term, rules, node) = (cluster.term(), cluster.rules_version(), cluster.node_id());
        say(&format!("cluster {id}, term {term}, rules {rules}, as node {node} sees it"))?;
    }
    let heading =
        ["node", "peer address", "role", "applied", "clock", "version", ""].map(String::from);
    let rows: Vec<_> =
        [heading].into_iter().chain(cluster.nodes.iter().map(|node| row(&cluster, node))).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    for row in &rows {
        let cells =
            row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}  ", width(column)));
        say(cells.collect::<String>().trim_end())?;
    }
    let missing = cluster.nodes.iter().any(|node| node.problem.is_some());
    match cluster.problem.or(missing.then(|| "a node has a problem".into())) {
        Some(problem) => anyhow::bail!(problem),
        None => Ok(()),
    }
}

fn row(cluster: &ClusterInfo, node: &NodeInfo) -> [String; 7] {
    let role = match node.voter() {
        _ if cluster.cluster_id.is_none() => "listed",
        _ if cluster.leader_id == node.id => "leader",
        true => "follower",
        false => "joining",
    };
    let clock = node
        .clock_ahead
        .map(|it| format!("{:+} ms", it.seconds * 1000 + i64::from(it.nanos) / 1_000_000));
    let known = |cell: Option<String>| cell.unwrap_or("-".into());
    [
        node.id().to_string(),
        node.peer_address().into(),
        role.into(),
        known(node.applied_entry.map(|entry| entry.to_string())),
        known(clock),
        known(node.version.clone()),
        node.problem().into(),
    ]
}

fn say(line: &str) -> Result<()> {
    let mut out = stdout().lock();
    visible(&mut out, line)?;
    Ok(writeln!(out)?)
}
