//! Reading, counting, summing and storing ranges.

use zset_proto::{Reason, v1::*};

use super::{
    Derivation, Read, args,
    bounds::{Bounds, WireRange},
    derive::{Derive, Recipe},
    query::{Query, Selection, Sieve},
};
use crate::{
    error::{Error, Result},
    store::{
        keyspace::{Scope, Type},
        output::{Format, Output, Ranking, Walk, list},
    },
};

/// The query of a request with the oneof `by`, whose type is generated in `$module`.
macro_rules! query_by {
    ($request:expr, $module:ident) => {{
        let bounds = match &$request.by {
            Some($module::By::ByRank(range)) => range.bounds(),
            Some($module::By::ByScore(range)) => range.bounds(),
            Some($module::By::ByLex(range)) => range.bounds(),
            None => Ok(Bounds::ALL),
        };
        bounds.and_then(|bounds| Query::new(bounds, $request.rev, $request.offset, $request.limit))
    }};
}

/// ZRange, and its forms that fix the kind of range and the direction.
macro_rules! ranges {
    ($($request:ident: $query:expr;)*) => {$(
        impl Read for $request {
            fn check(&self) -> Result<()> {
                ranges!(@query self, $request, $query).map(drop)
            }

            fn run(&self, scope: &Scope) -> Result<Output> {
                let query = ranges!(@query self, $request, $query)?.ranked(self.with_ranks, self.tie_aware);
                query.list(scope, scope.set(&self.key, Type::Zset)?, Format::entries::<Self>())
            }
        }
    )*};
    (@query $it:expr, $request:ident, $query:expr) => {{
        let query: fn(&$request) -> Result<Query> = $query;
        query($it)?.after(&$it.after)
    }};
}

macro_rules! fixed {
    (rev: $rev:literal) => {
        |it| Query::new(Bounds::of(&it.range)?, $rev, it.offset, it.limit)
    };
}

ranges! {
    ZRangeRequest: |it| query_by!(it, z_range_request);
    ZRevRangeRequest: fixed!(rev: true);
    ZRangeByScoreRequest: fixed!(rev: false);
    ZRevRangeByScoreRequest: fixed!(rev: true);
    ZRangeByLexRequest: fixed!(rev: false);
    ZRevRangeByLexRequest: fixed!(rev: true);
}

/// How many neighbours on each side, unless the request says.
const NEIGHBOURS: usize = 5;

impl Read for ZAroundRequest {
    fn check(&self) -> Result<()> {
        args::check_member(&self.member)?;
        args::amount("before", self.before, NEIGHBOURS)?;
        args::amount("after", self.after, NEIGHBOURS).map(drop)
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let set = scope.set(&self.key, Type::Zset)?;
        let before = args::amount("before", self.before, NEIGHBOURS)?;
        let after = args::amount("after", self.after, NEIGHBOURS)?;
        let (below, above) = if self.rev { (after, before) } else { (before, after) };
        let ranks = set.rank(self.member().as_bytes()).map_or(0..0, |(position, _)| {
            position.saturating_sub(below)..set.len().min(position + above + 1)
        });
        let walk =
            Walk::ranked(set, ranks.clone(), Ranking { rev: self.rev, tie_aware: self.tie_aware });
        Ok(list(walk, ranks.len(), Format::entries::<Self>()))
    }
}

impl Read for ZSumRequest {
    fn check(&self) -> Result<()> {
        query_by!(self, z_sum_request).map(drop)
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let (set, query) = (scope.set(&self.key, Type::Zset)?, query_by!(self, z_sum_request)?);
        let sieve = match query.select(set) {
            Selection::Run(ranks) => Sieve::from(query.walk(set, ranks)),
            Selection::Scattered(sieve) => sieve,
        };
        scope.charge(sieve.work())?;
        Output::computed(sieve.work(), 0, move || {
            let (mut sum, mut count) = (0.0, 0);
            sieve.for_each(|entry| (sum, count) = (sum + entry.score.get(), count + 1));
            if sum.is_nan() {
                return Err(Error::new(Reason::NanResult, "the range adds opposite infinities"));
            }
            Ok(ZSumResponse { sum: Some(sum), count: Some(count) }.into())
        })
    }
}

impl Read for SMembersRequest {
    fn run(&self, scope: &Scope) -> Result<Output> {
        let set = scope.set(&self.key, Type::Set)?;
        Query::from(Bounds::ALL).list(scope, set, Format::names::<Self>())
    }
}

impl Read for ZCountRequest {
    fn check(&self) -> Result<()> {
        Bounds::of(&self.range).map(drop)
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        count(scope, &self.key, Bounds::of(&self.range)?, |count| ZCountResponse { count }.into())
    }
}

impl Read for ZLexCountRequest {
    fn check(&self) -> Result<()> {
        Bounds::of(&self.range).map(drop)
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let bounds = Bounds::of(&self.range)?;
        count(scope, &self.key, bounds, |count| ZLexCountResponse { count }.into())
    }
}

fn count(
    scope: &Scope,
    key: &str,
    bounds: Bounds,
    respond: fn(Option<i64>) -> Output,
) -> Result<Output> {
    let sieve = match Query::from(bounds).select_in(scope, scope.set(key, Type::Zset)?)? {
        Selection::Run(ranks) => return Ok(respond(Some(ranks.len() as i64))),
        Selection::Scattered(sieve) => sieve,
    };
    Output::computed(sieve.work(), 0, move || {
        let mut count = 0;
        sieve.for_each(|_| count += 1);
        Ok(respond(Some(count)))
    })
}

impl Derive for ZRangeStoreRequest {
    fn plan(&self) -> Result<Derivation<'_>> {
        Ok(Derivation {
            destination: &self.destination,
            sources: std::slice::from_ref(&self.source),
            recipe: Recipe::Range(query_by!(self, z_range_store_request)?),
            ttl: args::lifetime("key_ttl", self.key_ttl)?,
            respond: |count| ZRangeStoreResponse { count }.into(),
        })
    }
}
