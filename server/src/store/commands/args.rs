//! Checks and conversions for the kinds of field that many requests have.

use std::fmt::Display;

use prost_types::{Duration, Timestamp};
use zset_engine::Score;
use zset_proto::Reason;

use crate::{
    clock::Millis,
    error::{Error, Result},
    limits::MAX_MEMBER_BYTES,
};

const NANOS_A_MILLI: i32 = 1_000_000;
const NANOS_A_SECOND: i32 = 1_000_000_000;
/// The end of the year 9999, which is the last that a Timestamp can show.
pub(crate) const LAST_MOMENT: Millis = 253_402_300_799_999;

#[inline]
pub(crate) fn check_member(member: &Option<String>) -> Result<()> {
    check_member_size("member", member.as_deref().ok_or_else(|| Error::missing("member"))?)
}

pub(crate) fn check_members(members: &[String]) -> Result<()> {
    non_empty("members", members)?;
    members.iter().try_for_each(|member| check_member_size("members", member))
}

#[inline]
fn check_member_size(field: &str, member: &str) -> Result<()> {
    match member.len() {
        0..=MAX_MEMBER_BYTES => Ok(()),
        len => Err(Error::over_limit(field, len, MAX_MEMBER_BYTES, "bytes")),
    }
}

#[inline]
pub(crate) fn non_empty<T>(field: &str, items: &[T]) -> Result<()> {
    if items.is_empty() {
        return Err(Error::new(
            Reason::MissingField,
            format_args!("`{field}` needs at least one item"),
        ));
    }
    Ok(())
}

#[inline]
pub(crate) fn score(field: impl Display, value: Option<f64>) -> Result<Score> {
    let Some(value) = value else { return Err(Error::missing(field)) };
    Score::new(value).ok_or_else(|| Error::invalid(field, "is NaN"))
}

/// A count that may not be negative.
#[inline]
pub(crate) fn amount(field: &str, value: Option<i64>, unset: usize) -> Result<usize> {
    value.map_or(Ok(unset), |value| {
        usize::try_from(value)
            .map_err(|_| Error::invalid(field, format_args!("is negative: {value}")))
    })
}

pub(crate) fn limit(value: Option<i64>) -> Result<usize> {
    amount("limit", value, usize::MAX)
}

pub(crate) fn known<E: TryFrom<i32>>(field: &str, number: i32) -> Result<E> {
    E::try_from(number).map_err(|_| Error::invalid(field, format_args!("has no value {number}")))
}

/// NX goes with none of XX, GT and LT, and GT does not go with LT.
#[inline]
pub(crate) fn check_conditions(nx: bool, xx: bool, gt: bool, lt: bool) -> Result<()> {
    match (nx, xx, gt, lt) {
        (true, true, _, _) => Err(Error::conflict("nx", "xx")),
        (true, _, true, _) => Err(Error::conflict("nx", "gt")),
        (true, _, _, true) => Err(Error::conflict("nx", "lt")),
        (_, _, true, true) => Err(Error::conflict("gt", "lt")),
        _ => Ok(()),
    }
}

/// Rounded up to a millisecond.
pub(crate) fn duration(field: &str, Duration { seconds, nanos }: Duration) -> Result<Millis> {
    let signs_differ = seconds.signum() * i64::from(nanos.signum()) < 0;
    if signs_differ || nanos.unsigned_abs() >= NANOS_A_SECOND.unsigned_abs() {
        return Err(Error::invalid(field, "is not a valid Duration"));
    }
    millis(field, seconds, nanos)
}

/// Rounded up to a millisecond.
pub(crate) fn moment(field: &str, Timestamp { seconds, nanos }: Timestamp) -> Result<Millis> {
    if !(0..NANOS_A_SECOND).contains(&nanos) {
        return Err(Error::invalid(field, "is not a valid Timestamp"));
    }
    millis(field, seconds, nanos)
}

fn millis(field: &str, seconds: i64, nanos: i32) -> Result<Millis> {
    if seconds.unsigned_abs() > LAST_MOMENT.unsigned_abs() / 1000 {
        return Err(Error::invalid(field, "reaches beyond the year 9999"));
    }
    Ok(seconds * 1000 + Millis::from((nanos + NANOS_A_MILLI - 1).div_euclid(NANOS_A_MILLI)))
}

/// `millis` may not be negative.
pub(crate) fn wire_duration(millis: Millis) -> Duration {
    let Timestamp { seconds, nanos } = wire_moment(millis);
    Duration { seconds, nanos }
}

pub(crate) fn wire_moment(millis: Millis) -> Timestamp {
    let nanos = millis.rem_euclid(1000) as i32 * NANOS_A_MILLI;
    Timestamp { seconds: millis.div_euclid(1000), nanos }
}
