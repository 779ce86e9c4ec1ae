//! Reading members at random.

use zset_engine::SortedSet;
use zset_proto::v1::*;

use super::Read;
use crate::{
    error::{Error, Result},
    limits::MAX_RANDOM_PICKS,
    store::{
        keyspace::{Scope, Type},
        output::{Cursor, Format, Output, Step, list},
    },
};

struct Picks<R> {
    set: SortedSet,
    ranks: R,
}

impl<R: Iterator<Item = usize> + Send + 'static> Cursor for Picks<R> {
    fn next(&mut self) -> Step<'_> {
        self.ranks.next().map(|rank| self.set.at(rank)).into()
    }
}

fn check_count(count: Option<i64>) -> Result<()> {
    match count {
        Some(count) if count < -(MAX_RANDOM_PICKS as i64) => {
            Err(Error::over_limit("count", count.unsigned_abs(), MAX_RANDOM_PICKS, "picks"))
        }
        _ => Ok(()),
    }
}

fn pick(scope: &Scope, set: &SortedSet, count: Option<i64>, format: Format) -> Output {
    let (set, len, mut random) = (set.clone(), set.len(), scope.random());
    let count = if len == 0 { 0 } else { count.unwrap_or(1) };
    let picks = count.unsigned_abs() as usize;
    if count < 0 {
        list(Picks { set, ranks: (0..picks).map(move |_| random.below(len)) }, picks, format)
    } else {
        list(Picks { set, ranks: random.distinct(len, picks) }, picks.min(len), format)
    }
}

impl Read for ZRandMemberRequest {
    fn check(&self) -> Result<()> {
        check_count(self.count)
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let set = scope.set(&self.key, Type::Zset)?;
        Ok(pick(scope, set, self.count, Format::entries::<Self>()))
    }
}

impl Read for SRandMemberRequest {
    fn check(&self) -> Result<()> {
        check_count(self.count)
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let set = scope.set(&self.key, Type::Set)?;
        Ok(pick(scope, set, self.count, Format::names::<Self>()))
    }
}
