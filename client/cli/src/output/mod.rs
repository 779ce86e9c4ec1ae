//! Prints values in the three forms of redis-cli. A list can be printed while it still arrives.

mod escape;

use std::{
    fmt::Display,
    io::{BufWriter, Result, Stdout, Write, stderr, stdout},
};

pub use escape::{json, quoted, visible};

use crate::Value;

const BUFFER_BYTES: usize = 64 << 10;

/// What a shell reports for a program that a closed pipe ended.
pub const CLOSED_PIPE_STATUS: u8 = 141;

/// Tells the user on standard error.
pub fn report(message: impl Display) {
    let mut line = Vec::new();
    // There is nowhere left to report that this failed.
    let _ = visible(&mut line, &format!("zset-cli: {message}"))
        .and_then(|()| writeln!(line))
        .and_then(|()| stderr().write_all(&line));
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// For people: numbered lists and quoted text.
    Numbered,
    /// Bare values, one a line.
    Raw,
    Json,
}

pub struct Printer {
    out: BufWriter<Stdout>,
    format: Format,
    /// A terminal must get no control characters from the data, whatever the format.
    on_terminal: bool,
    /// Outermost first.
    open_lists: Vec<List>,
    errors: u64,
}

#[derive(Default)]
struct List {
    printed: usize,
    /// The digits of the highest number known so far.
    width: usize,
}

impl Printer {
    pub fn new(format: Format, on_terminal: bool) -> Self {
        let out = BufWriter::with_capacity(BUFFER_BYTES, stdout());
        Self { out, format, on_terminal, open_lists: Vec::new(), errors: 0 }
    }

    /// How many errors were printed.
    pub fn errors(&self) -> u64 {
        self.errors
    }

    pub fn flush(&mut self) -> Result<()> {
        self.out.flush()
    }

    /// Shows one of a series of replies, set off from the next unless each is one line.
    pub fn end_state(&mut self) -> Result<()> {
        if self.format != Format::Json {
            self.out.write_all(b"\n")?;
        }
        self.flush()
    }

    pub fn help(&mut self, text: String) -> Result<()> {
        match self.format {
            Format::Json => self.value(&Value::Text(text)),
            _ => writeln!(self.out, "{text}"),
        }
    }

    /// Prints a whole reply, or the next item of the open list.
    pub fn value(&mut self, value: &Value) -> Result<()> {
        use Format::{Json, Numbered, Raw};
        if let Value::Array(items) = value {
            self.open_list()?;
            self.items(items)?;
            return self.close_list();
        }
        self.begin_item()?;
        self.errors += u64::from(matches!(value, Value::Error(_)));
        let out = &mut self.out;
        match (value, self.format) {
            (Value::Array(_), _) | (Value::Nil, Raw) => Ok(()),
            (Value::Nil, Numbered) => out.write_all(b"(nil)"),
            (Value::Nil, Json) => out.write_all(b"null"),
            (Value::Integer(integer), Numbered) => write!(out, "(integer) {integer}"),
            (Value::Integer(integer), _) => write!(out, "{integer}"),
            (Value::Text(text) | Value::Status(text), Json) => {
                escape::json(out, text, self.on_terminal)
            }
            (Value::Text(text), Numbered) => quoted(out, text.as_bytes()),
            (Value::Text(text), Raw) if !self.on_terminal => out.write_all(text.as_bytes()),
            (Value::Text(text) | Value::Status(text), _) => visible(out, text),
            (Value::Error(message), Numbered) => {
                out.write_all(b"(error) ")?;
                visible(out, message)
            }
            (Value::Error(message), Raw) => {
                visible(out, message)?;
                out.write_all(b"\n")
            }
            (Value::Error(message), Json) => {
                out.write_all(b"error:")?;
                escape::json(out, message, self.on_terminal)
            }
        }?;
        self.end_item()
    }

    pub fn open_list(&mut self) -> Result<()> {
        self.begin_item()?;
        self.open_lists.push(List::default());
        if self.format == Format::Json { self.out.write_all(b"[") } else { Ok(()) }
    }

    /// Prints the next items of the open list.
    pub fn items(&mut self, items: &[Value]) -> Result<()> {
        if let Some(list) = self.open_lists.last_mut() {
            list.width = (list.printed + items.len()).max(1).ilog10() as usize + 1;
        }
        items.iter().try_for_each(|item| self.value(item))
    }

    pub fn close_list(&mut self) -> Result<()> {
        let empty = self.open_lists.pop().is_some_and(|list| list.printed == 0);
        match self.format {
            Format::Json => self.out.write_all(b"]")?,
            Format::Numbered if empty => self.out.write_all(b"(empty array)")?,
            _ => {}
        }
        self.end_item()
    }

    /// Ends the line of a reply that was cut short. Its JSON stays open, so it cannot pass as whole.
    pub fn abandon_lists(&mut self) -> Result<()> {
        if self.open_lists.is_empty() {
            return Ok(());
        }
        self.open_lists.clear();
        self.end_item()
    }

    fn begin_item(&mut self) -> Result<()> {
        let Some((list, outer)) = self.open_lists.split_last_mut() else { return Ok(()) };
        list.printed += 1;
        if list.printed > 1 {
            self.out.write_all(if self.format == Format::Json { b"," } else { b"\n" })?;
        }
        if self.format == Format::Numbered {
            // The first item shares its line with the numbers of the outer lists.
            let outer_width = outer.iter().map(|outer| outer.width + ") ".len()).sum();
            let indent = if list.printed > 1 { outer_width } else { 0 };
            write!(self.out, "{:1$}) ", list.printed, indent + list.width)?;
        }
        Ok(())
    }

    fn end_item(&mut self) -> Result<()> {
        if self.open_lists.is_empty() { self.out.write_all(b"\n") } else { Ok(()) }
    }
}
