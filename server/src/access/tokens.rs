//! The token file. No message here repeats any word of it, since any word could be a token.

use std::{path::Path, sync::Arc};

use anyhow::{Context, anyhow, ensure};
use ring::digest::{SHA256, digest};
use subtle::ConstantTimeEq;

use super::Grant;

/// Only digests are kept: they are all of one length, so comparing them tells nothing.
pub(super) struct Tokens(Vec<([u64; 4], Arc<Grant>)>);

fn digest_of(token: &str) -> [u64; 4] {
    let digest = digest(&SHA256, token.as_bytes());
    std::array::from_fn(|word| u64::from_ne_bytes(digest.as_ref().as_chunks().0[word]))
}

impl Tokens {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let text = std::fs::read_to_string(path).map_err(anyhow::Error::from);
        text.and_then(|text| Self::parse(&text))
            .with_context(|| format!("cannot use --token-file {}", path.display()))
    }

    /// Looks at every token, whichever matches.
    pub fn find(&self, token: &str) -> Option<&Arc<Grant>> {
        let wanted = digest_of(token);
        self.0.iter().fold(
            None,
            |found, (digest, grant)| if digest.ct_eq(&wanted).into() { Some(grant) } else { found },
        )
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        let mut tokens = Self(Vec::new());
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
            let Some(token) = words.next() else { continue };
            let grant = tokens.check_new(token).and_then(|()| parse_rights(words));
            tokens.0.push((
                digest_of(token),
                Arc::new(grant.with_context(|| format!("line {number}"))?),
            ));
        }
        ensure!(!tokens.0.is_empty(), "it holds no token");
        Ok(tokens)
    }

    fn check_new(&self, token: &str) -> anyhow::Result<()> {
        // RFC 6750's characters. Others mean a slip, such as `token,read-only` or quotes.
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~+/".contains(&byte);
        ensure!(
            !token.starts_with('=') && token.trim_end_matches('=').bytes().all(is_allowed),
            "a token may hold only ASCII letters, digits and -._~+/, then any = signs; rights follow after a space"
        );
        let is_a_right =
            ["admin", "read-only"].iter().any(|right| token.eq_ignore_ascii_case(right));
        ensure!(!is_a_right, "the token must come first, then its rights");
        let is_a_heading = ["token", "tokens"].iter().any(|word| token.eq_ignore_ascii_case(word));
        ensure!(!is_a_heading, "a heading must start with #, or it would be a token");
        ensure!(self.find(token).is_none(), "this token stands on an earlier line too");
        Ok(())
    }
}

fn parse_rights<'a>(words: impl Iterator<Item = &'a str>) -> anyhow::Result<Grant> {
    let mut grant = Grant::default();
    for (position, word) in (2..).zip(words) {
        let (name, value) = word.split_once('=').unzip();
        match (name.unwrap_or(word).to_ascii_lowercase().as_str(), value) {
            ("admin", None) => grant.is_admin = true,
            ("read-only", None) => grant.is_read_only = true,
            ("prefix", Some(prefix)) if !prefix.is_empty() && grant.prefix.is_empty() => {
                ensure!(
                    !prefix.starts_with(['"', '\'']) && !prefix.ends_with('*'),
                    "a prefix is plain text, without quotes, and no pattern"
                );
                grant.prefix = prefix.into()
            }
            _ => {
                return Err(anyhow!(
                    "word {position} is not `admin`, `read-only` or one `prefix=TEXT`"
                ));
            }
        }
    }
    ensure!(
        !grant.is_admin || grant.prefix.is_empty(),
        "an admin can back up all keys, so it cannot have a prefix"
    );
    Ok(grant)
}
