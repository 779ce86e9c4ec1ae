//! Adding members and changing scores.

use prost_types::Duration;
use zset_engine::{Intent, Score, WARM_GROUP};
use zset_proto::{Reason, v1::*};

use super::{Write, args, pop};
use crate::{
    clock::Millis,
    error::{Error, Quoted, Result},
    store::{
        keyspace::{Editor, Note, Scope, Type, set_score},
        output::Ranking,
    },
};

/// So many members of the largest size always fit into a reply.
const SURELY_REPORTABLE: usize = 3;

/// All options of the commands that add.
#[derive(Clone, Copy, Default)]
struct Adding {
    nx: bool,
    xx: bool,
    gt: bool,
    lt: bool,
    incr: bool,
    /// The end to evict from, and how many members to keep.
    cap: Option<(Side, usize)>,
    key_ttl: Option<Millis>,
    key_ttl_nx: bool,
    member_ttl: Option<Millis>,
}

#[derive(Default)]
struct Outcome {
    added: i64,
    updated: i64,
    /// The last member's new score, unless a condition held it back.
    score: Option<f64>,
    evicted: Vec<Entry>,
}

/// The `cap` of a request whose oneof is generated in `$module`.
macro_rules! cap {
    ($request:expr, $module:ident) => {
        match $request.cap {
            Some($module::Cap::KeepHighest(count)) => {
                Some((Side::Min, args::positive("keep_highest", Some(count), 0)?))
            }
            Some($module::Cap::KeepLowest(count)) => {
                Some((Side::Max, args::positive("keep_lowest", Some(count), 0)?))
            }
            None => None,
        }
    };
}

impl Adding {
    #[inline]
    fn expiring(
        key_ttl: Option<Duration>,
        key_ttl_nx: bool,
        member_ttl: Option<Duration>,
    ) -> Result<Self> {
        if key_ttl_nx && key_ttl.is_none() {
            return Err(Error::new(Reason::MissingField, "`key_ttl_nx` needs `key_ttl`"));
        }
        let key_ttl = args::lifetime("key_ttl", key_ttl)?;
        let member_ttl = args::lifetime("member_ttl", member_ttl)?;
        Ok(Self { key_ttl, key_ttl_nx, member_ttl, ..Self::default() })
    }

    #[inline]
    fn run<'a>(
        &self,
        scope: &mut Scope,
        (key, r#type): (&str, Type),
        count: usize,
        entry: impl Fn(usize) -> (&'a str, f64),
    ) -> Result<Outcome> {
        let write = |scope: &mut Scope| {
            scope.edit(key, r#type, |editor| {
                editor.check_room(count)?;
                let mut outcome = Outcome::default();
                for index in 0..count {
                    if count > 1 && index % WARM_GROUP == 0 {
                        let next = (index..count).map(&entry);
                        editor.set().warm(
                            next.map(|(member, score)| (member.as_bytes(), Intent::Set(score))),
                        );
                    }
                    self.add(editor, entry(index), &mut outcome)?;
                }
                if let Some((side, keep)) = self.cap {
                    outcome.evicted =
                        pop::take(editor, side, editor.set().len().saturating_sub(keep))?;
                }
                if let Some(ttl) = self.key_ttl
                    && !(self.key_ttl_nx && editor.value().deadline().is_some())
                {
                    editor.set_deadline(Some(args::later(editor.now, ttl)));
                }
                Ok(outcome)
            })
        };
        // Whether the evicted fit into the reply is known only after adding.
        let may_fail_late = |(_, keep): (_, usize)| {
            (scope.any_set(key).len() + count).saturating_sub(keep) > SURELY_REPORTABLE
        };
        if self.cap.is_some_and(may_fail_late) { scope.atomically(write) } else { write(scope) }
    }

    /// Fails only for `incr`, which comes with one entry.
    #[inline]
    fn add(
        &self,
        editor: &mut Editor,
        (member, given): (&str, f64),
        outcome: &mut Outcome,
    ) -> Result<()> {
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
        if let (Some(ttl), Some(_)) = (self.member_ttl, new) {
            editor.set_note(Note::Deadline, member.as_bytes(), Some(args::later(editor.now, ttl)));
        }
        outcome.added += i64::from(old.is_none() && new.is_some());
        outcome.updated += i64::from(old.is_some() && new.is_some() && new != old);
        outcome.score = new.map(Score::get);
        Ok(())
    }
}

#[inline]
fn zadd_options(request: &ZAddRequest) -> Result<Adding> {
    let &ZAddRequest { nx, xx, gt, lt, incr, key_ttl, key_ttl_nx, member_ttl, .. } = request;
    let cap = cap!(request, z_add_request);
    Ok(Adding { nx, xx, gt, lt, incr, cap, ..Adding::expiring(key_ttl, key_ttl_nx, member_ttl)? })
}

impl Write for ZAddRequest {
    fn check(&self) -> Result<()> {
        args::non_empty("entries", &self.entries)?;
        args::check_conditions(self.nx, self.xx, self.gt, self.lt)?;
        zadd_options(self)?;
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
        let entry = |index: usize| (self.entries[index].member(), self.entries[index].score());
        let Outcome { added, updated, score, evicted } =
            zadd_options(self)?.run(scope, (&self.key, Type::Zset), self.entries.len(), entry)?;
        let count = Some(if self.ch { added + updated } else { added });
        let score = score.filter(|_| self.incr);
        Ok(ZAddResponse { count, added: Some(added), updated: Some(updated), score, evicted }
            .into())
    }
}

#[inline]
fn zincrby_options(request: &ZIncrByRequest) -> Result<Adding> {
    let expiring = Adding::expiring(request.key_ttl, request.key_ttl_nx, request.member_ttl)?;
    Ok(Adding { incr: true, cap: cap!(request, z_incr_by_request), ..expiring })
}

impl Write for ZIncrByRequest {
    fn check(&self) -> Result<()> {
        args::check_member(&self.member)?;
        zincrby_options(self)?;
        args::score("increment", self.increment).map(drop)
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let entry = |_| (self.member(), self.increment());
        let Outcome { score, evicted, .. } =
            zincrby_options(self)?.run(scope, (&self.key, Type::Zset), 1, entry)?;
        let &Self { with_rank, rev, tie_aware, .. } = self;
        let rank = (with_rank || rev || tie_aware)
            .then(|| Ranking { rev, tie_aware }.of(scope.any_set(&self.key), self.member()));
        Ok(ZIncrByResponse { score, evicted, rank: rank.flatten().map(|(rank, _)| rank) }.into())
    }
}

impl Write for SAddRequest {
    fn check(&self) -> Result<()> {
        Adding::expiring(self.key_ttl, self.key_ttl_nx, self.member_ttl)?;
        args::check_members(&self.members)
    }

    fn size(&self) -> usize {
        self.members.len()
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let adding = Adding::expiring(self.key_ttl, self.key_ttl_nx, self.member_ttl)?;
        let entry = |index: usize| (self.members[index].as_str(), set_score().get());
        let outcome = adding.run(scope, (&self.key, Type::Set), self.members.len(), entry)?;
        Ok(SAddResponse { count: Some(outcome.added) }.into())
    }
}

fn due_time(request: &ZScheduleRequest, now: Millis) -> Result<Millis> {
    Ok(match request.when {
        Some(z_schedule_request::When::Delay(delay)) => {
            args::later(now, args::duration("delay", delay)?)
        }
        Some(z_schedule_request::When::At(at)) => args::moment("at", at)?,
        None => now,
    })
}

impl Write for ZScheduleRequest {
    fn check(&self) -> Result<()> {
        args::check_members(&self.members)?;
        due_time(self, 0)?;
        args::check_conditions(self.nx, self.xx, self.gt, self.lt)
    }

    fn size(&self) -> usize {
        self.members.len()
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let (&Self { nx, xx, gt, lt, .. }, due) = (self, due_time(self, scope.now)?);
        let adding = Adding { nx, xx, gt, lt, ..Adding::default() };
        let entry = |index: usize| (self.members[index].as_str(), due as f64);
        let Outcome { added, updated, .. } =
            adding.run(scope, (&self.key, Type::Zset), self.members.len(), entry)?;
        let due = Some(args::wire_moment(due));
        Ok(ZScheduleResponse { added: Some(added), updated: Some(updated), due }.into())
    }
}
