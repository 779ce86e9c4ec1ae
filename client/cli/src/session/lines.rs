//! Cuts input into commands as it arrives, in bounded memory.

use crate::{ParseError, Parsed, parse_line};

/// Four bytes of `\xHH` for each byte of the largest request.
const MAX_LINE_BYTES: usize = 4 * zset_proto::MAX_REQUEST_BYTES;

/// Lines end with LF, CRLF or CR.
#[derive(Default)]
pub struct Lines {
    /// The line so far. It stops growing once it is too long.
    line: Vec<u8>,
    count: u64,
    after_cr: bool,
}

impl Lines {
    /// Consumes `input` up to its next command, and returns that with its line number from 1. An
    /// unfinished line waits for the next input.
    pub fn next_command(&mut self, input: &mut &[u8]) -> Option<(u64, Result<Parsed, ParseError>)> {
        loop {
            self.fill_line(input)?;
            self.count += 1;
            let parsed = self.parse();
            self.line.clear();
            if let Some(parsed) = parsed {
                return Some((self.count, parsed));
            }
        }
    }

    /// Returns `None` if `input` ends before the line does.
    fn fill_line(&mut self, input: &mut &[u8]) -> Option<()> {
        if !input.is_empty() && std::mem::take(&mut self.after_cr) {
            *input = input.strip_prefix(b"\n").unwrap_or(input);
        }
        let end = input.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
        let (text, rest) = input.split_at(end.unwrap_or(input.len()));
        if self.line.len() <= MAX_LINE_BYTES {
            self.line.extend_from_slice(text);
        }
        *input = rest;
        self.after_cr = *input.split_off_first()? == b'\r';
        Some(())
    }

    fn parse(&self) -> Option<Result<Parsed, ParseError>> {
        if self.line.len() > MAX_LINE_BYTES {
            return Some(Err(ParseError::TooLarge));
        }
        match str::from_utf8(&self.line) {
            Ok(text) => parse_line(text),
            // A comment in another encoding does no harm.
            Err(_) if self.line.trim_ascii_start().starts_with(b"#") => None,
            Err(_) => Some(Err(ParseError::NotUtf8)),
        }
    }
}
