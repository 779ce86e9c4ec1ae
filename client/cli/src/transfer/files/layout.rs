//! Finds the separator, the header and the columns of a CSV file from its first rows.

use anyhow::{Result, bail, ensure};

use super::{fields::Column, scores::is_score, text::NOT_UTF8};

/// Without a header the later wins a tie, since a comma may be part of a number.
const SEPARATORS: [u8; 3] = *b",;\t";
/// How far down the header may be.
const MAX_HEAD_ROWS: usize = 50;
/// Words for a missing number, which must not pass for the name of a column.
const NO_NUMBER: [&str; 7] = ["na", "n/a", "nan", "nil", "none", "null", "unknown"];

pub struct Layout {
    pub separator: u8,
    /// Which row is the header, counting from 0 those that are not blank.
    pub header: Option<usize>,
    /// The header's cells, each with the column that it stands for.
    pub columns: Vec<(String, Option<Column>)>,
    /// Whether a space follows each separator, and so belongs to no cell.
    pub spaced: bool,
}

type Rows = Vec<Vec<String>>;

impl Layout {
    pub fn of(head: &str) -> Result<Self> {
        let declared = declared_separator(head);
        let separators = declared.as_ref().map_or(&SEPARATORS[..], std::slice::from_ref);
        let readings = Vec::from_iter(separators.iter().map(|&it| (it, rows(head, it))));
        let skip = usize::from(declared.is_some());

        let named = readings.iter().flat_map(|(separator, rows)| {
            let headers = rows.iter().enumerate().rev().filter(|(_, row)| names_member(row));
            headers.map(|(index, row)| Self::with_header(*separator, index, row))
        });
        let mut layout = match named.max_by_key(|it| (it.known().count(), it.separator == b',')) {
            Some(layout) => layout,
            None => {
                ensure!(!head.contains('\0'), NOT_UTF8);
                let pairs = |rows: &Rows| rows.iter().filter(|row| row.len() == 2).count();
                let best = readings.iter().max_by_key(|(_, rows)| pairs(rows));
                let (separator, rows) = best.expect("there is a separator");
                Self::of_pairs(*separator, rows, skip)?
            }
        };
        if let [
            (_, first @ (None | Some(Column::Member))),
            (_, second @ (None | Some(Column::Score))),
        ] = &mut layout.columns[..]
        {
            (*first, *second) = (Some(Column::Member), Some(Column::Score));
        }
        if let Some(twice) =
            Column::ALL.into_iter().find(|&it| layout.known().filter(|&k| k == it).count() > 1)
        {
            bail!("the header has two columns named {}", twice.name());
        }
        Ok(layout)
    }

    pub fn position(&self, column: Column) -> Option<usize> {
        self.columns.iter().position(|(_, it)| *it == Some(column))
    }

    fn known(&self) -> impl Iterator<Item = Column> {
        self.columns.iter().filter_map(|(_, column)| *column)
    }

    fn with_header(separator: u8, index: usize, row: &[String]) -> Self {
        let columns = row.iter().map(|name| (name.trim().to_owned(), Column::named(name)));
        let spaced = row.len() > 1 && row[1..].iter().all(|name| name.starts_with(' '));
        Self { separator, header: Some(index), columns: columns.collect(), spaced }
    }

    /// Members and scores, under any two names or under none.
    fn of_pairs(separator: u8, rows: &Rows, skip: usize) -> Result<Self> {
        let first = rows.iter().enumerate().skip(skip).find(|(_, row)| row.len() > 1);
        match first {
            Some((index, row)) if row.len() == 2 && is_name(&row[1]) => {
                let layout = Self::with_header(separator, index, row);
                let scored =
                    matches!(layout.columns[..], [(_, None), (_, None | Some(Column::Score))]);
                ensure!(scored, "the header has no column named member");
                Ok(layout)
            }
            Some((_, row)) if row.len() == 2 => {
                let columns = vec![(String::new(), None); 2];
                Ok(Self { separator, header: None, columns, spaced: false })
            }
            _ => bail!("it has neither a header with a column named member, nor just two columns"),
        }
    }
}

/// From a first line such as `sep=;`, which Excel reads and some programs write.
pub fn declared_separator(head: &str) -> Option<u8> {
    let line = head.lines().next()?.split('\r').next()?.trim_matches('"').as_bytes();
    let (name, rest) = line.split_at_checked("sep=".len())?;
    rest.first().copied().filter(|_| name.eq_ignore_ascii_case(b"sep=") && rest.len() == 1)
}

pub fn parser(separator: u8) -> csv::ReaderBuilder {
    let mut parser = csv::ReaderBuilder::new();
    parser.delimiter(separator).has_headers(false).flexible(true);
    parser
}

/// How many cells there are up to the last that is not blank.
pub fn width(record: &csv::ByteRecord) -> usize {
    record.len() - record.iter().rev().take_while(|cell| cell.trim_ascii().is_empty()).count()
}

/// The first rows that are not blank, without their blank ends.
fn rows(head: &str, separator: u8) -> Rows {
    let records = parser(separator).from_reader(head.as_bytes()).into_byte_records().flatten();
    let cells = |record: csv::ByteRecord| {
        let cells = record.iter().take(width(&record));
        Vec::from_iter(cells.map(|cell| String::from_utf8_lossy(cell).into_owned()))
    };
    records.map(cells).filter(|row| !row.is_empty()).take(MAX_HEAD_ROWS).collect()
}

fn names_member(row: &[String]) -> bool {
    let has = |column| row.iter().any(|cell| Column::named(cell) == Some(column));
    // A member may be called "member".
    has(Column::Member) && (has(Column::Score) || !row.iter().any(|cell| is_score(cell)))
}

fn is_name(cell: &str) -> bool {
    let cell = cell.trim().to_lowercase();
    cell.starts_with(char::is_alphabetic)
        && !cell.contains(|c: char| c.is_ascii_digit())
        && !is_score(&cell)
        && !NO_NUMBER.contains(&cell.as_str())
}
