//! The columns of both formats, and what their texts mean.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, bail, ensure};
use prost_types::Timestamp;
use zset_proto::LAST_MOMENT;

use super::{
    scores::{Mark, Scores},
    text::Offset,
};
use crate::{
    Unit,
    transfer::{
        progress::named,
        row::{Kind, Member, Moment, Row, check_key, check_member},
    },
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Column {
    Key,
    Type,
    Member,
    Score,
    KeyExpires,
    MemberExpires,
}

impl Column {
    pub const ALL: [Self; 6] =
        [Self::Key, Self::Type, Self::Member, Self::Score, Self::KeyExpires, Self::MemberExpires];

    pub fn name(self) -> &'static str {
        ["key", "type", "member", "score", "key_expires", "member_expires"][self as usize]
    }

    /// Only the letters and digits count, in any case.
    pub fn named(name: &str) -> Option<Self> {
        fn letters(name: &str) -> impl Iterator<Item = char> {
            name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
        }
        Self::ALL.into_iter().find(|column| letters(column.name()).eq(letters(name)))
    }
}

/// One row of a file, as text.
#[derive(Default)]
pub struct Fields<'a> {
    /// In the order of [`Column::ALL`]. `None` is an empty cell, a null or no such column.
    pub texts: [Option<Cow<'a, str>>; Column::ALL.len()],
    /// Whether the row has a column that is or may be meant for a score, even if it is empty.
    pub expects_score: bool,
}

/// Things to tell the user, each once, with where it was first seen.
#[derive(Default)]
pub struct Remarks(Vec<(Offset, String)>);

impl Remarks {
    pub fn add(&mut self, offset: Offset, remark: impl AsRef<str>) {
        const MAX_REMARKS: usize = 20;
        if self.0.len() < MAX_REMARKS && !self.0.iter().any(|(_, made)| made == remark.as_ref()) {
            self.0.push((offset, remark.as_ref().to_owned()));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Offset, &str)> {
        self.0.iter().map(|(offset, remark)| (*offset, remark.as_str()))
    }
}

pub struct Interpreter {
    /// From `--key`.
    key: Option<String>,
    converted: bool,
    pub scores: Scores,
}

impl Interpreter {
    pub fn new(key: Option<String>, decimal: Option<Mark>, converted: bool) -> Self {
        Self { key, converted, scores: Scores::new(decimal) }
    }

    pub fn row(
        &mut self,
        offset: Offset,
        fields: Fields,
        remarks: &mut Remarks,
        visit: &mut dyn FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let [key, kind, name, score, key_expires, expires] = fields.texts;
        let name = name.context("the member is missing")?.into_owned();
        let key = match (&key, &self.key) {
            (Some(key), None) => key.as_ref(),
            (None, Some(key)) => {
                if name.trim().eq_ignore_ascii_case("total") {
                    remarks.add(offset, "this may be a row of totals; it was read as a member");
                }
                key
            }
            (None, None) => bail!("the key is missing; --key gives one to a file without keys"),
            (Some(_), Some(_)) => bail!("the row names its key, so --key does not apply"),
        };
        check_key(key.as_bytes()).map_err(|cause| anyhow!("the key {cause}"))?;
        check_member(name.as_bytes()).map_err(|cause| anyhow!("the member {cause}"))?;
        let garbled = || key.contains('\u{fffd}') || name.contains('\u{fffd}');
        ensure!(!(self.converted && garbled()), "the text is not in the --encoding that was named");

        let kind = match filled(&kind) {
            Some(kind) => Kind::named(kind)
                .with_context(|| format!("the type {} is neither zset nor set", named(kind)))?,
            None if fields.expects_score => Kind::SortedSet,
            None => Kind::Set,
        };
        let score = match (kind, filled(&score)) {
            (Kind::SortedSet, Some(score)) => Some(self.scores.read(offset, score)?),
            (Kind::SortedSet, None) => bail!("the score is missing, and the type is not set"),
            (Kind::Set, Some(_)) => bail!("the member of a set cannot have a score"),
            (Kind::Set, None) => None,
        };
        let member = Member { name, score, expires: filled(&expires).map(time).transpose()? };
        visit(Row { key, key_expires: filled(&key_expires).map(time).transpose()?, member })
    }
}

fn filled<'a>(text: &'a Option<Cow<str>>) -> Option<&'a str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn time(text: &str) -> Result<Moment> {
    // The parser would take a time without a zone for UTC.
    let after_date = text.get("2030-01-31".len()..).unwrap_or_default();
    let time = text.parse::<Timestamp>().ok().filter(|_| after_date.contains(['Z', 'z', '+', '-']));
    let time = time.map(|time| Unit::Milliseconds.count(time.seconds, time.nanos));
    time.filter(|&time| time <= LAST_MOMENT).with_context(|| {
        format!(
            "the expiry {} is not a time with its zone, such as 2030-01-31T12:00:00Z",
            named(text)
        )
    })
}
