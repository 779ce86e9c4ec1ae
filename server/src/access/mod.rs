//! Who may call, and what each caller may do.

mod tls;
mod tokens;

use std::{net::SocketAddr, sync::Arc};

use anyhow::bail;
use hyper::{HeaderMap, header::AUTHORIZATION};
use tokio_rustls::TlsAcceptor;
use zset_proto::{Keyed, Reason, peer::Forwarded, v1::command::Kind};

pub(crate) use self::tls::certificates;
use self::tokens::Tokens;
use crate::{
    config::AccessConfig,
    error::{Error, Quoted, Result},
    store,
};

/// What a caller may do.
#[derive(Debug, Default)]
pub(crate) struct Grant {
    is_read_only: bool,
    is_admin: bool,
    /// Every key that it names must start with this.
    pub prefix: String,
}

impl From<&Grant> for Forwarded {
    fn from(Grant { is_read_only, is_admin, prefix }: &Grant) -> Self {
        Self {
            is_read_only: *is_read_only,
            is_admin: *is_admin,
            prefix: prefix.clone(),
            ..Self::default()
        }
    }
}

impl From<&Forwarded> for Grant {
    fn from(Forwarded { is_read_only, is_admin, prefix, .. }: &Forwarded) -> Self {
        Self { is_read_only: *is_read_only, is_admin: *is_admin, prefix: prefix.clone() }
    }
}

impl Grant {
    /// Judges every key of the command, those of a transaction's guards and commands too.
    #[inline]
    pub fn check(&self, command: &Kind) -> Result<()> {
        if self.is_read_only && writes(command) {
            return Err(Error::denied(format_args!(
                "the token is read-only, and {} writes",
                command.name()
            )));
        }
        if self.prefix.is_empty() {
            return Ok(());
        }
        if matches!(command, Kind::Dbsize(_)) {
            return Err(Error::denied(
                "the token is confined to a prefix, and DbSize counts all keys",
            ));
        }
        let mut foreign = None;
        command.visit_keys(&mut |key| {
            foreign = foreign.or(Some(key).filter(|key| !key.name.starts_with(&self.prefix)))
        });
        foreign.map_or(Ok(()), |key| {
            let (field, name, prefix) = (key.field, Quoted(key.name), Quoted(&self.prefix));
            Err(Error::denied(format_args!(
                "`{field}` {name} is outside the token's prefix {prefix}"
            )))
        })
    }

    pub fn check_admin(&self) -> Result<()> {
        if self.is_admin {
            Ok(())
        } else {
            Err(Error::denied("this call needs a token marked `admin`"))
        }
    }
}

fn writes(command: &Kind) -> bool {
    match command {
        Kind::Transaction(transaction) => {
            transaction.commands.iter().flat_map(|it| &it.kind).any(store::is_write)
        }
        other => store::is_write(other),
    }
}

pub(crate) struct Access {
    pub tls: Option<TlsAcceptor>,
    callers: Callers,
}

enum Callers {
    /// Whoever can connect, which with client certificates is not anyone.
    All(Arc<Grant>),
    Holding(Tokens),
}

impl Access {
    /// Refuses a set-up that would expose the data or the tokens at `address`.
    pub fn new(config: &AccessConfig, address: SocketAddr) -> anyhow::Result<Self> {
        let is_exposed = !address.ip().to_canonical().is_loopback();
        let has_client_ca = config.tls.as_ref().is_some_and(|tls| tls.client_ca.is_some());
        match (&config.token_file, &config.tls) {
            (None, _) if is_exposed && !has_client_ca && !config.allow_anonymous => bail!(
                "listening on {address} would let anyone who can reach it read and delete all data. \
                 Use --token-file or --tls-client-ca, or say --allow-anonymous"
            ),
            (Some(_), None) if is_exposed && !config.behind_tls_proxy => bail!(
                "listening on {address} without TLS would send tokens in clear text. Use --tls-cert \
                 and --tls-key, or say --behind-tls-proxy"
            ),
            _ => {}
        }
        let callers = match &config.token_file {
            Some(path) => Callers::Holding(Tokens::load(path)?),
            None => Callers::All(Arc::new(Grant { is_admin: true, ..Grant::default() })),
        };
        Ok(Self { tls: config.tls.as_ref().map(tls::acceptor).transpose()?, callers })
    }

    pub fn authenticate(&self, headers: &HeaderMap) -> Result<&Arc<Grant>> {
        let tokens = match &self.callers {
            Callers::All(grant) => return Ok(grant),
            Callers::Holding(tokens) => tokens,
        };
        let header = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        match header.and_then(|header| header.split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => tokens
                .find(token.trim())
                .ok_or_else(|| Error::new(Reason::BadToken, "the token is not known")),
            _ => Err(Error::new(
                Reason::BadToken,
                "this server needs the header `authorization: Bearer TOKEN`",
            )),
        }
    }
}
