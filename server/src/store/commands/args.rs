//! Checks and conversions for the kinds of field that many requests have.

use std::fmt::Display;

use prost_types::{Duration, Timestamp};
use zset_engine::Score;
use zset_proto::{LAST_MOMENT, Reason, v1::Side};

use crate::{
    clock::Millis,
    error::{Error, Result},
    limits::{MAX_MEMBER_BYTES, MAX_UNSTREAMED_REPLY_BYTES},
};

const NANOS_A_MILLI: i32 = 1_000_000;
const NANOS_A_SECOND: i32 = 1_000_000_000;
/// A Timestamp can show the years 1 to 9999.
const FIRST_MOMENT: Millis = -62_135_596_800_000;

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

/// A count that must be at least 1.
pub(crate) fn positive(field: &str, value: Option<i64>, unset: usize) -> Result<usize> {
    match value {
        Some(value @ ..1) => Err(Error::invalid(field, format_args!("is below 1: {value}"))),
        value => amount(field, value, unset),
    }
}

pub(crate) fn side(number: i32) -> Result<Side> {
    Some(known("side", number)?)
        .filter(|side| *side != Side::Unspecified)
        .ok_or_else(|| Error::missing("side"))
}

/// For a reply whose size the request alone settles.
pub(crate) fn check_reply_size(field: &str, bytes: usize) -> Result<()> {
    if bytes > MAX_UNSTREAMED_REPLY_BYTES {
        return Err(Error::reply_too_large(&format!("send fewer `{field}` at once")));
    }
    Ok(())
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

/// A duration that must be positive, if it is given.
#[inline]
pub(crate) fn lifetime(field: &str, value: Option<Duration>) -> Result<Option<Millis>> {
    match value.map(|value| duration(field, value)).transpose()? {
        Some(..=0) => Err(Error::invalid(field, "must be positive")),
        millis => Ok(millis),
    }
}

#[inline]
pub(crate) fn required_lifetime(field: &str, value: Option<Duration>) -> Result<Millis> {
    lifetime(field, value)?.ok_or_else(|| Error::missing(field))
}

/// A duration that may be zero, if it is given.
pub(crate) fn delay(field: &str, value: Option<Duration>) -> Result<Option<Millis>> {
    match value {
        Some(value) if value.seconds < 0 || value.nanos < 0 => {
            Err(Error::invalid(field, "is negative"))
        }
        value => value.map(|value| duration(field, value)).transpose(),
    }
}

/// The moment `by` after `now`, within what a Timestamp can show.
pub(crate) fn later(now: Millis, by: Millis) -> Millis {
    now.saturating_add(by).clamp(FIRST_MOMENT, LAST_MOMENT)
}

/// Rounded up to a millisecond.
pub(crate) fn moment(field: &str, Timestamp { seconds, nanos }: Timestamp) -> Result<Millis> {
    if !(0..NANOS_A_SECOND).contains(&nanos) {
        return Err(Error::invalid(field, "is not a valid Timestamp"));
    }
    // Some stubs send this for a value of the wrong type. As an expiry it would delete the key.
    if (seconds, nanos) == (0, 0) {
        return Err(Error::invalid(field, "is an empty Timestamp"));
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
    let millis = later(millis, 0);
    let nanos = millis.rem_euclid(1000) as i32 * NANOS_A_MILLI;
    Timestamp { seconds: millis.div_euclid(1000), nanos }
}

pub(crate) fn count_true(answers: &[bool]) -> Option<i64> {
    Some(answers.iter().filter(|answer| **answer).count() as i64)
}
