//! Reads scores as spreadsheets write them in any country, and never guesses what 1,234 means.

use anyhow::{Error, Result, anyhow, bail, ensure};

use super::text::Offset;
use crate::{syntax::numbers, transfer::progress::named};

/// The decimal mark. The other one may then group thousands.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Mark {
    Point,
    Comma,
}

/// These group thousands with either decimal mark.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '’'];

/// What the scores so far tell of a file's habits.
#[derive(Default)]
pub struct Scores {
    mark: Option<Mark>,
    /// Whether the mark is beyond doubt: the user gave it, or the whole file has been seen.
    settled: bool,
    /// Whether some score has the other mark between its thousands.
    grouped: bool,
    /// For each mark, the first score in which it can be read both ways.
    doubts: [Option<(Offset, String)>; 2],
}

impl Mark {
    const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    /// This mark, and the other.
    fn signs(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }

    fn read(self, text: &str) -> Option<f64> {
        let (decimal, other) = self.signs();
        let is_spacer = |c| c == other || SPACERS.contains(&c);
        let text = text.replace('−', "-");
        if text.contains(is_spacer) {
            let (whole, fraction) = text.split_once(decimal).unwrap_or((&text, ""));
            let mut groups = whole.trim_start_matches(['-', '+']).split(is_spacer);
            let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
            let first =
                groups.next().filter(|first| is_digits(first) && !first.starts_with('0'))?;
            let regular = groups.all(|group| group.len() == 3 && is_digits(group));
            if !(regular && (1..=3).contains(&first.len()) && is_digits(fraction)) {
                return None;
            }
        }
        numbers::float(&text.replace(is_spacer, "").replace(decimal, ".")).ok()
    }
}

pub fn is_score(text: &str) -> bool {
    Mark::BOTH.iter().any(|mark| mark.read(text.trim()).is_some())
}

impl Scores {
    pub fn new(mark: Option<Mark>) -> Self {
        Self { mark, settled: mark.is_some(), ..Self::default() }
    }

    pub fn read(&mut self, offset: Offset, text: &str) -> Result<f64> {
        // Most scores have no mark.
        if !text.contains(['.', ','])
            && let Ok(score) = numbers::float(text)
        {
            return Ok(score);
        }
        let (mark, score) = match Mark::BOTH.map(|mark| mark.read(text)) {
            [None, None] if numbers::rounded_float(text).is_some() => {
                bail!("the score {} is beyond the range of a double", named(text))
            }
            [None, None] => bail!("the score {} is not a number such as -12.5", named(text)),
            [Some(score), None] => (Mark::Point, score),
            [None, Some(score)] => (Mark::Comma, score),
            [Some(by_point), Some(by_comma)] => {
                if by_point != by_comma {
                    let doubt = &mut self.doubts[usize::from(text.contains(','))];
                    doubt.get_or_insert_with(|| (offset, text.to_owned()));
                }
                return Ok(if self.mark == Some(Mark::Comma) { by_comma } else { by_point });
            }
        };
        let (decimal, other) = self.mark.get_or_insert(mark).signs();
        let source = if self.settled { "--decimal says" } else { "scores above show" };
        ensure!(
            self.mark == Some(mark),
            "the score {} does not fit the decimal mark '{decimal}' that {source}",
            named(text)
        );
        self.grouped |= text.contains(other);
        Ok(score)
    }

    /// Ends a reading. A doubtful mark passes only if another score uses it in the same way, or if
    /// it is a point where points are usual.
    pub fn settle(&mut self, point_is_usual: bool) -> Result<(), (Offset, Error)> {
        self.mark = self.mark.or(point_is_usual.then_some(Mark::Point));
        let doubts = Mark::BOTH.into_iter().zip(std::mem::take(&mut self.doubts));
        let open =
            doubts.filter(|(mark, _)| !self.settled && !self.grouped && self.mark != Some(*mark));
        if let Some((offset, text)) = open.filter_map(|(_, doubt)| doubt).min() {
            let [by_point, by_comma] = Mark::BOTH.map(|mark| mark.read(&text).unwrap_or_default());
            let doubt = anyhow!(
                "the score {} is {by_point} with --decimal point and {by_comma} with --decimal \
                 comma; pass one of them",
                named(&text)
            );
            return Err((offset, doubt));
        }
        self.settled = true;
        Ok(())
    }
}
