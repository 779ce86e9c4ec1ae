//! Keeps text as text in CSV, with the apostrophe that spreadsheets use for it.
//!
//! Text that needs the apostrophe, and the same text behind any number of apostrophes, gains one.
//! So it is always clear whether to take one off, and `'tis` is left as it is in both directions.

use std::borrow::Cow;

/// A spreadsheet runs a cell that starts with one of these.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn protect(text: &str) -> Cow<'_, str> {
    if is_fragile(text) { format!("'{text}").into() } else { text.into() }
}

pub fn unprotect(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| is_fragile(text)).unwrap_or(cell)
}

/// Whether there is white space at either end.
pub fn is_padded(text: &str) -> bool {
    text.trim().len() < text.len()
}

fn is_fragile(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.is_empty() || text.starts_with(FORMULA_STARTS) || is_padded(text)
}
