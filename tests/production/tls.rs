use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};
use zset_proto::v1::PingRequest;
use zset_test_support::{certificates, stock::Stub};

use crate::harness::Process;

const TLS: &str = "--tls-cert cert --tls-key key";

#[derive(Default)]
struct Authority(certificates::Authority);

impl Authority {
    fn issue(&self, year: i32) -> (String, String) {
        self.0.issue("localhost", year)
    }

    /// The files are saved as on Windows.
    fn start(&self, flags: &str) -> Result<Process, String> {
        let ((cert, key), (_, other_key)) = (self.issue(4000), self.issue(4000));
        let [cert, key, other_key, ca] =
            [cert, key, other_key, self.0.pem()].map(|pem| pem.replace('\n', "\r\n").into_bytes());
        let files = [("cert", &*cert), ("key", &key), ("other-key", &other_key), ("ca", &ca)];
        Process::try_start(flags, &files)
    }

    async fn is_served(&self, server: &Process, identity: Option<(String, String)>) -> bool {
        let mut tls = ClientTlsConfig::new().domain_name("localhost");
        tls = tls.ca_certificate(Certificate::from_pem(self.0.pem()));
        if let Some((cert, key)) = identity {
            tls = tls.identity(Identity::from_pem(cert, key));
        }
        let endpoint = Endpoint::from_shared(format!("https://{}", server.address)).unwrap();
        pings(endpoint.tls_config(tls).unwrap()).await
    }
}

async fn pings(endpoint: Endpoint) -> bool {
    Stub::new(endpoint.connect_lazy()).ping(PingRequest::default()).await.is_ok()
}

#[tokio::test]
async fn tls_serves_nothing_in_clear_text() {
    let authority = Authority::default();
    let server = authority.start(TLS).unwrap();
    assert!(!pings(Endpoint::from_shared(format!("http://{}", server.address)).unwrap()).await);
    assert!(!Authority::default().is_served(&server, None).await);
    assert!(authority.is_served(&server, None).await);
}

#[tokio::test]
async fn mutual_tls_needs_a_valid_certificate_from_the_authority() {
    let authority = Authority::default();
    let server = authority.start(&format!("{TLS} --tls-client-ca ca")).unwrap();
    for identity in [None, Some(Authority::default().issue(4000)), Some(authority.issue(2001))] {
        assert!(!authority.is_served(&server, identity).await);
    }
    assert!(authority.is_served(&server, Some(authority.issue(4000))).await);
}

#[test]
fn a_wrong_set_up_names_its_flag() {
    for (flags, cause) in [
        ("--tls-cert cert", "--tls-key"),
        ("--tls-client-ca ca", "--tls-cert"),
        ("--tls-cert cert --tls-key other-key", "do not go together"),
        ("--tls-cert cert --tls-key cert", "--tls-key cert"),
        ("--tls-cert key --tls-key key", "--tls-cert key"),
        ("--tls-cert cert --tls-key key --tls-client-ca absent", "--tls-client-ca absent"),
        ("--tls-cert cert --tls-key key --listen 0.0.0.0:0", "--allow-anonymous"),
    ] {
        let error = Authority::default().start(flags).err().expect(flags);
        assert!(error.contains(cause), "{flags}: {error}");
    }
}
