//! Sources of entries that own what they walk.

use zset_engine::{Entry, Score, View};

pub(crate) enum Step<'a> {
    Take(Entry<'a>),
    /// Passed over something, with about so many members' worth of work.
    Skip(usize),
    End,
}

impl<'a> From<Option<Entry<'a>>> for Step<'a> {
    #[inline]
    fn from(entry: Option<Entry<'a>>) -> Self {
        entry.map_or(Self::End, Self::Take)
    }
}

pub(crate) trait Cursor: Send + 'static {
    fn next(&mut self) -> Step<'_>;
}

/// A view, in either direction.
pub(crate) struct Walk {
    pub view: View,
    pub rev: bool,
}

impl Cursor for Walk {
    #[inline]
    fn next(&mut self) -> Step<'_> {
        if self.rev { self.view.pop_back() } else { self.view.pop_front() }.into()
    }
}

/// Copied entries.
#[derive(Default)]
pub(crate) struct Packed {
    members: Vec<u8>,
    /// Each entry's score, and where its member ends.
    entries: Vec<(Score, usize)>,
    read: usize,
}

impl Packed {
    pub fn push(&mut self, entry: Entry) {
        self.members.extend_from_slice(entry.member);
        self.entries.push((entry.score, self.members.len()));
    }

    pub fn unread(&self) -> usize {
        self.entries.len() - self.read
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        (0..self.entries.len()).map(|index| self.entry(index))
    }

    /// Reads the next entry.
    #[inline]
    pub fn pop(&mut self) -> Option<Entry<'_>> {
        let index = (self.unread() > 0).then_some(self.read)?;
        self.read += 1;
        Some(self.entry(index))
    }

    #[inline]
    fn entry(&self, index: usize) -> Entry<'_> {
        let start = index.checked_sub(1).map_or(0, |before| self.entries[before].1);
        let (score, end) = self.entries[index];
        Entry { score, member: &self.members[start..end] }
    }
}

impl<'a> FromIterator<Entry<'a>> for Packed {
    fn from_iter<I: IntoIterator<Item = Entry<'a>>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let mut packed = Self::default();
        packed.entries.reserve(entries.size_hint().0);
        entries.for_each(|entry| packed.push(entry));
        packed
    }
}

impl Cursor for Packed {
    #[inline]
    fn next(&mut self) -> Step<'_> {
        self.pop().into()
    }
}
