//! Rows as CSV and as JSON Lines.
//!
//! Reading goes from `text` (bytes to characters) through `csv` or `jsonl` (characters to named
//! fields) to `fields` (fields to a row). A place in a file is an offset into its text, and becomes
//! a line number only in a message.

mod cells;
mod csv;
mod fields;
mod jsonl;
mod layout;
mod scores;
mod text;
mod writer;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::Encoding;
use indicatif::ProgressBar;

use super::row::Row;
use fields::{Fields, Interpreter, Remarks};
use scores::Mark;
use text::{Offset, Text};
pub use writer::Writer;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Csv,
    Jsonl,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "csv" | "tsv" => Some(Self::Csv),
            "jsonl" | "ndjson" | "json" => Some(Self::Jsonl),
            _ => None,
        }
    }
}

/// What the user says about a file.
#[derive(Debug, Default, PartialEq, clap::Args)]
pub struct Reading {
    /// The key to fill, if the file names none
    #[arg(long)]
    key: Option<String>,

    /// The file's format [default: by its extension, or else by its first character]
    #[arg(long)]
    format: Option<Format>,

    /// Such as windows-1252 or gbk [default: UTF-8, or UTF-16 with a byte order mark]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,

    /// The decimal mark in scores, if the file leaves it open
    #[arg(long, value_name = "MARK")]
    decimal: Option<Mark>,
}

fn encoding(name: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(name.as_bytes()).context("no such encoding is known")
}

/// Takes the fields of one row.
type Visit<'a> = dyn FnMut(Offset, Fields, &mut Remarks) -> Result<()> + 'a;

pub struct Reader {
    text: Text,
    format: Format,
    interpreter: Interpreter,
    remarks: Remarks,
}

impl Reader {
    pub fn open(path: &Path, reading: Reading) -> Result<Self> {
        let text = Text::open(path, reading.encoding)?;
        let head = text.head()?;
        let is_json = head.trim_start().starts_with('{');
        let format = reading.format.or(Format::of(path));
        let format = format.unwrap_or(if is_json { Format::Jsonl } else { Format::Csv });
        // An export of no keys is empty in JSON Lines, but has its header in CSV.
        ensure!(format == Format::Jsonl || !head.trim().is_empty(), "it is empty");
        let interpreter = Interpreter::new(reading.key, reading.decimal, text.is_converted());
        Ok(Self { text, format, interpreter, remarks: Remarks::default() })
    }

    /// In bytes, which is what `read` counts on its bar.
    pub fn size(&self) -> u64 {
        self.text.size()
    }

    /// Reads all rows. Only the first reading can misjudge a score such as 1,234, as what settles
    /// its meaning may come after it.
    pub fn read(
        &mut self,
        bar: &ProgressBar,
        mut visit: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let Self { text, format, interpreter, remarks } = self;
        let visit: &mut Visit =
            &mut |offset, fields, remarks| interpreter.row(offset, fields, remarks, &mut visit);
        let point_is_usual = match format {
            Format::Csv => csv::read(text, bar, remarks, visit)? == b',',
            Format::Jsonl => jsonl::read(text, bar, remarks, visit).map(|()| true)?,
        };
        interpreter
            .scores
            .settle(point_is_usual)
            .map_err(|(offset, doubt)| text.blame(offset, doubt))
    }

    /// What the user should know of how the file was read.
    pub fn remarks(&self) -> Result<Vec<String>> {
        let remarks = self.remarks.iter();
        remarks
            .map(|(offset, remark)| Ok(format!("line {}: {remark}", self.text.line(offset)?)))
            .collect()
    }
}
