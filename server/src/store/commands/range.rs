//! Reading, counting and storing ranges.

use zset_proto::v1::*;

use super::{
    Derivation, Read,
    derive::{Derive, Recipe},
    query::{Bounds, Query, Selection, WireRange},
};
use crate::{
    error::Result,
    store::{
        keyspace::{Scope, Type},
        output::{Output, entries, members},
    },
    work,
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

impl Read for ZRangeRequest {
    fn check(&self) -> Result<()> {
        query_by!(self, z_range_request).map(drop)
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let set = scope.set(&self.key, Type::Zset)?;
        Ok(query_by!(self, z_range_request)?.list(set, entries!(ZRangeResponse)))
    }
}

/// The forms of ZRange that fix the kind of range and the direction.
macro_rules! fixed_ranges {
    ($($request:ident -> $response:ident, rev: $rev:literal;)*) => {$(
        impl Read for $request {
            fn check(&self) -> Result<()> {
                Query::new(Bounds::of(&self.range)?, $rev, self.offset, self.limit).map(drop)
            }

            fn run(&self, scope: &Scope) -> Result<Output> {
                let query = Query::new(Bounds::of(&self.range)?, $rev, self.offset, self.limit)?;
                Ok(query.list(scope.set(&self.key, Type::Zset)?, entries!($response)))
            }
        }
    )*};
}

fixed_ranges! {
    ZRevRangeRequest -> ZRevRangeResponse, rev: true;
    ZRangeByScoreRequest -> ZRangeByScoreResponse, rev: false;
    ZRevRangeByScoreRequest -> ZRevRangeByScoreResponse, rev: true;
    ZRangeByLexRequest -> ZRangeByLexResponse, rev: false;
    ZRevRangeByLexRequest -> ZRevRangeByLexResponse, rev: true;
}

impl Read for SMembersRequest {
    fn run(&self, scope: &Scope) -> Result<Output> {
        let set = scope.set(&self.key, Type::Set)?;
        Ok(Query::from(Bounds::ALL).list(set, members!(SMembersResponse)))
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
    let sieve = match Query::from(bounds).select(scope.set(key, Type::Zset)?) {
        Selection::Run(ranks) => return Ok(respond(Some(ranks.len() as i64))),
        Selection::Scattered(sieve) => sieve,
    };
    let members = sieve.work();
    let count = move || {
        let mut count = 0;
        sieve.for_each(|_| count += 1);
        respond(Some(count))
    };
    Ok(if members > work::LONG_MEMBERS { Output::later(members, count) } else { count() })
}

impl Derive for ZRangeStoreRequest {
    fn plan(&self) -> Result<Derivation<'_>> {
        Ok(Derivation {
            destination: &self.destination,
            sources: std::slice::from_ref(&self.source),
            recipe: Recipe::Range(query_by!(self, z_range_store_request)?),
            respond: |count| ZRangeStoreResponse { count }.into(),
        })
    }
}
