//! Each product's command line.

use std::net::SocketAddr;

use super::{Product, empty};
use crate::rows::Durability;

/// The arguments of server number `node`, and what it prints once it is ready. `addresses` are three
/// for clients, then three for peers.
pub fn invocation(
    product: Product,
    addresses: &[SocketAddr],
    node: usize,
    durability: Durability,
) -> (String, &'static str) {
    let (zset_storage, peer_storage) = match durability {
        Durability::InMemory => ("--in-memory", "--appendonly no"),
        // A rewrite of their log would run in a child that shares the core, unmeasured.
        Durability::Synced | Durability::Replicated { .. } => (
            "--data-dir .",
            "--appendonly yes --appendfsync always --auto-aof-rewrite-percentage 0",
        ),
        Durability::Dumped => ("--data-dir .", "--appendonly no"),
    };
    let (address, is_replicated) =
        (addresses[node], matches!(durability, Durability::Replicated { .. }));
    let zset = format!("--listen {address} {zset_storage}");
    let (ip, port) = (address.ip(), address.port());
    // The two spaces give `--save` an empty argument: no snapshots.
    let peer =
        format!("--bind {ip} --port {port} --save  --repl-diskless-sync-delay 0 {peer_storage}");
    match product {
        Product::Zset if is_replicated => {
            let nodes: Vec<_> =
                (1..).zip(&addresses[3..]).map(|(id, it)| format!("{id}={it}")).collect();
            (format!("{zset} --node-id {} --cluster {}", node + 1, nodes.join(",")), "listening on")
        }
        Product::Zset => (zset, "listening on"),
        Product::Empty => (format!("--empty-server {address}"), empty::READY_LINE),
        Product::Redis | Product::Valkey if node > 0 => (
            format!("{peer} --replicaof {ip} {}", addresses[0].port()),
            "sync: Finished with success",
        ),
        Product::Redis | Product::Valkey => (peer, "Ready to accept connections"),
    }
}
