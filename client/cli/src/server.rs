//! The flags that say how to reach the server.
//!
//! Their variables differ from zset-server's, so that one environment can serve both programs.

use std::{env, fs, path::PathBuf};

use clap::builder::BoolishValueParser;
use zset_client::Client;

/// Read here and not by clap, as no flag may take a token: `ps` would show it.
const TOKEN_VARIABLE: &str = "ZSET_TOKEN";

// The flags are global, so that they may also follow a subcommand.
#[derive(Debug, clap::Args)]
pub struct Server {
    /// The server's address, or several of a cluster with commas between; https://HOST:PORT uses TLS
    #[arg(long, global = true, env = "ZSET_ADDR", value_name = "HOST:PORT")]
    #[arg(default_value = zset_proto::DEFAULT_ADDRESS)]
    pub addr: String,

    /// Send the token that this file holds [default: the value of ZSET_TOKEN, if set]
    #[arg(long, global = true, env = "ZSET_TOKEN_FROM", value_name = "FILE")]
    #[arg(hide_env_values = true)]
    token_from: Option<PathBuf>,

    /// Send the token without TLS even beyond loopback
    #[arg(long, global = true, env = "ZSET_ALLOW_CLEAR_TEXT_TOKEN")]
    #[arg(value_parser = BoolishValueParser::new())]
    allow_clear_text_token: bool,

    /// Use TLS, as the flags below do too
    #[arg(long, global = true, env = "ZSET_TLS", value_parser = BoolishValueParser::new())]
    tls: bool,

    /// Trust these authorities (PEM) instead of the system's
    #[arg(long, global = true, env = "ZSET_TLS_CA", value_name = "FILE")]
    tls_ca: Option<PathBuf>,

    /// Expect this name in the server's certificate [default: the address's host]
    #[arg(long, global = true, env = "ZSET_TLS_SERVER_NAME", value_name = "NAME")]
    tls_server_name: Option<String>,

    /// Present this certificate chain (PEM)
    #[arg(long, global = true, env = "ZSET_CLIENT_CERT", value_name = "FILE")]
    client_cert: Option<PathBuf>,

    /// The client certificate's private key (PEM)
    #[arg(long, global = true, env = "ZSET_CLIENT_KEY", value_name = "FILE")]
    client_key: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error(transparent)]
    Client(#[from] zset_client::Error),
    // Without the name, which may be a token given by mistake.
    #[error("cannot read the file of --token-from: {0}")]
    TokenFile(std::io::Error),
    #[error("--client-cert and --client-key need each other")]
    HalfAnIdentity,
}

impl Server {
    pub async fn connect(&self) -> Result<Client, ConnectError> {
        let mut builder = Client::builder(&self.addr);
        if let Some(token) = self.token()? {
            builder = builder.token(token);
        }
        if self.allow_clear_text_token {
            builder = builder.allow_clear_text_token();
        }
        if self.tls {
            builder = builder.tls();
        }
        if let Some(path) = &self.tls_ca {
            builder = builder.ca_file(path);
        }
        if let Some(name) = &self.tls_server_name {
            builder = builder.server_name(name);
        }
        // Not left to clap, which would not see one before a subcommand and the other after it.
        match (&self.client_cert, &self.client_key) {
            (Some(chain), Some(key)) => builder = builder.client_certificate(chain, key),
            (None, None) => {}
            _ => return Err(ConnectError::HalfAnIdentity),
        }
        Ok(builder.connect().await?)
    }

    fn token(&self) -> Result<Option<String>, ConnectError> {
        if let Some(path) = &self.token_from {
            return fs::read_to_string(path).map(Some).map_err(ConnectError::TokenFile);
        }
        let token = env::var_os(TOKEN_VARIABLE).filter(|token| !token.is_empty());
        Ok(token.map(|token| token.to_string_lossy().into()))
    }
}
