//! The peer port's certificates, and callers' rights through a follower.

use std::{fs, net::TcpListener, path::Path, sync::Arc};

use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};
use zset_client::{Client, Reason::AccessDenied};
use zset_proto::peer::{ProbeRequest, peer_service_client::PeerServiceClient};
use zset_test_support::{
    Config, PeerTlsConfig, TestCluster, TestServer, TlsConfig, certificates::Authority,
};

use crate::assert_fails;

const TOKENS: &str =
    "operator-0123456789 admin\nreader-0123456789 read-only\ntenant-0123456789 prefix=a:\n";

fn secure(config: &mut Config, directory: &Path, authority: &Authority) {
    let (certificate, key) = authority.issue("127.0.0.1", 4000);
    let id = config.cluster.as_ref().unwrap().node_id;
    let [certificate, key, ca, tokens] =
        [("cert", certificate), ("key", key), ("ca", authority.pem()), ("tokens", TOKENS.into())]
            .map(|(name, text)| {
                let path = directory.join(format!("{name}{id}"));
                fs::write(&path, text).unwrap();
                path
            });
    config.cluster.as_mut().unwrap().tls = Some(PeerTlsConfig { certificate, key, ca });
    config.access.token_file = Some(tokens);
}

#[tokio::test]
async fn only_nodes_get_in_at_the_peer_port_and_callers_keep_their_rights() {
    let (mut cluster, authority) = (TestCluster::new(3), Authority::default());
    cluster.admin_token = "operator-0123456789".into();
    let root = cluster.root.path().to_owned();
    let cluster = cluster.start_all(|_, config| secure(config, &root, &authority)).await;
    let [_, follower, _] = cluster.roles().await;

    let is_let_in = async |scheme: &str, issuer: Option<&Authority>| {
        let mut tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(authority.pem()));
        if let Some((certificate, key)) = issuer.map(|issuer| issuer.issue("127.0.0.1", 4000)) {
            tls = tls.identity(Identity::from_pem(certificate, key));
        }
        let endpoint =
            Endpoint::from_shared(format!("{scheme}://{}", cluster.peer_address(1))).unwrap();
        PeerServiceClient::new(endpoint.tls_config(tls).unwrap().connect_lazy())
            .probe(ProbeRequest {})
            .await
            .is_ok()
    };
    assert!(is_let_in("https", Some(&authority)).await);
    assert!(!is_let_in("https", Some(&Authority::default())).await);
    assert!(!is_let_in("https", None).await);
    assert!(!is_let_in("http", None).await);

    let with = async |token| {
        Client::builder(cluster.address(follower)).token(token).connect().await.unwrap()
    };
    let (reader, tenant) = (with("reader-0123456789").await, with("tenant-0123456789").await);
    assert_fails(reader.sadd("a:s", ["m"]).await, AccessDenied, "read-only");
    assert_fails(tenant.sadd("b:s", ["m"]).await, AccessDenied, "prefix");
    let (inside, outside) =
        tenant.pipeline((tenant.sadd("a:s", ["m"]), tenant.sadd("b:s", ["m"]))).await;
    assert_eq!(inside, Ok(1));
    assert_fails(outside, AccessDenied, "prefix");
    assert_fails(tenant.remove_node(1).await, AccessDenied, "admin");
    assert_fails(tenant.transfer_leadership(None).await, AccessDenied, "admin");
    assert_fails(tenant.digest().await, AccessDenied, "admin");
    assert_eq!(reader.scard("a:s").await, Ok(1));
}

#[test]
fn a_peer_port_that_would_be_the_easier_way_in_is_refused() {
    let (cluster, authority) = (TestCluster::new(3), Authority::default());
    let refusal = |adjust: &dyn Fn(&mut Config)| {
        let mut config = cluster.config(1);
        secure(&mut config, cluster.root.path(), &authority);
        adjust(&mut config);
        format!("{:#}", TestServer::try_start(config).err().unwrap())
    };
    assert!(
        refusal(&|config| config.cluster.as_mut().unwrap().tls = None).contains("any program on")
    );
    let exposed = refusal(&|config| {
        config.access.token_file = None;
        let cluster = config.cluster.as_mut().unwrap();
        (cluster.tls, cluster.listener) = (None, Arc::new(TcpListener::bind("0.0.0.0:0").unwrap()));
    });
    assert!(exposed.contains("anyone who can reach it"));
    let shared = refusal(&|config| {
        let PeerTlsConfig { certificate, key, ca } = config.cluster.clone().unwrap().tls.unwrap();
        config.access.tls = Some(TlsConfig { certificate, key, client_ca: Some(ca) });
    });
    assert!(shared.contains("share an authority"));
    assert!(!cluster.directory(1).exists());
}
