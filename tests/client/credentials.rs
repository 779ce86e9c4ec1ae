//! A folder of tokens and certificates, and a server's configuration that demands them.

use std::fs;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;
use zset_test_support::{AccessConfig, Config, TlsConfig};

pub const ADMIN: &str = "s3cret-admin";
pub const READER: &str = "s3cret-reader";
/// The one name in the server's certificate.
pub const SERVER_NAME: &str = "zset.test";

/// `tokens` and `ca.pem`, which signed `server.pem` and `client.pem`. Each of those has a `.key`.
pub struct Credentials(pub TempDir);

impl Credentials {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: String| fs::write(folder.path().join(name), text).unwrap();
        write("tokens", format!("{ADMIN} admin\n{READER} read-only\n"));

        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap());
        let authority = authority.unwrap();
        write("ca.pem", authority.pem());
        for holder in ["server", "client"] {
            let key = KeyPair::generate().unwrap();
            let request = CertificateParams::new([SERVER_NAME.to_owned()]).unwrap();
            write(&format!("{holder}.pem"), request.signed_by(&key, &authority).unwrap().pem());
            write(&format!("{holder}.key"), key.serialize_pem());
        }
        Self(folder)
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    pub fn tokens_only(&self) -> Config {
        let access =
            AccessConfig { token_file: Some(self.path("tokens").into()), ..<_>::default() };
        Config { access, ..Config::default() }
    }

    pub fn tokens_and_mutual_tls(&self) -> Config {
        let mut config = self.tokens_only();
        config.access.tls = Some(TlsConfig {
            certificate: self.path("server.pem").into(),
            key: self.path("server.key").into(),
            client_ca: Some(self.path("ca.pem").into()),
        });
        config
    }
}
