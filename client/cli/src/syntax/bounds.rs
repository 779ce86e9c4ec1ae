//! Redis's range notation, as the schema's ranges.

use zset_proto::v1::{LexRange, RankRange, ScoreRange};

use super::{ParseError, Result, numbers};

pub fn ranks(start: &str, stop: &str) -> Result<RankRange> {
    Ok(RankRange { start: Some(numbers::integer(start)?), stop: Some(numbers::integer(stop)?) })
}

pub fn scores(min: &str, max: &str) -> Result<ScoreRange> {
    let (min, min_exclusive) = score_bound(min)?;
    let (max, max_exclusive) = score_bound(max)?;
    Ok(ScoreRange { min: Some(min), max: Some(max), min_exclusive, max_exclusive })
}

/// Redis is laxer here than with scores: it skips leading space, and reads no digits at all as 0.
fn score_bound(word: &str) -> Result<(f64, bool)> {
    let exclusive = word.starts_with('(');
    let value = match &word[usize::from(exclusive)..] {
        "" => Some(0.0),
        number => numbers::rounded_float(number.trim_ascii_start()),
    };
    let expected = "a score bound, such as 5, (5 or -inf";
    Ok((value.ok_or_else(|| ParseError::bad_value(word, expected))?, exclusive))
}

pub fn names(min: &str, max: &str) -> Result<LexRange> {
    let (low, high) = (name_bound(min)?, name_bound(max)?);
    // The schema cannot start above every name or stop below every name. Such a range is empty.
    if min == "+" || max == "-" {
        return names("(", "(");
    }
    Ok(LexRange {
        min_unbounded: low.is_none(),
        max_unbounded: high.is_none(),
        min: low,
        max: high,
        min_exclusive: min.starts_with('('),
        max_exclusive: max.starts_with('('),
        prefix: None,
    })
}

fn name_bound(word: &str) -> Result<Option<String>> {
    match word.strip_prefix(['[', '(']) {
        Some(name) => Ok(Some(name.to_owned())),
        None if word == "-" || word == "+" => Ok(None),
        None => Err(ParseError::bad_value(word, "a member bound, such as [a, (a, - or +")),
    }
}
