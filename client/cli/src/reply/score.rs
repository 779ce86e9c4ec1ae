//! Prints scores as Redis does.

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

/// Significant digits, and the power of ten to multiply them by.
fn decimal(value: f64) -> (String, i32) {
    let mut buffer = dtoa::Buffer::new();
    let text = buffer.format_finite(value);
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = [whole, fraction].concat();
    let digits = all.trim_end_matches('0');
    let scale = exponent.parse::<i32>().unwrap() - fraction.len() as i32
        + (all.len() - digits.len()) as i32;
    (digits.trim_start_matches('0').to_owned(), scale)
}
