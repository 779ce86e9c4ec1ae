//! A cursor over the words that follow a command's name.

use super::{ParseError, Result, excerpt, numbers};

pub struct Arguments<'a> {
    name: &'static str,
    syntax: &'static str,
    words: &'a [&'a str],
}

impl<'a> Arguments<'a> {
    /// `name` and `syntax` are for error messages.
    pub fn new(name: &'static str, syntax: &'static str, words: &'a [&'a str]) -> Self {
        Self { name, syntax, words }
    }

    pub fn remaining(&self) -> usize {
        self.words.len()
    }

    pub fn take(&mut self, count: usize) -> Result<&'a [&'a str]> {
        self.words.split_off(..count).ok_or_else(|| self.missing())
    }

    pub fn word(&mut self) -> Result<&'a str> {
        Ok(self.take(1)?[0])
    }

    pub fn text(&mut self) -> Result<String> {
        self.word().map(str::to_owned)
    }

    pub fn texts(&mut self, count: usize) -> Result<Vec<String>> {
        Ok(self.take(count)?.iter().map(|&word| word.to_owned()).collect())
    }

    /// All remaining words: at least one.
    pub fn rest(&mut self) -> Result<Vec<String>> {
        self.texts(self.remaining().max(1))
    }

    /// `numkeys key [key ...]`
    pub fn counted_keys(&mut self) -> Result<Vec<String>> {
        self.counted("a number of keys, which is at least 1")
    }

    /// `MEMBERS nummembers member [member ...]`
    pub fn counted_members(&mut self) -> Result<Vec<String>> {
        self.one_of(&[("MEMBERS", ())])?;
        self.counted("a number of members, which is at least 1")
    }

    fn counted(&mut self, expected: &'static str) -> Result<Vec<String>> {
        let count = self.integer_in(1.., expected)?;
        self.texts(count.try_into().unwrap_or(usize::MAX))
    }

    /// Reads pairs of words with `read` until they run out: at least one.
    pub fn repeated<T>(&mut self, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::with_capacity(self.remaining() / 2);
        while items.is_empty() || self.remaining() > 0 {
            items.push(read(self)?);
        }
        Ok(items)
    }

    pub fn integer(&mut self) -> Result<i64> {
        numbers::integer(self.word()?)
    }

    pub fn integer_in(
        &mut self,
        range: impl std::ops::RangeBounds<i64>,
        expected: &'static str,
    ) -> Result<i64> {
        let word = self.word()?;
        let integer = numbers::integer(word).ok().filter(|integer| range.contains(integer));
        integer.ok_or_else(|| ParseError::bad_value(word, expected))
    }

    pub fn float(&mut self) -> Result<f64> {
        numbers::float(self.word()?)
    }

    /// Reads with `read` unless the words have run out.
    pub fn optional<T>(&mut self, read: fn(&mut Self) -> Result<T>) -> Result<Option<T>> {
        (self.remaining() > 0).then(|| read(self)).transpose()
    }

    /// Takes the next word if it is `keyword`, in any letter case.
    pub fn keyword(&mut self, keyword: &str) -> bool {
        let found = self.words.first().is_some_and(|word| word.eq_ignore_ascii_case(keyword));
        self.words = &self.words[usize::from(found)..];
        found
    }

    /// As [`Self::keyword`], and notes in `seen` that it came.
    pub fn switch(&mut self, keyword: &str, seen: &mut bool) -> bool {
        let found = self.keyword(keyword);
        *seen |= found;
        found
    }

    /// As [`Self::keyword`], and reads what follows it into `value`.
    pub fn option<T>(
        &mut self,
        keyword: &str,
        value: &mut Option<T>,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<bool> {
        let found = self.keyword(keyword);
        if found {
            *value = Some(read(self)?);
        }
        Ok(found)
    }

    /// `[KEYWORD integer]`
    pub fn integer_after(&mut self, keyword: &str) -> Result<Option<i64>> {
        self.keyword(keyword).then(|| self.integer()).transpose()
    }

    /// Takes any run of these keywords, and tells which of them came.
    pub fn flags<const N: usize>(&mut self, keywords: [&str; N]) -> [bool; N] {
        let mut seen = [false; N];
        while let Some(index) = keywords.iter().position(|keyword| self.keyword(keyword)) {
            seen[index] = true;
        }
        seen
    }

    /// Takes one of these keywords, and returns what it stands for.
    pub fn one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T> {
        self.any_of(choices).ok_or_else(|| self.unexpected())
    }

    /// As [`Self::one_of`], where none need come.
    pub fn any_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(keyword, _)| self.keyword(keyword)).map(|&(_, value)| value)
    }

    pub fn finish(&self) -> Result<()> {
        if self.words.is_empty() { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> ParseError {
        match self.words.first() {
            Some(word) => ParseError::UnexpectedWord { word: excerpt(word), usage: self.usage() },
            None => self.missing(),
        }
    }

    pub fn missing(&self) -> ParseError {
        ParseError::MissingArgument(self.usage())
    }

    fn usage(&self) -> String {
        format!("{} {}", self.name, self.syntax).trim_end().to_owned()
    }
}
