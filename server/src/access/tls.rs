//! TLS, and client certificates.

use std::{path::Path, sync::Arc};

use anyhow::{Context, ensure};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        RootCertStore, ServerConfig,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
        server::WebPkiClientVerifier,
    },
};

use crate::config::TlsConfig;

pub(super) fn acceptor(config: &TlsConfig) -> anyhow::Result<TlsAcceptor> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
    let provider = Arc::new(tokio_rustls::rustls::crypto::ring::default_provider());
    let clients = match &config.client_ca {
        Some(path) => {
            let mut roots = RootCertStore::empty();
            certificates("--tls-client-ca", path)?
                .into_iter()
                .try_for_each(|root| roots.add(root))?;
            WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&provider))
                .build()?
        }
        None => WebPkiClientVerifier::no_client_auth(),
    };
    let key = PrivateKeyDer::from_pem_file(&config.key).with_context(|| {
        format!("cannot read an unencrypted PEM key from --tls-key {}", config.key.display())
    })?;
    let mut server = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(clients)
        .with_single_cert(certificates("--tls-cert", &config.certificate)?, key)
        .context("--tls-cert and --tls-key do not go together")?;
    server.alpn_protocols = vec![b"h2".to_vec()];
    Ok(Arc::new(server).into())
}

pub(crate) fn certificates(
    flag: &str,
    path: &Path,
) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let certificates: Vec<_> = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read {flag} {}", path.display()))?;
    ensure!(!certificates.is_empty(), "{flag} {} holds no PEM certificate", path.display());
    Ok(certificates)
}
