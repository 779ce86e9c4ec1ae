//! Writes users' text so that it stays text.

use std::io::{Result, Write};

/// In double quotes, spelled so that it can be typed back as an argument.
pub fn quoted(out: &mut impl Write, text: &[u8]) -> Result<()> {
    let special = |c| matches!(c, '"' | '\\') || steers_terminal(c);
    out.write_all(b"\"")?;
    for chunk in text.utf8_chunks() {
        escaped(out, chunk.valid(), special, typed_escape)?;
        hex_escapes(out, chunk.invalid())?;
    }
    out.write_all(b"\"")
}

/// As it is, except for what would steer a terminal.
pub fn visible(out: &mut impl Write, text: &str) -> Result<()> {
    escaped(out, text, steers_terminal, typed_escape)
}

/// A JSON string. Off a terminal it has just the escapes that redis-cli writes.
pub fn json(out: &mut impl Write, text: &str, on_terminal: bool) -> Result<()> {
    let special = |c| matches!(c, '"' | '\\' | ..' ') || (on_terminal && steers_terminal(c));
    out.write_all(b"\"")?;
    escaped(out, text, special, |out, c| match c {
        '\x0c' => out.write_all(b"\\f"),
        '"' | '\\' | '\n' | '\r' | '\t' | '\x08' => typed_escape(out, c),
        _ => write!(out, "\\u{:04x}", u32::from(c)),
    })?;
    out.write_all(b"\"")
}

/// Control characters, and those that break a line or reorder what follows them.
fn steers_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn typed_escape(out: &mut impl Write, c: char) -> Result<()> {
    match c {
        '"' | '\\' => write!(out, "\\{c}"),
        '\n' => out.write_all(b"\\n"),
        '\r' => out.write_all(b"\\r"),
        '\t' => out.write_all(b"\\t"),
        '\x07' => out.write_all(b"\\a"),
        '\x08' => out.write_all(b"\\b"),
        _ => hex_escapes(out, c.encode_utf8(&mut [0; 4]).as_bytes()),
    }
}

fn hex_escapes(out: &mut impl Write, bytes: &[u8]) -> Result<()> {
    bytes.iter().try_for_each(|byte| write!(out, "\\x{byte:02x}"))
}

fn escaped<W: Write>(
    out: &mut W,
    text: &str,
    special: impl Fn(char) -> bool,
    escape: impl Fn(&mut W, char) -> Result<()>,
) -> Result<()> {
    let mut written = 0;
    for (at, c) in text.char_indices().filter(|&(_, c)| special(c)) {
        out.write_all(&text.as_bytes()[written..at])?;
        escape(out, c)?;
        written = at + c.len_utf8();
    }
    out.write_all(&text.as_bytes()[written..])
}
