//! The store commands: a destination computed from sources.
//!
//! A large result is computed before its command is logged, from clones of the sources. Applying
//! the command installs it if the sources are still those, and otherwise computes it then.

use zset_engine::{SortedSet, ZiplistLimits, combine::fetching_ahead};
use zset_proto::v1::Reply;

use super::{
    Write, args,
    combine::{Combination, mean_member_bytes, work_on},
    query::{Query, Selection},
};
use crate::{
    clock::Millis,
    error::Result,
    store::{
        forecast::Need,
        keyspace::{Scope, Type, Value},
        output::Packed,
    },
    work,
};

pub(super) trait Derive {
    /// Fails if the request is bad.
    fn plan(&self) -> Result<Derivation<'_>>;
}

impl<T: Derive> Write for T {
    fn check(&self) -> Result<()> {
        args::non_empty("keys", self.plan()?.sources)
    }

    fn derivation(&self) -> Option<Derivation<'_>> {
        self.plan().ok()
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        self.plan()?.store(scope, None)
    }
}

pub(crate) struct Derivation<'a> {
    pub destination: &'a str,
    pub sources: &'a [String],
    pub(super) recipe: Recipe,
    pub(super) ttl: Option<Millis>,
    pub(super) respond: fn(Option<i64>) -> Reply,
}

pub(super) enum Recipe {
    Range(Query),
    Combination(Combination),
}

/// A result, with the sources that it was computed from.
pub(crate) struct Prepared {
    sources: Vec<SortedSet>,
    result: SortedSet,
    /// How many members computing it touched.
    pub work: usize,
}

impl Derivation<'_> {
    /// Returns `None` unless the work is long.
    pub fn prepare(self, scope: &Scope) -> Option<impl FnOnce() -> Prepared + use<>> {
        let sources = self.read_sources(scope).ok()?;
        let work = self.recipe.work(&sources);
        (work > work::LONG_MEMBERS).then(|| {
            let sources: Vec<_> = sources.into_iter().cloned().collect();
            let (recipe, limits) = (self.recipe, scope.keyspace.ziplist);
            move || {
                let result = recipe.build(&sources.iter().collect::<Vec<_>>(), limits);
                Prepared { sources, result, work }
            }
        })
    }

    pub fn need(&self, scope: &Scope) -> Need {
        let Ok(sources) = self.read_sources(scope) else { return Need::default() };
        match &self.recipe {
            Recipe::Combination(combination) => combination.need(&sources),
            Recipe::Range(query) => {
                Need::of_result(0, most_selected(query, sources[0]), mean_member_bytes(sources[0]))
            }
        }
    }

    pub fn store(self, scope: &mut Scope, prepared: Option<Prepared>) -> Result<Reply> {
        let sources = self.read_sources(scope)?;
        let unchanged = |prepared: &Prepared| {
            prepared.sources.iter().zip(&sources).all(|(then, now)| then.is_clone_of(now))
        };
        let result = match prepared.filter(unchanged) {
            Some(prepared) => prepared.result,
            None => {
                let members = self.recipe.work(&sources);
                scope.charge(members)?;
                work::sized(members, || self.recipe.build(&sources, scope.keyspace.ziplist))
            }
        };
        let count = result.len() as i64;
        let r#type = match &self.recipe {
            Recipe::Range(_) => Type::Zset,
            Recipe::Combination(combination) => combination.r#type,
        };
        let mut value = Value::new(r#type, result);
        value.set_deadline(self.ttl.map(|ttl| args::later(scope.now, ttl)));
        scope.put(self.destination, Some(value));
        Ok((self.respond)(Some(count)))
    }

    fn read_sources<'s>(&self, scope: &'s Scope) -> Result<Vec<&'s SortedSet>> {
        match &self.recipe {
            Recipe::Range(_) => self.sources.iter().map(|key| scope.set(key, Type::Zset)).collect(),
            Recipe::Combination(combination) => combination.read_inputs(scope, self.sources),
        }
    }
}

fn most_selected(query: &Query, set: &SortedSet) -> usize {
    match query.select(set) {
        Selection::Run(ranks) => ranks.len(),
        Selection::Scattered(sieve) => sieve.work(),
    }
}

impl Recipe {
    fn work(&self, sources: &[&SortedSet]) -> usize {
        match self {
            Self::Range(query) => work_on(sources[0], most_selected(query, sources[0])),
            Self::Combination(combination) => combination.work(sources),
        }
    }

    fn build(&self, sources: &[&SortedSet], limits: ZiplistLimits) -> SortedSet {
        match self {
            Self::Combination(combination) => {
                SortedSet::from_sorted(fetching_ahead(&combination.entries(sources)), limits)
            }
            Self::Range(query) => match query.select(sources[0]) {
                Selection::Run(ranks) => SortedSet::from_sorted(sources[0].range(ranks), limits),
                Selection::Scattered(sieve) => {
                    let mut taken = Packed::default();
                    sieve.for_each(|entry| taken.push(entry));
                    match query.rev {
                        true => SortedSet::from_sorted(taken.iter().rev(), limits),
                        false => SortedSet::from_sorted(taken.iter(), limits),
                    }
                }
            },
        }
    }
}
