//! How to reach a server: its address, TLS and a token.

use std::{
    fmt, fs,
    net::IpAddr,
    path::{Path, PathBuf},
};

use http::uri::{Scheme, Uri};
use rustls_pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tonic::{
    metadata::AsciiMetadataValue,
    transport::{Certificate, ClientTlsConfig, Identity},
};

use crate::{
    Client, Error,
    transport::{Connection, Nodes, Target},
};

/// The options of a connection. See [`Client::builder`].
///
/// Every option about certificates turns TLS on, as does an `https://` address.
#[derive(Debug, Clone)]
#[must_use = "a builder does nothing until `connect` is awaited"]
pub struct Builder {
    address: String,
    token: Option<Token>,
    allow_clear_text_token: bool,
    tls: Option<Tls>,
}

#[derive(Clone)]
struct Token(String);

#[derive(Debug, Clone, Default)]
struct Tls {
    ca_file: Option<PathBuf>,
    server_name: Option<String>,
    certificate_and_key: Option<(PathBuf, PathBuf)>,
}

impl Builder {
    pub(crate) fn new(address: String) -> Self {
        Self { address, token: None, allow_clear_text_token: false, tls: None }
    }

    /// Sends this bearer token with every call. White space around it is left out.
    ///
    /// Neither `Debug` nor any error shows it. A wrong token fails the calls, not `connect`.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(Token(token.into())), ..self }
    }

    /// Sends the token without TLS even beyond loopback, for a network that encrypts by itself.
    pub fn allow_clear_text_token(self) -> Self {
        Self { allow_clear_text_token: true, ..self }
    }

    /// Uses TLS, and trusts the system's authorities unless there is a [`ca_file`](Self::ca_file).
    pub fn tls(self) -> Self {
        self.with_tls(|_| {})
    }

    /// Trusts only the authorities in this PEM file.
    pub fn ca_file(self, path: impl Into<PathBuf>) -> Self {
        self.with_tls(|tls| tls.ca_file = Some(path.into()))
    }

    /// Expects this name in the server's certificate, instead of the address's host.
    pub fn server_name(self, name: impl Into<String>) -> Self {
        self.with_tls(|tls| tls.server_name = Some(name.into()))
    }

    /// Presents this certificate chain, with its unencrypted key. Both are PEM files.
    pub fn client_certificate(self, chain: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        self.with_tls(|tls| tls.certificate_and_key = Some((chain.into(), key.into())))
    }

    /// Reads the files and connects, giving up after five seconds, or ten with TLS. Of several
    /// addresses one must answer, and each gets two seconds, or four.
    pub async fn connect(self) -> Result<Client, Error> {
        let targets = self.address.split(',').map(|address| self.target(address.trim()));
        let targets = targets.collect::<Result<_, _>>()?;
        let token = self.token.as_ref().map(Token::header).transpose()?;
        Ok(Client { connection: Connection::new(Nodes::connect(targets).await?, token) })
    }

    fn target(&self, address: &str) -> Result<Target, Error> {
        let uri = parse_address(address, self.tls.is_some()).ok_or_else(|| {
            Error::bad_setup(format!(
                "the address {address:?} is not HOST:PORT, http://HOST:PORT or https://HOST:PORT"
            ))
        })?;
        let is_encrypted = uri.scheme() == Some(&Scheme::HTTPS);
        if self.tls.is_some() && !is_encrypted {
            return Err(Error::bad_setup(format!("TLS is asked for, but {address} has http://")));
        }
        if self.token.is_some()
            && !(is_encrypted || self.allow_clear_text_token || is_loopback(&uri))
        {
            return Err(Error::bad_setup(format!(
                "the token would travel to {address} in clear text; use TLS, or allow a clear-text token"
            )));
        }
        let tls = is_encrypted.then(|| self.tls.clone().unwrap_or_default().load()).transpose()?;
        Ok(Target { address: address.into(), uri, tls })
    }

    fn with_tls(mut self, change: impl FnOnce(&mut Tls)) -> Self {
        change(self.tls.get_or_insert_default());
        self
    }
}

impl Token {
    fn header(&self) -> Result<AsciiMetadataValue, Error> {
        let token = self.0.trim_start_matches('\u{feff}').trim();
        let is_one_word = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        let header = AsciiMetadataValue::try_from(format!("Bearer {token}"));
        let mut header = (header.ok().filter(|_| is_one_word))
            .ok_or_else(|| Error::bad_setup("the token must be one word of ASCII".into()))?;
        // Keeps it out of `Debug`, and out of HTTP/2's compression tables.
        header.set_sensitive(true);
        Ok(header)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("hidden")
    }
}

impl Tls {
    fn load(self) -> Result<ClientTlsConfig, Error> {
        let certificates = |path| read_pem::<CertificateDer>(path, "certificate");
        let mut config = match &self.ca_file {
            Some(path) => {
                ClientTlsConfig::new().ca_certificate(Certificate::from_pem(certificates(path)?))
            }
            None => ClientTlsConfig::new().with_native_roots(),
        };
        if let Some(name) = self.server_name {
            config = config.domain_name(name);
        }
        if let Some((chain, key)) = &self.certificate_and_key {
            let key = read_pem::<PrivateKeyDer>(key, "unencrypted private key")?;
            config = config.identity(Identity::from_pem(certificates(chain)?, key));
        }
        Ok(config)
    }
}

/// tonic would take a file without a `T`, and fail later without naming it.
fn read_pem<T: PemObject>(path: &Path, what: &str) -> Result<Vec<u8>, Error> {
    let name = path.display();
    let pem =
        fs::read(path).map_err(|error| Error::bad_setup(format!("cannot read {name}: {error}")))?;
    T::from_pem_slice(&pem).map_err(|_| Error::bad_setup(format!("{name} holds no PEM {what}")))?;
    Ok(pem)
}

fn parse_address(address: &str, wants_tls: bool) -> Option<Uri> {
    let scheme = match (address.contains("://"), wants_tls) {
        (true, _) => "",
        (false, true) => "https://",
        (false, false) => "http://",
    };
    let uri: Uri = format!("{scheme}{address}").parse().ok()?;
    let is_http = [Scheme::HTTP, Scheme::HTTPS].contains(uri.scheme()?);
    (is_http && !uri.host()?.is_empty() && uri.port().is_some()).then_some(uri)
}

/// Goes by the address as written: what a name resolves to can change before a reconnection.
fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_as_written_counts() {
        let is_local = |host| is_loopback(&parse_address(&format!("{host}:1"), false).unwrap());
        for host in ["127.0.0.1", "127.8.9.1", "[::1]", "[::ffff:127.0.0.1]", "LocalHost"] {
            assert!(is_local(host), "{host}");
        }
        for host in ["192.0.2.1", "[::]", "localhost.example", "127.0.0.1.example", "localhost@a"] {
            assert!(!is_local(host), "{host}");
        }
    }
}
