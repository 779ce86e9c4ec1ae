//! Ranks and ranges, by looking at every entry.

use zset_proto::{
    Reason,
    v1::{z_range_request::By, *},
};

use super::{Model, Outcome, at_most, count, place};

/// What a narrower range command means as a ZRange.
macro_rules! range_alias {
    ($($method:ident($request:ident) -> $response:ident: $by:ident, $rev:literal;)*) => {$(
        pub(super) fn $method(&mut self, it: &$request) -> Outcome<$response> {
            let $request { key, range, offset, limit, after, with_ranks, tie_aware } = it.clone();
            let (by, rev) = (range.map(By::$by), $rev);
            let range = ZRangeRequest { key, by, rev, offset, limit, after, with_ranks, tie_aware };
            Ok($response { entries: self.zrange(&range)?.entries, more: false })
        }
    )*};
}

impl Model {
    /// The whole set in the direction of reading, with ranks.
    fn ranked(&mut self, key: &str, rev: bool, tie_aware: bool) -> Outcome<Vec<Entry>> {
        let mut all = self.zset(key)?.entries(rev);
        for at in 0..all.len() {
            let tied = tie_aware && at > 0 && all[at - 1].score == all[at].score;
            all[at].rank = if tied { all[at - 1].rank } else { count(at) };
        }
        Ok(all)
    }

    /// Rank and score are unset for an absent member.
    pub(super) fn find(&mut self, key: &str, name: &str, rev: bool, ties: bool) -> Outcome<Entry> {
        let found = self.ranked(key, rev, ties)?.into_iter().find(|it| it.member() == name);
        Ok(found.unwrap_or(Entry { member: Some(name.into()), ..Entry::default() }))
    }

    pub(super) fn within(&mut self, key: &str, by: Option<By>) -> Outcome<Vec<Entry>> {
        Ok(self.zrange(&ZRangeRequest { key: key.into(), by, ..Default::default() })?.entries)
    }

    pub(super) fn zrange(&mut self, it: &ZRangeRequest) -> Outcome<ZRangeResponse> {
        let all = self.ranked(&it.key, it.rev, it.tie_aware)?;
        let len = all.len() as i64;
        let follows = |entry: &Entry, after: &Entry| match it.rev {
            true => place(entry) < place(after),
            false => place(entry) > place(after),
        };
        let entries = (all.into_iter().zip(0..))
            .filter(|(entry, at)| it.by.as_ref().is_none_or(|by| selects(by, entry, *at, len)))
            .filter(|(entry, _)| it.after.as_ref().is_none_or(|after| follows(entry, after)))
            .skip(it.offset as usize)
            .take(at_most(it.limit))
            .map(|(entry, _)| Entry {
                rank: entry.rank.filter(|_| it.with_ranks || it.tie_aware),
                ..entry
            });
        Ok(ZRangeResponse { entries: entries.collect(), more: false })
    }

    range_alias! {
        zrevrange(ZRevRangeRequest) -> ZRevRangeResponse: ByRank, true;
        zrangebyscore(ZRangeByScoreRequest) -> ZRangeByScoreResponse: ByScore, false;
        zrevrangebyscore(ZRevRangeByScoreRequest) -> ZRevRangeByScoreResponse: ByScore, true;
        zrangebylex(ZRangeByLexRequest) -> ZRangeByLexResponse: ByLex, false;
        zrevrangebylex(ZRevRangeByLexRequest) -> ZRevRangeByLexResponse: ByLex, true;
    }

    pub(super) fn zsum(&mut self, it: &ZSumRequest) -> Outcome<ZSumResponse> {
        let ZSumRequest { key, by, rev, offset, limit } = it.clone();
        let by = by.map(|by| match by {
            z_sum_request::By::ByRank(range) => By::ByRank(range),
            z_sum_request::By::ByScore(range) => By::ByScore(range),
            z_sum_request::By::ByLex(range) => By::ByLex(range),
        });
        let range = ZRangeRequest { key, by, rev, offset, limit, ..Default::default() };
        let entries = self.zrange(&range)?.entries;
        match entries.iter().map(Entry::score).sum::<f64>() {
            sum if sum.is_nan() => Err(Reason::NanResult),
            sum => Ok(ZSumResponse { sum: Some(sum), count: count(entries.len()) }),
        }
    }

    pub(super) fn zaround(&mut self, it: &ZAroundRequest) -> Outcome<ZAroundResponse> {
        let all = self.ranked(&it.key, it.rev, it.tie_aware)?;
        let middle = all.iter().position(|entry| entry.member == it.member).and_then(count);
        let near = -it.before.unwrap_or(5)..=it.after.unwrap_or(5);
        let entries = (all.into_iter().zip(0..))
            .filter(|(_, at)| middle.is_some_and(|middle| near.contains(&(at - middle))));
        Ok(ZAroundResponse { entries: entries.map(|(entry, _)| entry).collect(), more: false })
    }

    pub(super) fn zmrank(&mut self, it: &ZmRankRequest) -> Outcome<ZmRankResponse> {
        let entries = it.members.iter().map(|name| self.find(&it.key, name, it.rev, it.tie_aware));
        Ok(ZmRankResponse { entries: entries.collect::<Outcome<_>>()? })
    }

    pub(super) fn zrank(&mut self, it: &ZRankRequest) -> Outcome<ZRankResponse> {
        let Entry { rank, score, .. } = self.find(&it.key, it.member(), false, it.tie_aware)?;
        Ok(ZRankResponse { rank, score })
    }

    pub(super) fn zrevrank(&mut self, it: &ZRevRankRequest) -> Outcome<ZRevRankResponse> {
        let Entry { rank, score, .. } = self.find(&it.key, it.member(), true, it.tie_aware)?;
        Ok(ZRevRankResponse { rank, score })
    }

    pub(super) fn zcard(&mut self, it: &ZCardRequest) -> Outcome<ZCardResponse> {
        Ok(ZCardResponse { count: count(self.zset(&it.key)?.members.len()) })
    }

    pub(super) fn zcount(&mut self, it: &ZCountRequest) -> Outcome<ZCountResponse> {
        Ok(ZCountResponse { count: count(self.within(&it.key, it.range.map(By::ByScore))?.len()) })
    }

    pub(super) fn smembers(&mut self, it: &SMembersRequest) -> Outcome<SMembersResponse> {
        let members = self.set(&it.key)?.members.keys().cloned().collect();
        Ok(SMembersResponse { members, more: false })
    }

    pub(super) fn r#type(&self, it: &TypeRequest) -> Outcome<TypeResponse> {
        Ok(TypeResponse { r#type: self.keys.get(&it.key).map(|value| value.r#type.into()) })
    }

    pub(super) fn dbsize(&self, _: &DbSizeRequest) -> Outcome<DbSizeResponse> {
        Ok(DbSizeResponse { count: count(self.keys.len()) })
    }
}

fn selects(by: &By, entry: &Entry, at: i64, len: i64) -> bool {
    fn ordered<T: PartialOrd>(low: Option<T>, high: Option<T>, exclusive: bool) -> bool {
        low.zip(high).is_none_or(|(low, high)| low < high || low == high && !exclusive)
    }
    let name = entry.member.as_ref();
    match by {
        By::ByRank(RankRange { start, stop }) => {
            let position = |given: i64| if given < 0 { len + given } else { given };
            (position(start.unwrap_or(0))..=position(stop.unwrap_or(-1))).contains(&at)
        }
        By::ByScore(range) => {
            ordered(range.min, entry.score, range.min_exclusive)
                && ordered(entry.score, range.max, range.max_exclusive)
        }
        By::ByLex(range) => {
            ordered(range.min.as_ref(), name, range.min_exclusive)
                && ordered(name, range.max.as_ref(), range.max_exclusive)
                && entry.member().starts_with(range.prefix())
        }
    }
}
