//! Reads the rows of a JSON Lines file.

use std::{collections::BTreeMap, io::BufRead};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use serde_json::value::RawValue;

use super::{
    Visit,
    fields::{Column, Fields, Remarks},
    text::{NOT_UTF8, Offset, Text},
};
use crate::transfer::progress::named;

pub fn read(
    text: &Text,
    bar: &ProgressBar,
    remarks: &mut Remarks,
    visit: &mut Visit,
) -> Result<()> {
    let mut offset = 0;
    for line in text.reader(bar)?.split(b'\n') {
        let line = line?;
        if !line.trim_ascii().is_empty() {
            let outcome = fields(&line, offset, remarks).and_then(|it| visit(offset, it, remarks));
            outcome.map_err(|error| text.blame(offset, error))?;
        }
        offset += line.len() as Offset + 1;
    }
    Ok(())
}

fn fields<'a>(line: &'a [u8], offset: Offset, remarks: &mut Remarks) -> Result<Fields<'a>> {
    // Files that were joined have a byte order mark in the middle.
    let line = str::from_utf8(line).ok().context(NOT_UTF8)?.trim_start_matches('\u{feff}');
    ensure!(!line.contains('\0'), NOT_UTF8);
    let start = line.trim_start().chars().next();
    ensure!(start != Some('['), "each line must be one JSON object; jq -c '.[]' splits an array");
    ensure!(start == Some('{'), "each line must be one JSON object");
    let object: BTreeMap<String, &RawValue> = serde_json::from_str(line).map_err(invalid)?;
    let mut fields = Fields::default();
    for (name, value) in object {
        let column = Column::named(&name);
        fields.expects_score |= column.is_none_or(|column| column == Column::Score);
        let Some(column) = column else {
            remarks.add(offset, format!("the field {} was ignored", named(name)));
            continue;
        };
        let slot = &mut fields.texts[column as usize];
        ensure!(slot.is_none(), "there are two fields named {}", column.name());
        // A number keeps its own digits, so a long id that is a member loses none.
        *slot = match value.get().as_bytes().first() {
            Some(b'"') => {
                Some(serde_json::from_str::<String>(value.get()).map_err(invalid)?.into())
            }
            Some(b'-' | b'0'..=b'9') => Some(value.get().into()),
            Some(b'n') => None,
            _ => bail!("the {} is neither text nor a number", column.name()),
        };
    }
    Ok(fields)
}

/// The parser sees one line at a time, so its line number would mislead.
fn invalid(error: serde_json::Error) -> anyhow::Error {
    let message = error.to_string().replace(" at line 1 column ", " at column ");
    anyhow!("each line must be one JSON object: {message}")
}
