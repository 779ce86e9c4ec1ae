//! A file as UTF-8, which can be read from the start any number of times.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
    path::Path,
};

use anyhow::{Error, Result};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;

const BUFFER_BYTES: usize = 64 << 10;

pub const NOT_UTF8: &str =
    "the text is not UTF-8; save it as UTF-8, or name its --encoding, such as windows-1252";

/// A position in the UTF-8 text, in bytes.
pub type Offset = u64;

pub struct Text {
    file: File,
    size: u64,
    encoding: Option<&'static Encoding>,
}

impl Text {
    pub fn open(path: &Path, encoding: Option<&'static Encoding>) -> Result<Self> {
        let file = if path == "-" {
            kept(io::stdin())?
        } else if path.is_file() {
            File::open(path)?
        } else {
            kept(File::open(path)?)?
        };
        // UTF-8 passes through undecoded, so that a bad byte is refused and not replaced.
        let encoding = encoding.filter(|&encoding| encoding != UTF_8);
        Ok(Self { size: file.metadata()?.len(), file, encoding })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether the user named an encoding, whose bad bytes come out as U+FFFD.
    pub fn is_converted(&self) -> bool {
        self.encoding.is_some()
    }

    /// Any earlier reader must not be used again.
    pub fn reader(&self, bar: &ProgressBar) -> Result<impl BufRead> {
        (&self.file).rewind()?;
        bar.reset();
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(self.encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
        Ok(BufReader::with_capacity(BUFFER_BYTES, decoder.build(bar.wrap_read(&self.file))))
    }

    /// The start of the text, to judge its form by.
    pub fn head(&self) -> Result<String> {
        let mut head = Vec::new();
        self.reader(&ProgressBar::hidden())?.take(BUFFER_BYTES as u64).read_to_end(&mut head)?;
        Ok(String::from_utf8_lossy(&head).into_owned())
    }

    /// The number of the first line from `offset` on that is not empty, as an editor counts.
    pub fn line(&self, offset: Offset) -> Result<u64> {
        let (mut line, mut before) = (1, 0);
        for (position, byte) in (0..).zip(self.reader(&ProgressBar::hidden())?.bytes()) {
            let byte = byte?;
            if position >= offset && !matches!(byte, b'\r' | b'\n') {
                break;
            }
            line += u64::from(byte == b'\r' || (byte == b'\n' && before != b'\r'));
            before = byte;
        }
        Ok(line)
    }

    /// Puts the line before `error`.
    pub fn blame(&self, offset: Offset, error: Error) -> Error {
        match self.line(offset) {
            Ok(line) => error.context(format!("line {line}")),
            Err(_) => error,
        }
    }
}

/// A pipe can be read only once, so it is copied to a file without a name.
fn kept(mut pipe: impl Read) -> Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut pipe, &mut file)?;
    Ok(file)
}
