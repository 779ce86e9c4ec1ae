//! Writes rows so that reading them gives the same rows again.

use std::{
    borrow::Cow,
    io::{self, BufWriter, Write},
};

use csv::{QuoteStyle, WriterBuilder};

use super::{Format, cells::protect, fields::Column};
use crate::{
    format_score,
    output::{json, visible},
    syntax::times::moment,
    transfer::row::{Moment, Row},
};

const BUFFER_BYTES: usize = 64 << 10;

pub struct Writer<'a> {
    out: Out<'a>,
    /// A terminal must get no control characters from the data.
    on_terminal: bool,
}

enum Out<'a> {
    Csv(Box<csv::Writer<&'a mut dyn Write>>),
    Jsonl(BufWriter<&'a mut dyn Write>),
}

impl<'a> Writer<'a> {
    pub fn new(format: Format, out: &'a mut dyn Write, on_terminal: bool) -> io::Result<Self> {
        let out = match format {
            Format::Jsonl => Out::Jsonl(BufWriter::with_capacity(BUFFER_BYTES, out)),
            Format::Csv => {
                writeln!(out, "{}", Column::ALL.map(Column::name).join(","))?;
                // Some spreadsheets also split at semicolons and tabs, unless they are in quotes.
                let mut builder = WriterBuilder::new();
                builder.quote_style(QuoteStyle::NonNumeric).buffer_capacity(BUFFER_BYTES);
                Out::Csv(Box::new(builder.from_writer(out)))
            }
        };
        Ok(Self { out, on_terminal })
    }

    pub fn write(&mut self, Row { key, key_expires, member }: &Row) -> io::Result<()> {
        let time = |at: Option<Moment>| at.map(|at| Cow::from(moment(at).to_string()));
        let texts = [
            Some(Cow::from(*key)),
            Some(member.kind().name().into()),
            Some(member.name.as_str().into()),
            member.score.map(|score| format_score(score).into()),
            time(*key_expires),
            time(member.expires),
        ];
        // Neither format has a number for infinity.
        let is_number =
            |column| column == Column::Score && member.score.is_some_and(f64::is_finite);
        let fields = Column::ALL.into_iter().zip(&texts);
        match &mut self.out {
            Out::Csv(out) => {
                for (column, text) in fields {
                    let cell = match text {
                        None => Cow::default(),
                        Some(number) if is_number(column) => Cow::from(&**number),
                        Some(text) => protect(text),
                    };
                    let mut shown = Vec::new();
                    if self.on_terminal {
                        visible(&mut shown, &cell)?;
                    }
                    let cell = if self.on_terminal { &shown } else { cell.as_bytes() };
                    out.write_field(cell).map_err(unwrapped)?;
                }
                out.write_record(None::<&[u8]>).map_err(unwrapped)
            }
            Out::Jsonl(out) => {
                for (column, text) in fields {
                    let Some(text) = text else { continue };
                    let before = if column == Column::Key { '{' } else { ',' };
                    write!(out, "{before}\"{}\":", column.name())?;
                    if is_number(column) {
                        out.write_all(text.as_bytes())?;
                    } else {
                        json(out, text, self.on_terminal)?;
                    }
                }
                out.write_all(b"}\n")
            }
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        match &mut self.out {
            Out::Csv(out) => out.flush(),
            Out::Jsonl(out) => out.flush(),
        }
    }
}

/// The library's own conversion hides the kind, by which a closed pipe is known.
fn unwrapped(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
