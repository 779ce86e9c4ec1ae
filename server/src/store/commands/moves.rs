//! Moving members from one key to another. A member takes its expiry along, and no claim.

use smallvec::SmallVec;
use zset_engine::Score;
use zset_proto::v1::{z_move_request::By, *};

use super::{
    Write, args,
    bounds::Bounds,
    pop::{copy_run, end_of},
    query::{Query, Selection},
};
use crate::{
    error::{Error, Result},
    store::keyspace::{Note, Scope, Type},
    work,
};

/// The keys must differ, and `source` must hold `entries`.
fn transfer(
    scope: &mut Scope,
    source: &str,
    destination: &str,
    entries: &[(&str, Score)],
) -> Result<()> {
    let Some(value) = scope.value(source) else { return Ok(()) };
    let deadline = |(name, _): &(&str, _)| value.note(Note::Deadline, name.as_bytes());
    let (r#type, deadlines) =
        (value.r#type, entries.iter().map(deadline).collect::<SmallVec<[_; 1]>>());
    work::sized(entries.len(), || {
        scope.edit(destination, r#type, |editor| {
            editor.check_room(entries.len())?;
            for ((name, score), deadline) in entries.iter().zip(deadlines) {
                editor.insert(zset_engine::Entry { score: *score, member: name.as_bytes() });
                editor.set_note(Note::Deadline, name.as_bytes(), deadline);
            }
            Ok(())
        })?;
        scope.edit_existing(source, |editor| {
            entries.iter().for_each(|(name, _)| _ = editor.remove(name.as_bytes()))
        });
        Ok(())
    })
}

impl Write for SMoveRequest {
    fn check(&self) -> Result<()> {
        args::check_member(&self.member)
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let source = scope.set(&self.source, Type::Set)?;
        let score = source.score(self.member().as_bytes());
        // As in Redis, a missing source is answered before the destination is looked at.
        if !source.is_empty() {
            scope.set(&self.destination, Type::Set)?;
        }
        if let Some(score) = score.filter(|_| self.source != self.destination) {
            transfer(scope, &self.source, &self.destination, &[(self.member(), score)])?;
        }
        Ok(SMoveResponse { moved: Some(score.is_some()) }.into())
    }
}

enum Take {
    End(Side, usize),
    Range(Query),
}

fn what_to_take(request: &ZMoveRequest) -> Result<Take> {
    let count = args::positive("count", request.count, 1)?;
    match &request.by {
        Some(By::Side(side)) => Ok(Take::End(args::side(*side)?, count)),
        Some(By::ByScore(range)) => {
            let bounds = Bounds::of_removal("by_score", Some(range))?;
            Ok(Take::Range(Query::new(bounds, false, 0, request.count)?))
        }
        None => Err(Error::missing("side` or `by_score")),
    }
}

impl Write for ZMoveRequest {
    fn check(&self) -> Result<()> {
        what_to_take(self).map(drop)
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let source = scope.set(&self.source, Type::Zset)?;
        if source.is_empty() || self.source == self.destination {
            return Ok(ZMoveResponse::default().into());
        }
        scope.set(&self.destination, Type::Zset)?;
        let entries = match what_to_take(self)? {
            Take::End(side, count) => copy_run(source, end_of(source, side, count), side)?,
            Take::Range(query) => match query.select(source) {
                Selection::Run(ranks) => copy_run(source, ranks, Side::Min)?,
                Selection::Scattered(_) => unreachable!("a range of scores is one run"),
            },
        };
        let moved: Vec<_> =
            entries.iter().map(|entry| (entry.member(), Score::or_zero(entry.score()))).collect();
        transfer(scope, &self.source, &self.destination, &moved)?;
        Ok(ZMoveResponse { entries }.into())
    }
}
