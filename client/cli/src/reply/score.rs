//! Prints scores as Redis does.

use super::digits::decimal;

/// Whole numbers up to this size print in full.
const MAX_PLAIN_INTEGER: f64 = (1u64 << 62) as f64;

/// The text that Redis sends for a score. It reads back as the same double.
pub fn format_score(score: f64) -> String {
    if score.abs() <= MAX_PLAIN_INTEGER && score.fract() == 0.0 {
        return (score as i64).to_string();
    }
    if !score.is_finite() {
        return score.to_string();
    }
    let sign = if score < 0.0 { "-" } else { "" };
    let (digits, scale) = decimal(score.abs());
    let digits = digits.to_string();
    let length = digits.len() as i32;
    let exponent = scale + length - 1;
    let zeros = |count: i32| "0".repeat(count as usize);
    if (0..8).contains(&scale) {
        format!("{sign}{digits}{}", zeros(scale))
    } else if scale >= 0 || (scale <= -7 && exponent.abs() >= 4) {
        let (first, rest) = digits.split_at(1);
        let point = if rest.is_empty() { "" } else { "." };
        format!("{sign}{first}{point}{rest}e{exponent:+}")
    } else if exponent < 0 {
        format!("{sign}0.{}{digits}", zeros(-exponent - 1))
    } else {
        let (whole, fraction) = digits.split_at(exponent as usize + 1);
        format!("{sign}{whole}.{fraction}")
    }
}
