//! A node of a cluster on a disk that loses power or fails. The test plays its leader.

use std::net::TcpListener;

use prost::Message;
use rustix::io::Errno;
use tonic::{Request, metadata::MetadataValue, transport::Channel};
use zset_proto::{
    peer::{peer_service_client::PeerServiceClient, *},
    v1,
};
use zset_test_support::{ClusterConfig, Config, TestServer, stock};

use crate::harness::{
    Site, endpoint, until,
    volatile::{Fault, Volatile},
};

fn start(site: &Site, id: u64) -> (TestServer, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    // As node 2 it waits for a node 1 that never founds: at this address is node 2 itself.
    let nodes = (1..=id).map(|id| (id, address.clone())).collect();
    let cluster = Some(ClusterConfig::new(id, nodes, listener));
    (TestServer::start_with(Config { cluster, ..site.config() }), address)
}

struct Leader {
    stub: PeerServiceClient<Channel>,
    lineage: u64,
    _follower: TestServer,
}

impl Leader {
    async fn of(site: &Site) -> Self {
        let (_follower, address) = start(site, 2);
        let mut stub = PeerServiceClient::new(endpoint(&address).connect_lazy());
        let lineage = stub.probe(ProbeRequest {}).await.unwrap().into_inner().lineage;
        Self { stub, lineage, _follower }
    }

    fn request<T>(&self, message: T) -> Request<tokio_stream::Once<T>> {
        let envelope =
            Envelope { cluster_id: 7, node_id: 2, lineage: self.lineage, forwarded: None };
        let mut request = Request::new(tokio_stream::once(message));
        request
            .metadata_mut()
            .insert_bin("zset-envelope-bin", MetadataValue::from_bytes(&envelope.encode_to_vec()));
        request
    }

    /// Sends `count` entries after `previous`, which is committed.
    async fn append(&mut self, term: u64, previous: Option<LogId>, count: usize) -> AppendResponse {
        // Rules 1, and a purge of a key that spans sectors.
        let payload = [&[1 << 3, 1, 4 << 3 | 2, 0x80, 5][..], &[b'k'; 5 * 128]].concat();
        let indexes = (previous.map_or(0, |id| id.index + 1)..).take(count);
        let entries = indexes.map(|index| Entry {
            id: Some(LogId { term, index }),
            payload: payload.clone().into(),
        });
        let request = AppendRequest {
            vote: vote(term),
            previous,
            entries: entries.collect(),
            committed: previous,
        };
        let mut responses = self.stub.append(self.request(request)).await.unwrap().into_inner();
        responses.message().await.unwrap().unwrap()
    }

    async fn install(&mut self, last: LogId) {
        let source = TestServer::start();
        let mut admin = v1::admin_service_client::AdminServiceClient::new(
            endpoint(&source.address()).connect_lazy(),
        );
        let mut backup = admin.backup(v1::BackupRequest {}).await.unwrap().into_inner();
        let data = backup.message().await.unwrap().unwrap().data.unwrap().into();
        let meta = Some(SnapshotMeta { last: Some(last), ..SnapshotMeta::default() });
        let request = self.request(InstallRequest { data, vote: vote(last.term), meta });
        self.stub.install(request).await.unwrap();
    }
}

fn vote(term: u64) -> Option<Vote> {
    Some(Vote { term, node_id: 1, is_elected: true })
}

#[tokio::test]
async fn a_power_cut_anywhere_keeps_the_vote_and_the_entries_that_were_acknowledged() {
    let mut site = Site::new();
    site.disk.snapshot_after_bytes = 4096;
    let disk = Volatile::under(&mut site);
    disk.record_cuts();
    let (mut leader, mut promises) = (Leader::of(&site).await, vec![None]);
    for term in 1..=6 {
        // Each term keeps four entries of its eight, and the next cuts off the rest, across files.
        let mut kept =
            LogId { term, index: promises.last().unwrap().map_or(3, |id: LogId| id.index + 4) };
        let snapshots = site.names("snapshot-");
        assert_eq!(
            leader.append(term, *promises.last().unwrap(), 8).await.accepted.unwrap().index,
            kept.index + 4
        );
        if term == 4 {
            kept.index += 100;
            leader.install(kept).await;
        }
        promises.push(Some(kept));
        disk.promise(term);
        if term == 2 || term == 6 {
            until("it takes a snapshot", || site.names("snapshot-") != snapshots).await;
        }
    }
    drop(leader);

    let cuts = disk.recorded_cuts();
    assert!(cuts.len() > 100);
    for cut in cuts {
        let site = Site::holding(&cut.files);
        let (mut leader, kept) = (Leader::of(&site).await, promises[cut.promised as usize]);
        if cut.promised > 1 {
            assert!(leader.append(cut.promised - 1, None, 0).await.higher_vote.is_some());
        }
        let expected = AppendResponse { accepted: kept, ..AppendResponse::default() };
        assert_eq!(leader.append(99, kept, 0).await, expected, "{:?}", cut.files.keys());
    }
}

/// As after a restart, when it knows no rules yet and another node still takes it for the leader.
#[tokio::test]
async fn a_node_that_does_not_lead_judges_no_write() {
    let site = Site::new();
    let (_node, address) = start(&site, 2);
    let channel = endpoint(&address).connect_lazy();
    let probed = PeerServiceClient::new(channel.clone()).probe(ProbeRequest {}).await.unwrap();
    let forwarded = Some(Forwarded { idempotency_key: "a".into(), ..Forwarded::default() });
    let envelope =
        Envelope { cluster_id: 7, node_id: 2, lineage: probed.get_ref().lineage, forwarded };
    let mut request = Request::new(stock::sadd("s", ["m"]));
    request
        .metadata_mut()
        .insert_bin("zset-envelope-bin", MetadataValue::from_bytes(&envelope.encode_to_vec()));
    let status = stock::Stub::new(channel).s_add(request).await.unwrap_err();
    assert_eq!(v1::Error::from(&status).reason(), "NO_LEADER");
}

#[tokio::test]
async fn a_failed_disk_acknowledges_nothing_and_stops_the_node() {
    let mut site = Site::new();
    let disk = Volatile::under(&mut site);
    let (server, _) = start(&site, 1);
    let mut stub = stock::connect(&server.address()).await;
    zset_test_support::eventually("it leads", async || {
        stub.s_add(stock::sadd("s", ["a"])).await.is_ok()
    })
    .await;

    disk.inject(Fault { after: 0, error: Errno::IO, lasts: true });
    let status = stub.s_add(stock::sadd("s", ["b"])).await.unwrap_err();
    assert_eq!(status.code(), tonic::Code::Unavailable);
    let ending = format!("{:#}", server.ended().await.unwrap_err());
    assert!(ending.contains("Input/output error"), "{ending}");
}
