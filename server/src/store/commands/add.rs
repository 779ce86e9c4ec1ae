//! Adding members and changing scores.

use zset_engine::{Entry, Score};
use zset_proto::{Reason, v1::*};

use super::{Write, args};
use crate::{
    error::{Error, Quoted, Result},
    store::keyspace::{Editor, Scope, Type, set_score},
};

/// How many members ahead of its turn each one's place in the index starts loading.
const PREFETCH_AHEAD: usize = 8;

#[derive(Clone, Copy, Default)]
struct Rule {
    nx: bool,
    xx: bool,
    gt: bool,
    lt: bool,
    incr: bool,
}

#[derive(Default)]
struct Tally {
    added: i64,
    updated: i64,
    /// The last member's new score, unless a condition held it back.
    score: Option<f64>,
}

impl Rule {
    #[inline]
    fn add(self, editor: &mut Editor, member: &str, given: f64, tally: &mut Tally) -> Result<()> {
        let (mut new, mut is_nan) = (None, false);
        let old = editor.update(member.as_bytes(), |old| {
            if if old.is_some() { self.nx } else { self.xx } {
                return None;
            }
            let base = old.filter(|_| self.incr).map_or(0.0, Score::get);
            let score = Score::new(base + given);
            is_nan = score.is_none();
            let held_back =
                |new| old.is_some_and(|old| self.gt && new <= old || self.lt && new >= old);
            new = score.filter(|new| !held_back(*new));
            new
        });
        if is_nan {
            let member = Quoted(member);
            let message = format_args!("adding {given} to the score of {member} would give NaN");
            return Err(Error::new(Reason::NanResult, message));
        }
        tally.added += i64::from(old.is_none() && new.is_some());
        tally.updated += i64::from(old.is_some() && new.is_some() && new != old);
        tally.score = new.map(Score::get);
        Ok(())
    }
}

impl Write for ZAddRequest {
    fn check(&self) -> Result<()> {
        args::non_empty("entries", &self.entries)?;
        args::check_conditions(self.nx, self.xx, self.gt, self.lt)?;
        if self.incr && self.entries.len() > 1 {
            let message = format_args!("`incr` takes one entry, not {}", self.entries.len());
            return Err(Error::new(Reason::ConflictingFields, message));
        }
        self.entries.iter().enumerate().try_for_each(|(index, entry)| {
            (args::check_member(&entry.member))
                .and_then(|()| args::score("score", entry.score).map(drop))
                .map_err(|error| error.within("entries", index))
        })
    }

    fn size(&self) -> usize {
        self.entries.len()
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let &Self { nx, xx, gt, lt, incr, .. } = self;
        let (rule, mut tally) = (Rule { nx, xx, gt, lt, incr }, Tally::default());
        scope.edit(&self.key, Type::Zset, |editor| {
            editor.check_room(self.entries.len())?;
            self.entries.iter().enumerate().try_for_each(|(index, entry)| {
                if let Some(ahead) = self.entries.get(index + PREFETCH_AHEAD) {
                    editor.set().prefetch(ahead.member().as_bytes());
                }
                rule.add(editor, entry.member(), entry.score(), &mut tally)
            })
        })?;
        let Tally { added, updated, score } = tally;
        let count = Some(if self.ch { added + updated } else { added });
        let score = score.filter(|_| incr);
        Ok(ZAddResponse { count, added: Some(added), updated: Some(updated), score }.into())
    }
}

impl Write for ZIncrByRequest {
    fn check(&self) -> Result<()> {
        args::check_member(&self.member)?;
        args::score("increment", self.increment).map(drop)
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let (rule, mut tally) = (Rule { incr: true, ..Rule::default() }, Tally::default());
        scope.edit(&self.key, Type::Zset, |editor| {
            editor.check_room(1)?;
            rule.add(editor, self.member(), self.increment(), &mut tally)
        })?;
        Ok(ZIncrByResponse { score: tally.score }.into())
    }
}

impl Write for SAddRequest {
    fn check(&self) -> Result<()> {
        args::check_members(&self.members)
    }

    fn size(&self) -> usize {
        self.members.len()
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let added = add_to_set(scope, &self.key, &self.members)?;
        Ok(SAddResponse { count: Some(added as i64) }.into())
    }
}

impl Write for SMoveRequest {
    fn check(&self) -> Result<()> {
        args::check_member(&self.member)
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let (source, member) = (scope.set(&self.source, Type::Set)?, self.member().as_bytes());
        let moved = source.score(member).is_some();
        // As in Redis, a missing source is answered before the destination is looked at.
        if !source.is_empty() {
            scope.set(&self.destination, Type::Set)?;
        }
        if moved && self.source != self.destination {
            add_to_set(scope, &self.destination, self.member.as_slice())?;
            scope.edit(&self.source, Type::Set, |editor| Ok(editor.remove(member)))?;
        }
        Ok(SMoveResponse { moved: Some(moved) }.into())
    }
}

fn add_to_set(scope: &mut Scope, key: &str, members: &[String]) -> Result<usize> {
    scope.edit(key, Type::Set, |editor| {
        editor.check_room(members.len())?;
        let entries =
            members.iter().map(|name| Entry { score: set_score(), member: name.as_bytes() });
        Ok(entries.filter(|entry| editor.insert(*entry).is_none()).count())
    })
}
