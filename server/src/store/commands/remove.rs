//! Removing members by name or by range.

use zset_engine::{Intent, WARM_GROUP};
use zset_proto::v1::*;

use super::{
    Write, args,
    bounds::Bounds,
    query::{Query, Selection},
};
use crate::{
    error::Result,
    store::{
        keyspace::{Scope, Type},
        output::Packed,
    },
    work,
};

macro_rules! by_name {
    ($($request:ident: $type:ident -> $response:ident;)*) => {$(
        impl Write for $request {
            fn check(&self) -> Result<()> {
                args::check_members(&self.members)
            }

            fn size(&self) -> usize {
                self.members.len()
            }

            fn run(&self, scope: &mut Scope) -> Result<Reply> {
                let count = scope.edit(&self.key, Type::$type, |editor| {
                    let mut count = 0;
                    for group in self.members.chunks(WARM_GROUP) {
                        if group.len() > 1 {
                            editor.set().warm(group.iter().map(|it| (it.as_bytes(), Intent::Remove)));
                        }
                        count += group.iter().filter_map(|it| editor.remove(it.as_bytes())).count();
                    }
                    Ok(count)
                })?;
                Ok($response { count: Some(count as i64) }.into())
            }
        }
    )*};
}

by_name! {
    ZRemRequest: Zset -> ZRemResponse;
    SRemRequest: Set -> SRemResponse;
}

macro_rules! by_range {
    ($($request:ident -> $response:ident;)*) => {$(
        impl Write for $request {
            fn check(&self) -> Result<()> {
                Bounds::of_removal("range", self.range.as_ref()).map(drop)
            }

            fn run(&self, scope: &mut Scope) -> Result<Reply> {
                let count = remove_range(scope, &self.key, Bounds::of_removal("range", self.range.as_ref())?)?;
                Ok($response { count: Some(count as i64) }.into())
            }
        }
    )*};
}

by_range! {
    ZRemRangeByRankRequest -> ZRemRangeByRankResponse;
    ZRemRangeByScoreRequest -> ZRemRangeByScoreResponse;
    ZRemRangeByLexRequest -> ZRemRangeByLexResponse;
}

fn remove_range(scope: &mut Scope, key: &str, bounds: Bounds) -> Result<usize> {
    let set = scope.set(key, Type::Zset)?;
    match Query::from(bounds).select_in(scope, set)? {
        Selection::Run(ranks) if ranks.is_empty() => Ok(0),
        Selection::Run(ranks) if ranks.len() == set.len() => {
            scope.put(key, None);
            Ok(ranks.len())
        }
        Selection::Run(ranks) => scope.edit(key, Type::Zset, |editor| {
            editor.remove_ranks(ranks.clone());
            Ok(ranks.len())
        }),
        Selection::Scattered(sieve) => {
            let mut doomed = Packed::default();
            sieve.for_each(|entry| doomed.push(entry));
            scope.edit(key, Type::Zset, |editor| {
                let removed = doomed.iter().filter_map(|entry| editor.remove(entry.member));
                Ok(work::sized(doomed.unread(), || removed.count()))
            })
        }
    }
}
