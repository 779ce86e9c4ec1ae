//! Every way in which a key changes, each with its undoing.

use super::{EMPTY, Editor, Footprint, Scope, Type, Value, editor::Change, shard_of};
use crate::error::Result;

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

impl Scope<'_> {
    /// Sets or deletes a key, and tells whether it existed. An empty set deletes it too.
    pub fn put(&mut self, key: &str, value: Option<Value>) -> bool {
        let old = self.replace(key, value.filter(|value| !value.set.is_empty()));
        let existed = old.is_some();
        match (&mut self.undo, old) {
            (Some(undo), old) => undo.push(Undo::Value { key: key.into(), old }),
            (None, Some(old)) => self.keyspace.discard(old),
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
        let (keyspace, now, undoable) = (self.keyspace, self.now, self.undo.is_some());
        let (hash, limits) = (keyspace.hash(key), keyspace.ziplist);
        let Some(value) = self.shard_mut(hash).get_mut(hash, key) else {
            let mut value = Value::new(r#type, EMPTY.clone());
            let outcome = change(&mut Editor { value: &mut value, limits, now, changes: None });
            value.tidy();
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
        let (was_due, footprint) = (value.due(), value.footprint(key));
        let mut editor = Editor { value, limits, now, changes };
        let outcome = change(&mut editor);

        let Editor { value, changes, .. } = editor;
        value.tidy();
        keyspace.agenda.reschedule(key, was_due, value.due());
        keyspace.resize(footprint, value.footprint(key));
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

    /// Like [`Self::edit`], for a key of either type. Gives `None` if it is missing.
    pub fn edit_existing<T>(
        &mut self,
        key: &str,
        change: impl FnOnce(&mut Editor) -> T,
    ) -> Option<T> {
        let r#type = self.value(key)?.r#type;
        self.edit(key, r#type, |editor| Ok(change(editor))).ok()
    }

    /// Runs `commands`, and takes back all that they did if they fail. It may be nested.
    pub fn atomically<T>(&mut self, commands: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut outer = self.undo.replace(Vec::new());
        let outcome = commands(self);
        let undos = self.undo.take().unwrap_or_default();
        match (&outcome, &mut outer) {
            (Err(_), _) => undos.into_iter().rev().for_each(|undo| self.take_back(undo)),
            (Ok(_), Some(outer)) => outer.extend(undos),
            (Ok(_), None) => undos.into_iter().for_each(|undo| {
                if let Undo::Value { old: Some(old), .. } = undo {
                    self.keyspace.discard(old);
                }
            }),
        }
        self.undo = outer;
        outcome
    }

    /// Removes the key if it has expired, or else up to `most` members that have.
    pub fn purge(&mut self, key: &str, most: usize) {
        let Some(value) = self.value(key) else { return };
        let due = value.due_members(self.now);
        if due == value.set.len() || value.deadline().is_some_and(|deadline| deadline <= self.now) {
            self.put(key, None);
        } else if due > 0 {
            self.edit_existing(key, |editor| editor.remove_expired(due.min(most)));
        }
    }

    fn take_back(&mut self, undo: Undo) {
        match undo {
            Undo::Value { key, old } => {
                if let Some(value) = self.replace(&key, old) {
                    self.keyspace.discard(value);
                }
            }
            Undo::Rename { from, to } => self.rename(&to, &from),
            Undo::Edit { key, changes } => {
                let changes = changes.into_iter().rev();
                self.edit_existing(&key, |editor| {
                    changes.for_each(|change| editor.take_back(change))
                });
            }
        }
    }

    fn replace(&mut self, key: &str, value: Option<Value>) -> Option<Value> {
        let (keyspace, hash) = (self.keyspace, self.keyspace.hash(key));
        let footprint = |value: &Option<Value>| {
            value.as_ref().map_or(Footprint::default(), |value| value.footprint(key))
        };
        let (due, new_footprint, added) =
            (value.as_ref().and_then(Value::due), footprint(&value), value.is_some());
        let old = self.shard_mut(hash).replace(key, value, |key| keyspace.hash(key));
        if added {
            keyspace.set_occupied(shard_of(hash), true);
        } else if old.is_some() && self.shard_mut(hash).is_empty() {
            self.emptied.push(hash);
        }
        keyspace.captures.preserve(hash, key, old.as_ref());
        keyspace.agenda.reschedule(key, old.as_ref().and_then(Value::due), due);
        keyspace.resize(footprint(&old), new_footprint);
        self.keys_added += isize::from(added) - isize::from(old.is_some());
        old
    }
}
