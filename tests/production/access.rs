//! The access rules, for every method in the schema and every way to reach it.

use prost::Message;
use tonic::Code;
use zset_proto::{Reason, v1::*};
use zset_test_support::stock::*;

use crate::harness::{
    Process, assert_refused, pipelined,
    schema::{Method, methods},
    wire::{HEALTH_CHECK, HEALTH_WATCH, Wire},
};

const TOKENS: &[u8] = b"full\nreader read-only\ntenant prefix=own:\nroot admin\n";
/// These name no key, and tell nothing of others' keys. Scan has a test of its own.
const OPEN_TO_A_PREFIX: [&str; 2] = ["Ping", "Scan"];

fn start() -> Process {
    Process::try_start("--token-file tokens", &[("tokens", TOKENS)]).unwrap()
}

async fn holder(server: &Process, token: &str) -> Wire {
    server.wire().await.with("authorization", format!("Bearer {token}"))
}

#[derive(Debug, PartialEq, Clone, Copy)]
enum Verdict {
    Served,
    Unknown,
    Denied,
}

async fn verdict(wire: &Wire, path: &str, request: &[u8]) -> Verdict {
    let error = match wire.ask(path, request).await {
        Ok(reply) if path.ends_with("Pipeline") => {
            match PipelineResponse::decode(&reply[..]).unwrap().replies.remove(0).kind {
                Some(reply::Kind::Error(error)) => error,
                _ => return Verdict::Served,
            }
        }
        Ok(_) => return Verdict::Served,
        Err(status) => Error::from(&status),
    };
    match (Code::from(error.code()), error.reason()) {
        (Code::Unauthenticated, "BAD_TOKEN") => Verdict::Unknown,
        (Code::PermissionDenied, "ACCESS_DENIED") => Verdict::Denied,
        // Only a command that ran can tell these.
        (_, "WRONG_TYPE" | "NO_SUCH_KEY" | "BAD_CLUSTER_CHANGE") => Verdict::Served,
        _ => panic!("{path} is not served, or its sample request is not valid: {error:?}"),
    }
}

/// Calls the method itself, and in a pipeline, a transaction and both where it can be.
async fn expect(wire: &Wire, method: &Method, request: &[u8], expected: Verdict) {
    let mut ways = vec![(method.path.as_str(), request.to_vec())];
    if let Some(command) = method.command(request) {
        ways.push(("Pipeline", pipelined([command.clone()]).encode_to_vec()));
        if !["Transaction", "Scan", "DbSize", "MemoryUsage"].contains(&method.name) {
            let transaction = transaction([PingRequest::default().into(), command]);
            ways.push(("Transaction", transaction.encode_to_vec()));
            ways.push(("Pipeline", pipelined([transaction.into()]).encode_to_vec()));
        }
    }
    for (path, request) in ways {
        let found = verdict(wire, path, &request).await;
        assert_eq!(found, expected, "{} through {path} with {:?}", method.name, wire.headers);
    }
}

/// All keys have the tenant's prefix but the one at `foreign`. Also gives how many there are.
fn request(method: &Method, foreign: Option<usize>) -> (Vec<u8>, usize) {
    let mut count = 0;
    let request = method.request(&mut || {
        count += 1;
        format!("{}own:{count}", if foreign == Some(count - 1) { "not-" } else { "" })
    });
    (request, count)
}

#[tokio::test]
async fn every_method_needs_a_known_token() {
    let server = start();
    let mut strangers = vec![server.wire().await];
    for header in ["Bearer ful", "Bearer fulll", "Bearer FULL", "Bearer", "Basic full", "full"] {
        strangers.push(server.wire().await.with("authorization", header));
    }
    for method in methods() {
        for stranger in &strangers {
            expect(stranger, &method, &request(&method, None).0, Verdict::Unknown).await;
        }
    }
    for version in ["v1", "v1alpha"] {
        let path = format!("grpc.reflection.{version}.ServerReflection/ServerReflectionInfo");
        assert_refused(strangers[0].ask(&path, &[]).await, Reason::BadToken);
    }
    for health in [HEALTH_CHECK, HEALTH_WATCH] {
        strangers[0].ask(health, &[]).await.unwrap();
    }
    let detour = "grpc.health.v1.Health/../zset.v1.ZSetService/DbSize";
    assert_eq!(strangers[0].ask(detour, &[]).await.unwrap_err().code(), Code::Unimplemented);
    assert_eq!(holder(&server, "root").await.info().await.keys, Some(0));
}

#[tokio::test]
async fn every_method_is_served_to_exactly_the_tokens_that_allow_it() {
    let server = start();
    let methods = methods();
    assert!(methods.len() > command::Kind::ALL.len());
    for token in ["reader", "full", "root"] {
        let wire = holder(&server, token).await;
        for method in &methods {
            let is_allowed = match token {
                "reader" => !method.is_admin && method.is_read,
                "full" => !method.is_admin,
                _ => true,
            };
            let expected = if is_allowed { Verdict::Served } else { Verdict::Denied };
            expect(&wire, method, &request(method, None).0, expected).await;
        }
    }
}

#[tokio::test]
async fn a_prefix_holds_for_every_key_of_every_method() {
    let server = start();
    let tenant = holder(&server, "tenant").await;
    for method in methods() {
        let (own, keys) = request(&method, None);
        let is_allowed = !method.is_admin && (keys > 0 || OPEN_TO_A_PREFIX.contains(&method.name));
        let expected = if is_allowed { Verdict::Served } else { Verdict::Denied };
        expect(&tenant, &method, &own, expected).await;
        for foreign in 0..keys {
            expect(&tenant, &method, &request(&method, Some(foreign)).0, Verdict::Denied).await;
        }
    }
    let scan = ScanRequest { pattern: Some("not-*".into()), ..Default::default() };
    let made: ScanResponse = holder(&server, "full").await.begin("Scan", &scan).await.reply().await;
    assert_eq!(made.keys, strings(&[]));
}

#[tokio::test]
async fn a_claim_that_waits_obeys_the_rules_too() {
    let server = start();
    let (lease, wait) = (Some(duration(1000)), Some(duration(1)));
    for (token, key, expected) in [
        ("reader", "own:q", Verdict::Denied),
        ("tenant", "q", Verdict::Denied),
        ("tenant", "own:q", Verdict::Served),
    ] {
        let claim = ZClaimRequest { key: key.into(), count: None, lease, wait }.encode_to_vec();
        assert_eq!(verdict(&holder(&server, token).await, "ZClaim", &claim).await, expected);
    }
}

#[tokio::test]
async fn a_scan_shows_only_keys_with_the_prefix() {
    let server = start();
    let (full, tenant) = (holder(&server, "full").await, holder(&server, "tenant").await);
    for key in ["own:a", "own", "OWN:a", "other:own:a"] {
        full.ask("SAdd", &sadd(key, ["m"]).encode_to_vec()).await.unwrap();
    }
    for pattern in [None, Some("*".into()), Some("*a".into())] {
        let scan = ScanRequest { pattern, ..Default::default() };
        let alone: ScanResponse = tenant.begin("Scan", &scan).await.reply().await;
        assert_eq!(alone.keys, ["own:a"]);
        // Beside a write, a read takes another route.
        let both = pipelined([sadd("own:a", ["m"]).into(), scan.into()]);
        let (mut exchange, mut replies) = (tenant.begin("Pipeline", &both).await, Vec::new());
        while replies.len() < 2 {
            replies.extend(exchange.reply::<PipelineResponse>().await.replies);
        }
        assert_eq!(replies[1], alone.into());
    }
}
