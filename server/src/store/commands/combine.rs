//! Union, intersection and difference, of both types: listed, stored or counted.

use foldhash::HashSet;
use zset_engine::{
    Entry, SortedSet,
    combine::{self, Aggregate, Input},
};
use zset_proto::{Reason, v1};

use super::{
    Derivation, Read, args,
    derive::{Derive, Recipe},
};
use crate::{
    error::{Error, Result},
    limits::{MAX_REPEATED_KEYS, MAX_WORK_A_TRANSACTION},
    store::{
        forecast::Need,
        keyspace::{Scope, Type},
        output::{Format, Output, Packed, list},
    },
    work,
};

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Union,
    Inter,
    Diff,
}

pub(super) struct Combination {
    operation: Operation,
    /// Of the result. A sorted set takes inputs of either type, and a set only sets.
    pub r#type: Type,
    /// Empty, or one for each input.
    weights: Vec<f64>,
    aggregate: Aggregate,
    /// Whether `limit` keeps the highest entries, and a list starts with them.
    rev: bool,
    limit: usize,
}

impl Combination {
    /// Without weights, every score of a set stays 1 under `Max`.
    fn plain(operation: Operation, r#type: Type) -> Self {
        Self {
            operation,
            r#type,
            weights: Vec::new(),
            aggregate: Aggregate::Max,
            rev: false,
            limit: usize::MAX,
        }
    }

    fn weighted(
        operation: Operation,
        keys: usize,
        weights: &[f64],
        aggregate: i32,
    ) -> Result<Self> {
        if keys > 0 && !weights.is_empty() && weights.len() != keys {
            let message = format_args!("`weights` has {} items for {keys} keys", weights.len());
            return Err(Error::new(Reason::ConflictingFields, message));
        }
        for (index, weight) in weights.iter().enumerate() {
            args::score(format_args!("weights[{index}]"), Some(*weight))?;
        }
        let aggregate = match args::known("aggregate", aggregate)? {
            v1::Aggregate::Unspecified | v1::Aggregate::Sum => Aggregate::Sum,
            v1::Aggregate::Min => Aggregate::Min,
            v1::Aggregate::Max => Aggregate::Max,
            v1::Aggregate::Count => Aggregate::Count,
        };
        Ok(Self { weights: weights.to_vec(), aggregate, ..Self::plain(operation, Type::Zset) })
    }

    fn top(self, rev: bool, limit: Option<i64>) -> Result<Self> {
        Ok(Self { rev, limit: args::limit(limit)?, ..self })
    }

    pub fn read_inputs<'s>(&self, scope: &'s Scope, keys: &[String]) -> Result<Vec<&'s SortedSet>> {
        let read = |key: &String| match self.r#type {
            Type::Zset => Ok(scope.any_set(key)),
            Type::Set => scope.set(key, Type::Set),
        };
        let sets = keys.iter().map(read).collect::<Result<Vec<_>>>()?;
        // Without repeats, the size of the data bounds the work.
        if keys.len() > MAX_REPEATED_KEYS
            && self.work(&sets) > MAX_WORK_A_TRANSACTION
            && let repeats = keys.len() - keys.iter().collect::<HashSet<_>>().len()
            && repeats > MAX_REPEATED_KEYS
        {
            return Err(Error::over_limit(
                "keys",
                repeats,
                MAX_REPEATED_KEYS,
                "repeats of large sets",
            ));
        }
        Ok(sets)
    }

    pub fn work(&self, sets: &[&SortedSet]) -> usize {
        let whole = |set: &&SortedSet| work_on(set, set.len());
        match self.operation {
            Operation::Union => sets.iter().map(whole).sum(),
            Operation::Inter => {
                sets.iter().min_by_key(|set| set.len()).map_or(0, whole) * sets.len()
            }
            Operation::Diff => {
                sets.iter().map(|set| work_on(sets[0], set.len().min(sets[0].len()))).sum()
            }
        }
    }

    /// The memory for making the result.
    pub fn need(&self, sets: &[&SortedSet]) -> Need {
        let sizes = || sets.iter().map(|set| set.len());
        let handled = match self.operation {
            Operation::Union => sizes().sum(),
            Operation::Inter => sizes().min().unwrap_or(0),
            Operation::Diff => sizes().next().unwrap_or(0),
        };
        let bytes: usize = sets.iter().map(|set| set.member_bytes()).sum();
        Need::of_result(handled, handled.min(self.limit), bytes / sizes().sum::<usize>().max(1))
    }

    /// The memory for counting the result, of which only a union keeps anything.
    fn need_to_count(&self, sets: &[&SortedSet], limit: usize) -> Need {
        let members: usize = sets.iter().map(|set| set.len()).sum();
        Need::of_result(
            if self.operation == Operation::Union { members.min(limit) } else { 0 },
            0,
            0,
        )
    }

    /// The result, lowest first.
    pub fn entries<'a>(&self, sets: &[&'a SortedSet]) -> Vec<Entry<'a>> {
        let inputs = self.inputs(sets);
        let mut entries = match self.operation {
            Operation::Union => combine::union(&inputs, self.aggregate, usize::MAX),
            Operation::Inter => combine::intersection(&inputs, self.aggregate).collect(),
            Operation::Diff => combine::difference(sets[0], sets[1..].iter().copied()).collect(),
        };
        if let Some(surplus @ 1..) = entries.len().checked_sub(self.limit) {
            if self.rev {
                entries.select_nth_unstable(surplus - 1);
                entries.drain(..surplus);
            } else {
                entries.select_nth_unstable(self.limit);
                entries.truncate(self.limit);
            }
        }
        combine::sort(&mut entries);
        entries
    }

    fn count(&self, sets: &[&SortedSet], limit: usize) -> usize {
        let (inputs, others) = (self.inputs(sets), sets[1..].iter().copied());
        match self.operation {
            Operation::Union => combine::union(&inputs, self.aggregate, limit).len(),
            Operation::Inter => combine::intersection(&inputs, self.aggregate).take(limit).count(),
            Operation::Diff => combine::difference(sets[0], others).take(limit).count(),
        }
    }

    fn inputs<'a>(&self, sets: &[&'a SortedSet]) -> Vec<Input<'a>> {
        let weights = self.weights.iter().copied().chain(std::iter::repeat(1.0));
        sets.iter().zip(weights).map(|(set, weight)| Input { set, weight }).collect()
    }

    /// Answers under the lock if that is quick, and otherwise later, from clones of the inputs.
    fn answer(
        self,
        scope: &Scope,
        keys: &[String],
        need: impl FnOnce(&Self, &[&SortedSet]) -> Need,
        answer: impl FnOnce(&Self, &[&SortedSet]) -> Output + Send + 'static,
    ) -> Result<Output> {
        let sets = self.read_inputs(scope, keys)?;
        let members = self.work(&sets);
        scope.charge(members)?;
        if members <= work::LONG_MEMBERS {
            return Ok(answer(&self, &sets));
        }
        let bytes = need(&self, &sets).total();
        let sets: Vec<_> = sets.into_iter().cloned().collect();
        Output::computed(members, bytes, move || {
            Ok(answer(&self, &sets.iter().collect::<Vec<_>>()))
        })
    }
}

pub(super) fn mean_member_bytes(set: &SortedSet) -> usize {
    set.member_bytes() / set.len().max(1)
}

/// The work on so many of a set's members, in which a long member counts as several.
pub(super) fn work_on(set: &SortedSet, members: usize) -> usize {
    const BYTES_A_MEMBER: usize = 128;
    members * (1 + mean_member_bytes(set) / BYTES_A_MEMBER)
}

macro_rules! combination {
    ($request:expr, $operation:ident, weighted) => {
        Combination::weighted(
            Operation::$operation,
            $request.keys.len(),
            &$request.weights,
            $request.aggregate,
        )?
        .top($request.rev, $request.limit)?
    };
    ($request:expr, $operation:ident, $type:ident) => {
        Combination::plain(Operation::$operation, Type::$type)
    };
}

macro_rules! listed {
    ($($request:ident: $operation:ident, $how:ident -> $format:ident;)*) => {$(
        impl Read for v1::$request {
            fn check(&self) -> Result<()> {
                combination!(self, $operation, $how);
                args::non_empty("keys", &self.keys)
            }

            fn need<'s>(&self, scope: &dyn Fn() -> Scope<'s>) -> Need {
                let need = || -> Result<Need> {
                    let combination = combination!(self, $operation, $how);
                    Ok(combination.need(&combination.read_inputs(&scope(), &self.keys)?))
                };
                need().unwrap_or_default()
            }

            fn run(&self, scope: &Scope) -> Result<Output> {
                combination!(self, $operation, $how).answer(scope, &self.keys, Combination::need, |combination, sets| {
                    let mut entries = combination.entries(sets);
                    if combination.rev {
                        entries.reverse();
                    }
                    let result = Packed::from_iter(combine::fetching_ahead(&entries));
                    let members = result.unread();
                    list(result, members, Format::$format::<Self>())
                })
            }
        }
    )*};
}

macro_rules! stored {
    ($($request:ident: $operation:ident, $how:ident -> $response:ident;)*) => {$(
        impl Derive for v1::$request {
            fn plan(&self) -> Result<Derivation<'_>> {
                Ok(Derivation {
                    destination: &self.destination,
                    sources: &self.keys,
                    recipe: Recipe::Combination(combination!(self, $operation, $how)),
                    ttl: args::lifetime("key_ttl", self.key_ttl)?,
                    respond: |count| v1::$response { count }.into(),
                })
            }
        }
    )*};
}

macro_rules! counted {
    ($($request:ident: $operation:ident, $how:ident -> $response:ident;)*) => {$(
        impl Read for v1::$request {
            fn check(&self) -> Result<()> {
                args::limit(self.limit)?;
                args::non_empty("keys", &self.keys)
            }

            fn need<'s>(&self, scope: &dyn Fn() -> Scope<'s>) -> Need {
                let (combination, scope) = (combination!(self, $operation, $how), scope());
                let inputs = combination.read_inputs(&scope, &self.keys).unwrap_or_default();
                combination.need_to_count(&inputs, args::limit(self.limit).unwrap_or(0))
            }

            fn run(&self, scope: &Scope) -> Result<Output> {
                let (combination, limit) = (combination!(self, $operation, $how), args::limit(self.limit)?);
                let need = |it: &Combination, sets: &[&SortedSet]| it.need_to_count(sets, limit);
                combination.answer(scope, &self.keys, need, move |combination, sets| {
                    v1::$response { count: Some(combination.count(sets, limit) as i64) }.into()
                })
            }
        }
    )*};
}

listed! {
    ZUnionRequest: Union, weighted -> entries;
    ZInterRequest: Inter, weighted -> entries;
    ZDiffRequest: Diff, Zset -> entries;
    SUnionRequest: Union, Set -> names;
    SInterRequest: Inter, Set -> names;
    SDiffRequest: Diff, Set -> names;
}

stored! {
    ZUnionStoreRequest: Union, weighted -> ZUnionStoreResponse;
    ZInterStoreRequest: Inter, weighted -> ZInterStoreResponse;
    ZDiffStoreRequest: Diff, Zset -> ZDiffStoreResponse;
    SUnionStoreRequest: Union, Set -> SUnionStoreResponse;
    SInterStoreRequest: Inter, Set -> SInterStoreResponse;
    SDiffStoreRequest: Diff, Set -> SDiffStoreResponse;
}

counted! {
    ZInterCardRequest: Inter, Zset -> ZInterCardResponse;
    SUnionCardRequest: Union, Set -> SUnionCardResponse;
    SInterCardRequest: Inter, Set -> SInterCardResponse;
    SDiffCardRequest: Diff, Set -> SDiffCardResponse;
}
