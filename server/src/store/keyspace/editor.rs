//! One key's value, open for change. A member's notes never outlive it.

use std::ops::Range;

use zset_engine::{Entry, Score, SortedSet, View, ZiplistLimits};

use super::{Note, Value, whole_score};
use crate::{
    clock::Millis,
    error::{Error, Result},
    work,
};

/// What was there before.
pub(super) enum Change {
    Score(Box<[u8]>, Option<Score>),
    Note(Note, Box<[u8]>, Option<i64>),
    Run(View),
    Deadline(Option<Millis>),
}

pub(crate) struct Editor<'a> {
    pub(super) value: &'a mut Value,
    pub(super) limits: ZiplistLimits,
    pub now: Millis,
    /// Kept only where the edit may be undone.
    pub(super) changes: Option<Vec<Change>>,
}

impl Editor<'_> {
    #[inline]
    pub fn value(&self) -> &Value {
        self.value
    }

    #[inline]
    pub fn set(&self) -> &SortedSet {
        &self.value.set
    }

    /// Call before adding up to `members`.
    #[inline]
    pub fn check_room(&self, members: usize) -> Result<()> {
        match self.set().len() + members {
            len if len <= SortedSet::MAX_LEN => Ok(()),
            len => Err(Error::over_limit("key", len, SortedSet::MAX_LEN, "members")),
        }
    }

    /// See [`SortedSet::update`]. Any score that `decide` gives, even the same, makes the member a
    /// new job: its claim and its attempts are forgotten.
    #[inline]
    pub fn update(
        &mut self,
        member: &[u8],
        decide: impl FnOnce(Option<Score>) -> Option<Score>,
    ) -> Option<Score> {
        let mut is_written = false;
        let old = self.update_job(member, |old| decide(old).inspect(|_| is_written = true));
        if is_written && old.is_some() && self.value.has_notes() {
            self.set_note(Note::Token, member, None);
            self.set_note(Note::Attempts, member, None);
        }
        old
    }

    /// Like [`Self::update`], but it is the same job afterwards.
    #[inline]
    pub fn update_job(
        &mut self,
        member: &[u8],
        decide: impl FnOnce(Option<Score>) -> Option<Score>,
    ) -> Option<Score> {
        let old = self.value.set.update(member, self.limits, decide);
        self.record(|_| Change::Score(member.into(), old));
        old
    }

    #[inline]
    pub fn insert(&mut self, entry: Entry) -> Option<Score> {
        self.update(entry.member, |_| Some(entry.score))
    }

    #[inline]
    pub fn remove(&mut self, member: &[u8]) -> Option<Score> {
        self.forget(member);
        let old = self.value.set.remove(member);
        self.record(|_| Change::Score(member.into(), old));
        old
    }

    pub fn remove_ranks(&mut self, ranks: Range<usize>) {
        work::sized(ranks.len(), || {
            if self.value.has_notes() {
                let mut run = self.set().view(ranks.clone());
                while let Some(entry) = run.pop_front() {
                    self.forget(entry.member);
                }
            }
            self.record(|value| Change::Run(value.set.view(ranks.clone())));
            self.value.set.remove_ranks(ranks);
        });
    }

    /// Removes the `count` members whose deadlines come first.
    pub(super) fn remove_expired(&mut self, count: usize) {
        let Some(deadlines) = self.value.notes(Note::Deadline) else { return };
        let mut expired = deadlines.view(0..count);
        work::sized(count, || {
            while let Some(entry) = expired.pop_front() {
                self.remove(entry.member);
            }
        });
    }

    /// The member must be in the set, unless the note is being cleared.
    #[inline]
    pub fn set_note(&mut self, note: Note, member: &[u8], number: Option<i64>) {
        let old = match number.map(whole_score) {
            Some(score) => self.value.notes_mut(note).insert(Entry { score, member }, self.limits),
            None if self.value.notes(note).is_none() => return,
            None => self.value.notes_mut(note).remove(member),
        };
        self.record(|_| Change::Note(note, member.into(), old.map(|old| old.get() as i64)));
    }

    pub fn set_deadline(&mut self, deadline: Option<Millis>) {
        self.record(|value| Change::Deadline(value.deadline()));
        self.value.set_deadline(deadline);
    }

    /// Restores exactly what the change replaced: notes have changes of their own.
    pub(super) fn take_back(&mut self, change: Change) {
        let (set, limits) = (&mut self.value.set, self.limits);
        match change {
            Change::Score(member, Some(score)) => {
                _ = set.insert(Entry { score, member: &member }, limits)
            }
            Change::Score(member, None) => _ = set.remove(&member),
            Change::Note(note, member, number) => self.set_note(note, &member, number),
            Change::Run(mut run) => work::sized(run.len(), || {
                while let Some(entry) = run.pop_front() {
                    set.insert(entry, limits);
                }
            }),
            Change::Deadline(deadline) => self.set_deadline(deadline),
        }
    }

    #[inline]
    fn forget(&mut self, member: &[u8]) {
        if self.value.has_notes() {
            Note::ALL.into_iter().for_each(|note| self.set_note(note, member, None));
        }
    }

    #[inline]
    fn record(&mut self, change: impl FnOnce(&Value) -> Change) {
        if let Some(changes) = &mut self.changes {
            changes.push(change(self.value));
        }
    }
}
