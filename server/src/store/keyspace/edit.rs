//! Every way in which a key changes, each with its undoing.

use std::ops::Range;

use zset_engine::{Entry, Score, SortedSet, View, ZiplistLimits};

use super::{EMPTY, Scope, Type, Value};
use crate::{
    clock::Millis,
    error::{Error, Result},
    work,
};

pub(super) enum Undo {
    Value {
        key: String,
        old: Option<Value>,
    },
    Edit {
        key: String,
        changes: Vec<Change>,
    },
    /// Holding a clone instead would make the next edit copy the set's list of blocks.
    Rename {
        from: String,
        to: String,
    },
}

/// What was there before.
pub(super) enum Change {
    Member(Box<[u8]>, Option<Score>),
    Run(View),
    Deadline(Option<Millis>),
}

impl Scope<'_> {
    /// Sets or deletes a key, and tells whether it existed. An empty set deletes it too.
    pub fn put(&mut self, key: &str, value: Option<Value>) -> bool {
        let old = self.replace(key, value.filter(|value| !value.set.is_empty()));
        let existed = old.is_some();
        match (&mut self.undo, old) {
            (Some(undo), old) => undo.push(Undo::Value { key: key.into(), old }),
            (None, Some(old)) => self.keyspace.discard(old.set),
            (None, None) => {}
        }
        existed
    }

    /// Replaces `to`, which must differ from `from`.
    pub fn rename(&mut self, from: &str, to: &str) {
        self.put(to, None);
        let value = self.replace(from, None);
        self.replace(to, value);
        if let Some(undo) = &mut self.undo {
            undo.push(Undo::Rename { from: from.into(), to: to.into() });
        }
    }

    /// Changes a key of the given type. A missing key starts empty, and one left empty is deleted.
    /// `change` must not fail after it has changed anything.
    #[inline]
    pub fn edit<T>(
        &mut self,
        key: &str,
        r#type: Type,
        change: impl FnOnce(&mut Editor) -> Result<T>,
    ) -> Result<T> {
        let (keyspace, undoable) = (self.keyspace, self.undo.is_some());
        let (hash, limits) = (keyspace.hash(key), keyspace.ziplist);
        let Some(value) = self.shard_mut(hash).get_mut(hash, key) else {
            let mut value = Value::new(r#type, EMPTY.clone());
            let outcome = change(&mut Editor { value: &mut value, limits, changes: None });
            if !value.set.is_empty() {
                self.put(key, Some(value));
            }
            return outcome;
        };
        value.expect_type(key, r#type)?;
        keyspace.captures.preserve(hash, key, Some(value));

        // A ziplist is kept whole, as undoing its members would not bring its encoding back.
        let whole = (undoable && value.set.is_ziplist()).then(|| value.clone());
        let changes = (undoable && whole.is_none()).then(Vec::new);
        let (was_due, old_bytes) = (value.due(), value.stored_bytes());
        let mut editor = Editor { value, limits, changes };
        let outcome = change(&mut editor);

        let Editor { value, changes, .. } = editor;
        keyspace.agenda.reschedule(key, was_due, value.due());
        keyspace.resize(old_bytes, value.stored_bytes());
        let emptied = value.set.is_empty();
        if let Some(undo) = &mut self.undo {
            undo.push(match changes {
                Some(changes) => Undo::Edit { key: key.into(), changes },
                None => Undo::Value { key: key.into(), old: whole },
            });
        }
        if emptied {
            self.put(key, None);
        }
        outcome
    }

    /// Runs `commands`, and takes back all that they did if they fail.
    pub fn atomically<T>(&mut self, commands: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.undo = Some(Vec::new());
        let outcome = commands(self);
        for undo in self.undo.take().into_iter().flatten().rev() {
            match undo {
                undo if outcome.is_err() => self.take_back(undo),
                Undo::Value { old: Some(old), .. } => self.keyspace.discard(old.set),
                _ => {}
            }
        }
        outcome
    }

    /// Removes what has expired under `key`.
    pub(super) fn purge(&mut self, key: &str) {
        if self.value(key).and_then(Value::deadline).is_some_and(|deadline| deadline <= self.now) {
            self.put(key, None);
        }
    }

    fn take_back(&mut self, undo: Undo) {
        match undo {
            Undo::Value { key, old } => {
                if let Some(value) = self.replace(&key, old) {
                    self.keyspace.discard(value.set);
                }
            }
            Undo::Rename { from, to } => self.rename(&to, &from),
            Undo::Edit { key, changes } => {
                let r#type = self.value(&key).expect("later steps are undone").r#type;
                let undone = self.edit(&key, r#type, |editor| {
                    changes.into_iter().rev().for_each(|change| editor.take_back(change));
                    Ok(())
                });
                undone.expect("the type is the key's own");
            }
        }
    }

    fn replace(&mut self, key: &str, value: Option<Value>) -> Option<Value> {
        let (keyspace, hash) = (self.keyspace, self.keyspace.hash(key));
        let bytes =
            |value: &Option<Value>| value.as_ref().map_or(0, |v| key.len() + v.stored_bytes());
        let (due, new_bytes, added) =
            (value.as_ref().and_then(Value::due), bytes(&value), value.is_some());
        let old = self.shard_mut(hash).replace(key, value, |key| keyspace.hash(key));
        keyspace.captures.preserve(hash, key, old.as_ref());
        keyspace.agenda.reschedule(key, old.as_ref().and_then(Value::due), due);
        keyspace.resize(bytes(&old), new_bytes);
        self.keys_added += isize::from(added) - isize::from(old.is_some());
        old
    }
}

/// One key's value, open for change.
pub(crate) struct Editor<'a> {
    value: &'a mut Value,
    limits: ZiplistLimits,
    changes: Option<Vec<Change>>,
}

impl Editor<'_> {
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

    /// See [`SortedSet::update`].
    #[inline]
    pub fn update(
        &mut self,
        member: &[u8],
        decide: impl FnOnce(Option<Score>) -> Option<Score>,
    ) -> Option<Score> {
        let old = self.value.set.update(member, self.limits, decide);
        self.record(|_| Change::Member(member.into(), old));
        old
    }

    #[inline]
    pub fn insert(&mut self, entry: Entry) -> Option<Score> {
        self.update(entry.member, |_| Some(entry.score))
    }

    #[inline]
    pub fn remove(&mut self, member: &[u8]) -> Option<Score> {
        let old = self.value.set.remove(member);
        self.record(|_| Change::Member(member.into(), old));
        old
    }

    pub fn remove_ranks(&mut self, ranks: Range<usize>) {
        work::sized(ranks.len(), || {
            self.record(|value| Change::Run(value.set.view(ranks.clone())));
            self.value.set.remove_ranks(ranks);
        });
    }

    pub fn set_deadline(&mut self, deadline: Option<Millis>) {
        self.record(|value| Change::Deadline(value.deadline()));
        self.value.set_deadline(deadline);
    }

    #[inline]
    fn record(&mut self, change: impl FnOnce(&Value) -> Change) {
        if let Some(changes) = &mut self.changes {
            changes.push(change(self.value));
        }
    }

    fn take_back(&mut self, change: Change) {
        match change {
            Change::Member(member, Some(score)) => {
                _ = self.insert(Entry { score, member: &member })
            }
            Change::Member(member, None) => _ = self.remove(&member),
            Change::Run(mut run) => work::sized(run.len(), || {
                while let Some(entry) = run.pop_front() {
                    self.insert(entry);
                }
            }),
            Change::Deadline(deadline) => self.set_deadline(deadline),
        }
    }
}
