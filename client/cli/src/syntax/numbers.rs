//! Numbers, spelled as Redis accepts them.

use super::{ParseError, Result};

/// Only the canonical spelling: no `+`, no leading zero, no `-0`.
pub fn integer(word: &str) -> Result<i64> {
    let digits = word.strip_prefix('-').unwrap_or(word);
    let canonical = word == "0" || digits.starts_with(|first| matches!(first, '1'..='9'));
    let integer = word.parse().ok().filter(|_| canonical);
    integer.ok_or_else(|| ParseError::bad_value(word, "a 64-bit integer"))
}

/// A score, an increment or a weight. Refuses what would round to infinity or to zero.
pub fn float(word: &str) -> Result<f64> {
    let value = rounded_float(word).ok_or_else(|| ParseError::bad_value(word, "a number"))?;
    let exponent_marks = if word.contains(['x', 'X']) { ['p', 'P'] } else { ['e', 'E'] };
    let mantissa = word.split(exponent_marks).next().unwrap_or(word);
    let overflows = value.is_infinite() && word.contains(|c: char| c.is_ascii_digit());
    let underflows = value == 0.0 && mantissa.contains(|c: char| c.is_ascii_hexdigit() && c != '0');
    if overflows || underflows {
        return Err(ParseError::bad_value(word, "within the range of a double"));
    }
    Ok(value)
}

/// A decimal or hexadecimal number or an infinity, rounded to a double. Never NaN.
pub fn rounded_float(word: &str) -> Option<f64> {
    word.parse().ok().or_else(|| hexadecimal(word)).filter(|value: &f64| !value.is_nan())
}

/// C's notation, as in `-0x1.8p3`.
fn hexadecimal(word: &str) -> Option<f64> {
    let word = word.to_ascii_lowercase();
    let sign = if word.starts_with('-') { -1.0 } else { 1.0 };
    let number = word.strip_prefix(['-', '+']).unwrap_or(&word).strip_prefix("0x")?;
    let (mantissa, exponent) = number.split_once('p').unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if mantissa.contains('+') {
        return None;
    }
    let digits = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let fraction_bits = 4 * i32::try_from(fraction.len()).ok()?;
    let exponent = exponent.parse::<i32>().ok()?.saturating_sub(fraction_bits);
    // In two steps, as the power alone may leave the range of a double where the product does not.
    Some(sign * digits as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}
