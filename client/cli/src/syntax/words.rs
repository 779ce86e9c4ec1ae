//! Splits a line into words, with the quoting of redis-cli.

use std::borrow::Cow;

use super::{ParseError, Result};

/// Splits at white space. Double quotes take `\n`, `\r`, `\t`, `\b`, `\a` and `\xHH`, and a
/// backslash keeps any other character. Single quotes take only `\'`.
pub fn split(line: &str) -> Result<Vec<Cow<'_, str>>> {
    let mut words = Vec::new();
    let mut rest = line.trim_ascii_start();
    while !rest.is_empty() {
        let ends_bare = |byte: u8| byte.is_ascii_whitespace() || byte == b'"' || byte == b'\'';
        let (bare, after) = rest.split_at(rest.bytes().position(ends_bare).unwrap_or(rest.len()));
        rest = match after.as_bytes() {
            [quote @ (b'"' | b'\''), quoted @ ..] => {
                let mut word = bare.as_bytes().to_vec();
                let unread = unquote(*quote, quoted, &mut word)?;
                words.push(String::from_utf8(word).map_err(|_| ParseError::NotUtf8)?.into());
                &after[after.len() - unread.len()..]
            }
            _ => {
                words.push(bare.into());
                after
            }
        }
        .trim_ascii_start();
    }
    Ok(words)
}

/// Appends the text up to the closing `quote` to `word`, and returns what follows that quote.
fn unquote<'a>(quote: u8, mut text: &'a [u8], word: &mut Vec<u8>) -> Result<&'a [u8]> {
    loop {
        let (byte, rest) = match (quote, text) {
            (_, []) => return Err(ParseError::OpenQuote),
            (b'"', [b'\\', b'x', high, low, rest @ ..])
                if let Some(byte) = hex_byte(*high, *low) =>
            {
                (byte, rest)
            }
            (b'"', [b'\\', letter, rest @ ..]) => (unescape(*letter), rest),
            (b'\'', [b'\\', b'\'', rest @ ..]) => (b'\'', rest),
            (_, [byte, rest @ ..]) if *byte != quote => (*byte, rest),
            (_, [_, next, ..]) if !next.is_ascii_whitespace() => {
                return Err(ParseError::TextAfterQuote);
            }
            (_, [_, rest @ ..]) => return Ok(rest),
        };
        word.push(byte);
        text = rest;
    }
}

fn hex_byte(high: u8, low: u8) -> Option<u8> {
    let digit = |byte| char::from(byte).to_digit(16);
    Some((digit(high)? * 16 + digit(low)?) as u8)
}

fn unescape(letter: u8) -> u8 {
    match letter {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 0x08,
        b'a' => 0x07,
        other => other,
    }
}
