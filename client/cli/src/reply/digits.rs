//! Decimal digits of a double, by Loitsch's Grisu2.
//!
//! Several strings of digits read back as the same double. Rust picks the shortest and closest, and
//! Grisu2, which Redis uses, now and then another. Printing what Redis prints takes the same
//! algorithm with the same choice of powers, which the crates for it do not have.

const LOWEST_POWER: i32 = -348;
const POWER_STEP: i32 = 8;

/// Every eighth power of ten, from [`LOWEST_POWER`] up.
static POWERS: [Binary; 87] = {
    let mut powers = [Binary { mantissa: 0, exponent: 0 }; 87];
    let mut index = 0;
    while index < powers.len() {
        powers[index] = power_of_ten(LOWEST_POWER + POWER_STEP * index as i32);
        index += 1;
    }
    powers
};

/// `mantissa × 2^exponent`, with the top bit of the 64-bit mantissa set.
#[derive(Clone, Copy)]
struct Binary {
    mantissa: u64,
    exponent: i32,
}

/// Returns `(digits, scale)` for `digits × 10^scale`. `value` must be finite and above zero.
pub fn decimal(value: f64) -> (u64, i32) {
    const HIDDEN_BIT: u64 = 1 << 52;
    let (fraction, biased) = (value.to_bits() % HIDDEN_BIT, (value.to_bits() / HIDDEN_BIT) as i32);
    let mantissa = if biased == 0 { fraction } else { fraction + HIDDEN_BIT };

    // The value and the midpoints to its neighbours. Below a power of two the gap is half as wide.
    let shift = (2 * mantissa + 1).leading_zeros() + 1;
    let exponent = biased.max(1) - 1075 - shift as i32;
    let (exact, half_gap) = (mantissa << shift, 1 << (shift - 1));
    let lower_gap = if mantissa == HIDDEN_BIT { half_gap / 2 } else { half_gap };

    let (power, scale) = scaling_power(exponent);
    let scaled = |x: u64| (u128::from(x) * u128::from(power.mantissa) + (1 << 63)) >> 64;
    // One step inwards on each side covers the error of the scaling.
    let (low, high) = (scaled(exact - lower_gap) + 1, scaled(exact + half_gap) - 1);
    let one = 1 << -(exponent + power.exponent + 64);
    let (digits, shifted) = shortest(low, scaled(exact), high, one);
    (digits, shifted - scale)
}

/// Cuts `high / one` to the fewest digits that stay above `low`, then steps down towards `exact`.
fn shortest(low: u128, exact: u128, high: u128, one: u128) -> (u64, i32) {
    let (mut slack, mut excess) = (high - low, high - exact);
    let (mut scale, mut unit) = (9, one * 10u128.pow(9));
    let (mut digits, mut rest) = (high / unit, high % unit);
    while rest > slack || (rest == slack && scale < 0) {
        if scale > 0 {
            unit /= 10;
        } else {
            (rest, slack, excess) = (rest * 10, slack * 10, excess * 10);
        }
        scale -= 1;
        (digits, rest) = (digits * 10 + rest / unit, rest % unit);
    }
    while rest + unit <= slack && excess.abs_diff(rest + unit) < excess.abs_diff(rest) {
        (digits, rest) = (digits - 1, rest + unit);
    }
    (digits as u64, scale)
}

/// A power of ten, and its decimal exponent, whose product has 32 to 60 bits after the point.
fn scaling_power(exponent: i32) -> (Binary, i32) {
    let estimate = (f64::from(-(exponent + 87)) * std::f64::consts::LOG10_2) as i32;
    let mut index = (estimate - LOWEST_POWER) / POWER_STEP;
    loop {
        let power = POWERS[index as usize];
        match exponent + power.exponent + 64 {
            ..-60 => index += 1,
            -60..=-32 => return (power, LOWEST_POWER + POWER_STEP * index),
            _ => index -= 1,
        }
    }
}

/// Works in 124 bits, so that the error of some hundred steps stays far below the 64 that are kept.
const fn power_of_ten(mut power: i32) -> Binary {
    let (mut mantissa, mut exponent) = (1u128 << 123, -123);
    while power != 0 {
        mantissa = if power > 0 { mantissa * 10 } else { (mantissa << 4) / 10 };
        let surplus = 4 - mantissa.leading_zeros() as i32;
        mantissa >>= surplus;
        exponent += if power > 0 { surplus } else { surplus - 4 };
        power -= power.signum();
    }
    Binary { mantissa: ((mantissa + (1 << 59)) >> 60) as u64, exponent: exponent + 60 }
}

#[cfg(test)]
mod tests {
    use crate::format_score;

    #[test]
    fn every_score_reads_back_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        let near_powers_of_two =
            (0..2047u64).flat_map(|power| [0, 1, (1 << 52) - 1].map(|low| power << 52 | low));
        let patterns = near_powers_of_two.chain((0..100_000).map(|_| random.u64(..)));
        for score in patterns.map(f64::from_bits).filter(|score| !score.is_nan()) {
            assert_eq!(format_score(score).parse(), Ok(score));
        }
    }
}
