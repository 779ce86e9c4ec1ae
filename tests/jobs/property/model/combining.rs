//! Unions, intersections and differences, and the commands that store a result.

use prost_types::Duration;
use zset_proto::v1::{z_range_request::By, *};

use super::{Model, Outcome, Value, at_most, count};

/// Given for each input whether it holds a member, tells whether the result does.
type Keeps = fn(&[bool]) -> bool;

const UNION: Keeps = |_| true;
const INTER: Keeps = |held| !held.contains(&false);
const DIFF: Keeps = |held| held[0] && !held[1..].contains(&true);

macro_rules! weighted {
    ($($keeps:ident: $read:ident($request:ident) -> $response:ident,
        $store:ident($store_request:ident) -> $store_response:ident;)*) => {$(
        pub(super) fn $read(&self, it: &$request) -> Outcome<$response> {
            let mut entries =
                self.combine($keeps, &it.keys, &it.weights, it.aggregate()).entries(it.rev);
            entries.truncate(at_most(it.limit));
            Ok($response { entries, more: false })
        }

        pub(super) fn $store(&mut self, it: &$store_request) -> Outcome<$store_response> {
            let $store_request { destination, keys, weights, aggregate, rev, limit, key_ttl } =
                it.clone();
            let entries = self.$read(&$request { keys, weights, aggregate, rev, limit })?.entries;
            Ok($store_response { count: self.store(&destination, KeyType::Zset, entries, key_ttl) })
        }
    )*};
}

macro_rules! plain {
    ($($keeps:ident: $store:ident($request:ident) -> $response:ident;)*) => {$(
        pub(super) fn $store(&mut self, it: &$request) -> Outcome<$response> {
            it.keys.iter().try_for_each(|key| self.set(key).map(drop))?;
            let entries = self.combine($keeps, &it.keys, &[], Aggregate::Max).entries(false);
            Ok($response { count: self.store(&it.destination, KeyType::Set, entries, it.key_ttl) })
        }
    )*};
}

impl Model {
    fn combine(&self, keeps: Keeps, keys: &[String], weights: &[f64], how: Aggregate) -> Value {
        let number = |score: f64| if score.is_nan() { 0.0 } else { score };
        let mut result = Value::new(KeyType::Zset);
        let inputs = keys.iter().filter_map(|key| self.keys.get(key));
        for name in inputs.flat_map(|input| input.members.keys()) {
            let held: Vec<_> = keys.iter().map(|key| self.member(key, name).is_some()).collect();
            let weighted = keys.iter().enumerate().filter_map(|(at, key)| {
                let (score, weight) =
                    (self.member(key, name)?.score, weights.get(at).unwrap_or(&1.0));
                Some(if how == Aggregate::Count { *weight } else { number(score * weight) })
            });
            let score = weighted.reduce(|so_far, next| match how {
                Aggregate::Min => so_far.min(next),
                Aggregate::Max => so_far.max(next),
                _ => number(so_far + next),
            });
            if keeps(&held) {
                result.write(name, score.unwrap());
            }
        }
        result
    }

    fn store(
        &mut self,
        key: &str,
        r#type: KeyType,
        entries: Vec<Entry>,
        ttl: Option<Duration>,
    ) -> Option<i64> {
        let mut value = Value::new(r#type);
        entries.iter().for_each(|entry| _ = value.write(entry.member(), entry.score()));
        self.keys.insert(key.into(), value);
        self.give_ttl(key, ttl, false);
        count(entries.len())
    }

    weighted! {
        UNION: zunion(ZUnionRequest) -> ZUnionResponse,
            zunionstore(ZUnionStoreRequest) -> ZUnionStoreResponse;
        INTER: zinter(ZInterRequest) -> ZInterResponse,
            zinterstore(ZInterStoreRequest) -> ZInterStoreResponse;
    }

    plain! {
        UNION: sunionstore(SUnionStoreRequest) -> SUnionStoreResponse;
        INTER: sinterstore(SInterStoreRequest) -> SInterStoreResponse;
        DIFF: sdiffstore(SDiffStoreRequest) -> SDiffStoreResponse;
    }

    pub(super) fn zdiff(&self, it: &ZDiffRequest) -> Outcome<ZDiffResponse> {
        let entries = self.combine(DIFF, &it.keys, &[], Aggregate::Sum).entries(false);
        Ok(ZDiffResponse { entries, more: false })
    }

    pub(super) fn zdiffstore(&mut self, it: &ZDiffStoreRequest) -> Outcome<ZDiffStoreResponse> {
        let entries = self.zdiff(&ZDiffRequest { keys: it.keys.clone() })?.entries;
        let count = self.store(&it.destination, KeyType::Zset, entries, it.key_ttl);
        Ok(ZDiffStoreResponse { count })
    }

    pub(super) fn zrangestore(&mut self, it: &ZRangeStoreRequest) -> Outcome<ZRangeStoreResponse> {
        let ZRangeStoreRequest { destination, source: key, by, rev, offset, limit, key_ttl } =
            it.clone();
        let by = by.map(|by| match by {
            z_range_store_request::By::ByRank(range) => By::ByRank(range),
            z_range_store_request::By::ByScore(range) => By::ByScore(range),
            z_range_store_request::By::ByLex(range) => By::ByLex(range),
        });
        let range = ZRangeRequest { key, by, rev, offset, limit, ..Default::default() };
        let entries = self.zrange(&range)?.entries;
        Ok(ZRangeStoreResponse { count: self.store(&destination, KeyType::Zset, entries, key_ttl) })
    }
}
