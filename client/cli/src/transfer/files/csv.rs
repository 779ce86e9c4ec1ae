//! Reads the rows of a CSV file.

use std::io::Read;

use anyhow::{Context, Result, anyhow, ensure};
use csv::ByteRecord;
use indicatif::ProgressBar;

use super::{
    Visit,
    cells::{is_padded, unprotect},
    fields::{Column, Fields, Remarks},
    layout::{Layout, declared_separator, parser, width},
    scores::is_score,
    text::{NOT_UTF8, Offset, Text},
};
use crate::transfer::progress::named;

const OPEN_QUOTE: &str = "a quote is not closed";

/// Returns the separator.
pub fn read(
    text: &Text,
    bar: &ProgressBar,
    remarks: &mut Remarks,
    visit: &mut Visit,
) -> Result<u8> {
    let head = text.head()?;
    let (layout, declares) = (Layout::of(&head)?, declared_separator(&head).is_some());
    // The parser lets a quote run to the end. Only then does this blank row fail to arrive.
    let blank_row = [b'\n', layout.separator];
    let mut records = parser(layout.separator).from_reader(text.reader(bar)?.chain(&blank_row[..]));
    let (mut record, mut index, mut unfinished) = (ByteRecord::new(), 0, None);
    while records.read_byte_record(&mut record)? {
        let offset = record.position().map_or(0, csv::Position::byte);
        unfinished = (width(&record) > 0).then_some(offset);
        if unfinished.is_none() {
            continue;
        }
        let outcome = match layout.header {
            _ if index == 0 && declares => Ok(()),
            Some(header) if index < header => title(&layout, &record, offset, remarks),
            Some(header) if index == header => {
                remark_on_header(&layout, offset, remarks);
                Ok(())
            }
            _ => {
                fields(&layout, &record, offset, remarks).and_then(|it| visit(offset, it, remarks))
            }
        };
        outcome.map_err(|error| text.blame(offset, error))?;
        index += 1;
    }
    unfinished.map_or(Ok(layout.separator), |offset| Err(text.blame(offset, anyhow!(OPEN_QUOTE))))
}

fn title(
    layout: &Layout,
    record: &ByteRecord,
    offset: Offset,
    remarks: &mut Remarks,
) -> Result<()> {
    let score = layout.position(Column::Score).and_then(|position| record.get(position));
    // Sorting a sheet can move its header down among the data.
    let is_data = score.is_some_and(|score| is_score(&String::from_utf8_lossy(score)));
    ensure!(!is_data, "this row has a score, but stands above the header");
    remarks.add(offset, "what stands above the header was skipped");
    Ok(())
}

fn remark_on_header(layout: &Layout, offset: Offset, remarks: &mut Remarks) {
    for (name, column) in layout.columns.iter().filter(|(name, _)| !name.is_empty()) {
        match column {
            None => remarks.add(offset, format!("the column {} was ignored", named(name))),
            Some(column) if Column::named(name).is_none() => {
                let name = named(name);
                remarks.add(offset, format!("{name} was read as the heading {}", column.name()));
            }
            Some(_) => {}
        }
    }
}

fn fields<'a>(
    layout: &Layout,
    record: &'a ByteRecord,
    offset: Offset,
    remarks: &mut Remarks,
) -> Result<Fields<'a>> {
    check_shape(layout, record)?;
    let mut fields = Fields::default();
    for ((name, column), cell) in layout.columns.iter().zip(record) {
        fields.expects_score |= column.map_or(!name.is_empty(), |it| it == Column::Score);
        let Some(column) = *column else { continue };
        let mut cell = str::from_utf8(cell).ok().context(NOT_UTF8)?;
        if layout.spaced {
            cell = cell.strip_prefix(' ').unwrap_or(cell);
        }
        let text = unprotect(cell);
        if matches!(column, Column::Key | Column::Member) && text == cell && is_padded(text) {
            remarks.add(offset, format!("the spaces around a {} were kept", column.name()));
        }
        ensure!(
            !cell.is_empty() || column != Column::Member,
            "the member is missing; a lone ' stands for the empty member"
        );
        fields.texts[column as usize] = (!cell.is_empty()).then_some(text.into());
    }
    Ok(fields)
}

fn check_shape(layout: &Layout, record: &ByteRecord) -> Result<()> {
    // The parser sees no quoting there.
    let spaced_quote = layout.spaced && record.iter().any(|cell| cell.starts_with(b" \""));
    ensure!(!spaced_quote, "a space stands between a separator and a quote; remove it");
    let (cells, columns) = (record.len(), layout.columns.len());
    ensure!(
        width(record) <= columns,
        "the row has {} cells for {columns} columns; quote any cell that holds a {}",
        width(record),
        named([layout.separator])
    );
    let runs_on = record.iter().next_back().is_some_and(|cell| cell.contains(&b'\n'));
    ensure!(cells >= columns || !runs_on, OPEN_QUOTE);
    ensure!(cells >= columns, "the row ends after {cells} of {columns} columns");
    Ok(())
}
