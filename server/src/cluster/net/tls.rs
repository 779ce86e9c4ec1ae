//! Who may use the peer port. A peer can do anything, so it must never be the easier way in.

use std::{fs, path::Path};

use anyhow::{Context, ensure};
use tonic::transport::{Certificate, ClientTlsConfig, Identity, ServerTlsConfig};

use crate::{
    access::certificates,
    config::{AccessConfig, ClusterConfig},
};

const ADVICE: &str = "Use --peer-cert, --peer-key and --peer-ca";

pub(super) struct PeerTls {
    pub client: ClientTlsConfig,
    pub server: ServerTlsConfig,
}

impl PeerTls {
    pub fn load(config: &ClusterConfig, access: &AccessConfig) -> anyhow::Result<Option<Self>> {
        let client_ca = access.tls.as_ref().and_then(|tls| tls.client_ca.as_ref());
        let Some(tls) = &config.tls else {
            let address = config.listener.local_addr()?;
            ensure!(
                address.ip().to_canonical().is_loopback(),
                "the peer port {address} would let anyone who can reach it read and delete all \
                 data. {ADVICE}"
            );
            ensure!(
                access.token_file.is_none() && client_ca.is_none(),
                "clients must prove who they are, but the peer port would let in any program on \
                 this machine. {ADVICE}"
            );
            return Ok(None);
        };
        let authorities = certificates("--peer-ca", &tls.ca)?;
        if let Some(client_ca) = client_ca {
            ensure!(
                !certificates("--tls-client-ca", client_ca)?
                    .iter()
                    .any(|it| authorities.contains(it)),
                "--peer-ca and --tls-client-ca share an authority, so any client could act as a node. \
                 Give the nodes an authority of their own"
            );
        }
        let identity = Identity::from_pem(
            read("--peer-cert", &tls.certificate)?,
            read("--peer-key", &tls.key)?,
        );
        let ca = Certificate::from_pem(read("--peer-ca", &tls.ca)?);
        let timeout = config.election_timeout * 4;
        Ok(Some(Self {
            client: ClientTlsConfig::new()
                .identity(identity.clone())
                .ca_certificate(ca.clone())
                .timeout(timeout),
            server: ServerTlsConfig::new().identity(identity).client_ca_root(ca).timeout(timeout),
        }))
    }
}

fn read(flag: &str, path: &Path) -> anyhow::Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {flag} {}", path.display()))
}
