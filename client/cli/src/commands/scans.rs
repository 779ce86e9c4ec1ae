//! Scans. The server streams all that matches, so the cursor and COUNT are checked and not used.

use zset_proto::v1::{self, KeyType};

use super::{Parsed, plain, shaped};
use crate::{
    Shape,
    syntax::{Arguments, ParseError, Result},
};

pub fn keys(args: &mut Arguments) -> Result<Parsed> {
    plain(v1::ScanRequest { pattern: Some(args.text()?), ..Default::default() })
}

pub fn scan(args: &mut Arguments) -> Result<Parsed> {
    cursor(args)?;
    let (mut pattern, mut type_name) = (None, None);
    options(args, &mut pattern)?;
    while args.keyword("TYPE") {
        type_name = Some(args.word()?.to_ascii_lowercase());
        options(args, &mut pattern)?;
    }
    let (pattern, key_type) = match type_name.as_deref() {
        None => (pattern, KeyType::Unspecified),
        Some("zset") => (pattern, KeyType::Zset),
        Some("set") => (pattern, KeyType::Set),
        // No key has another type, and none matches the empty pattern.
        Some(_) => (Some(String::new()), KeyType::Unspecified),
    };
    shaped(v1::ScanRequest { pattern, r#type: key_type.into() }, Shape::Cursor { scores: false })
}

pub fn zscan(args: &mut Arguments) -> Result<Parsed> {
    let (key, mut pattern) = key_and_pattern(args)?;
    let mut scores = true;
    while args.keyword("NOSCORES") {
        scores = false;
        options(args, &mut pattern)?;
    }
    shaped(v1::ZScanRequest { key, pattern }, Shape::Cursor { scores })
}

pub fn sscan(args: &mut Arguments) -> Result<Parsed> {
    let (key, pattern) = key_and_pattern(args)?;
    shaped(v1::SScanRequest { key, pattern }, Shape::Cursor { scores: false })
}

fn key_and_pattern(args: &mut Arguments) -> Result<(String, Option<String>)> {
    let (key, mut pattern) = (args.text()?, None);
    cursor(args)?;
    options(args, &mut pattern)?;
    Ok((key, pattern))
}

fn cursor(args: &mut Arguments) -> Result<u64> {
    let word = args.word()?;
    word.parse().map_err(|_| ParseError::bad_value(word, "a cursor; start with 0"))
}

/// Takes any run of the options that all scans have.
fn options(args: &mut Arguments, pattern: &mut Option<String>) -> Result<()> {
    loop {
        if args.keyword("MATCH") {
            *pattern = Some(args.text()?);
        } else if args.keyword("COUNT") {
            args.integer_in(1.., "a count, which is at least 1")?;
        } else {
            return Ok(());
        }
    }
}
