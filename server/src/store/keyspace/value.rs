//! What a key holds.

use std::{ops::Bound, sync::LazyLock};

use zset_engine::{Score, SortedSet};
use zset_proto::Reason;

use crate::{
    clock::Millis,
    error::{Error, Quoted, Result},
};

/// What a missing key reads as.
pub(crate) static EMPTY: LazyLock<SortedSet> = LazyLock::new(SortedSet::default);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Type {
    Zset,
    /// A sorted set whose members all have [`set_score`], which costs no memory.
    Set,
}

pub(crate) fn set_score() -> Score {
    Score::or_zero(1.0)
}

/// Exact for times and counts, which stay below 2^53.
pub(crate) fn whole_score(number: i64) -> Score {
    Score::or_zero(number as f64)
}

/// How many members of a set of times are at or before `now`.
pub(crate) fn count_until(times: &SortedSet, now: Millis) -> usize {
    times.ranks_by_score(Bound::Unbounded, Bound::Included(whole_score(now))).len()
}

impl Type {
    fn name(self) -> &'static str {
        match self {
            Self::Zset => "a sorted set",
            Self::Set => "a set",
        }
    }
}

/// A number that only some members have. Each kind is a sorted set beside the members' own, so it
/// has their index, order and views, and a key that uses none pays nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Note {
    /// When the member expires.
    Deadline = 0,
    /// The claim that holds the job.
    Token = 1,
    /// How often the job has been claimed.
    Attempts = 2,
}

impl Note {
    pub const ALL: [Self; 3] = [Self::Deadline, Self::Token, Self::Attempts];
}

/// Cloning is O(1).
#[derive(Clone)]
pub(crate) struct Value {
    pub r#type: Type,
    pub set: SortedSet,
    extras: Option<Box<Extras>>,
}

#[derive(Clone, Default)]
struct Extras {
    deadline: Option<Millis>,
    notes: [Option<Box<SortedSet>>; Note::ALL.len()],
}

/// What a value adds to the keyspace's totals.
#[derive(Clone, Copy, Default)]
pub(crate) struct Footprint {
    /// About what it takes in a snapshot.
    pub stored_bytes: usize,
    pub expiring_members: usize,
}

impl Value {
    pub fn new(r#type: Type, set: SortedSet) -> Self {
        Self { r#type, set, extras: None }
    }

    /// When the key expires.
    #[inline]
    pub fn deadline(&self) -> Option<Millis> {
        self.extras.as_ref()?.deadline
    }

    pub fn set_deadline(&mut self, deadline: Option<Millis>) {
        if deadline != self.deadline() {
            self.extras.get_or_insert_default().deadline = deadline;
        }
    }

    /// The members that have this note, with it as their score.
    #[inline]
    pub fn notes(&self, note: Note) -> Option<&SortedSet> {
        self.extras.as_ref()?.notes[note as usize].as_deref()
    }

    pub fn notes_mut(&mut self, note: Note) -> &mut SortedSet {
        let notes = &mut self.extras.get_or_insert_default().notes[note as usize];
        notes.get_or_insert_with(|| Box::new(EMPTY.clone()))
    }

    #[inline]
    pub fn note(&self, note: Note, member: &[u8]) -> Option<i64> {
        self.notes(note)?.score(member).map(|value| value.get() as i64)
    }

    #[inline]
    pub fn has_notes(&self) -> bool {
        self.all_notes().next().is_some()
    }

    /// Frees the extras that are no longer used.
    #[inline]
    pub(super) fn tidy(&mut self) {
        let Some(extras) = &mut self.extras else { return };
        for notes in &mut extras.notes {
            notes.take_if(|notes| notes.is_empty());
        }
        if self.deadline().is_none() && !self.has_notes() {
            self.extras = None;
        }
    }

    /// When the next purge has something to do here.
    #[inline]
    pub fn due(&self) -> Option<Millis> {
        self.extras.as_ref()?;
        let member = self.notes(Note::Deadline).and_then(|deadlines| deadlines.iter().next());
        member.map(|first| first.score.get() as Millis).into_iter().chain(self.deadline()).min()
    }

    pub fn due_members(&self, now: Millis) -> usize {
        self.notes(Note::Deadline).map_or(0, |deadlines| count_until(deadlines, now))
    }

    #[inline]
    pub fn footprint(&self, key: &str) -> Footprint {
        let bytes =
            |set: &SortedSet, bytes_a_member| set.member_bytes() + set.len() * bytes_a_member;
        let own = bytes(&self.set, if self.r#type == Type::Set { 1 } else { 9 });
        let mut footprint = Footprint { stored_bytes: 24 + key.len() + own, expiring_members: 0 };
        if self.extras.is_some() {
            footprint.stored_bytes +=
                self.all_notes().map(|notes| 24 + key.len() + bytes(notes, 9)).sum::<usize>();
            footprint.expiring_members = self.notes(Note::Deadline).map_or(0, SortedSet::len);
        }
        footprint
    }

    pub fn allocated_bytes(&self) -> usize {
        let notes: usize =
            self.all_notes().map(|notes| size_of::<SortedSet>() + notes.allocated_bytes()).sum();
        let extras = self.extras.as_ref().map_or(0, |_| size_of::<Extras>());
        size_of::<Self>() + self.set.allocated_bytes() + extras + notes
    }

    #[inline]
    fn all_notes(&self) -> impl Iterator<Item = &SortedSet> {
        self.extras.iter().flat_map(|extras| &extras.notes).filter_map(Option::as_deref)
    }

    #[inline]
    pub fn expect_type(&self, key: &str, wanted: Type) -> Result<()> {
        if self.r#type == wanted {
            return Ok(());
        }
        let (key, held, wanted) = (Quoted(key), self.r#type.name(), wanted.name());
        Err(Error::new(Reason::WrongType, format_args!("key {key} holds {held}, not {wanted}")))
    }
}
