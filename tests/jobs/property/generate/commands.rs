//! One arm for each command. Fields are spelt out, so that a new one cannot be forgotten.

use zset_proto::v1::*;
use zset_test_support::stock::duration;

use super::Generator;

/// The oneof `by` that is generated in `$module`.
macro_rules! by {
    ($it:ident, $module:ident) => {
        match $it.rng.u8(..4) {
            0 => None,
            1 => Some($module::By::ByRank($it.ranks(false))),
            2 => Some($module::By::ByScore($it.scores(false))),
            _ => Some($module::By::ByLex($it.names(false))),
        }
    };
}

macro_rules! cap {
    ($it:ident, $module:ident) => {
        $it.maybe(6, |it| {
            let kept = it.rng.i64(1..=it.members.len() as i64);
            if it.rng.bool() {
                $module::Cap::KeepHighest(kept)
            } else {
                $module::Cap::KeepLowest(kept)
            }
        })
    };
}

macro_rules! when {
    ($it:ident, $module:ident::$relative:ident) => {
        Some(match $it.rng.u8(..8) {
            0 => $module::When::$relative(duration($it.rng.i64(-2..=0))),
            1..4 => $module::When::At($it.moment()),
            _ => $module::When::$relative($it.time()),
        })
    };
}

impl Generator {
    pub fn command(&mut self) -> Command {
        match self.rng.u8(..40) {
            0..4 => self.transaction().into(),
            // Not in a transaction: one that fails would not show the picks.
            4 => SPopRequest { key: self.set(), count: self.limit() }.into(),
            _ => self.single(),
        }
    }

    fn transaction(&mut self) -> TransactionRequest {
        let guard = self.maybe(3, |it| {
            let (key, condition) = match it.rng.u8(..5) {
                0 => (it.any_key(), guard::Condition::Exists(it.rng.bool())),
                1 => (it.any_key(), guard::Condition::MemberAbsent(it.member())),
                2 => (it.any_key(), guard::Condition::MemberPresent(it.member())),
                _ => (it.queue(), guard::Condition::Claim(it.some_claims().remove(0))),
            };
            Guard { key, condition: Some(condition) }
        });
        let mut commands = self.several(8, Self::single);
        if self.rng.bool() {
            let (source, destination) = ("never written".into(), self.any_key());
            commands.push(RenameRequest { source, destination, nx: false }.into());
        }
        TransactionRequest { guards: guard.into_iter().collect(), commands }
    }

    fn single(&mut self) -> Command {
        match self.rng.u8(..32) {
            0..8 => self.adding(),
            8..10 => self.removing(),
            10..12 => self.combining(),
            12..15 => self.expiring(),
            15..21 => self.queueing(),
            21..25 => self.limiting(),
            _ => self.reading(),
        }
    }

    fn adding(&mut self) -> Command {
        let (key_ttl, key_ttl_nx, member_ttl) = self.lifetimes();
        match self.rng.u8(..5) {
            0 => {
                let (key, members) = (self.set(), self.some_members());
                SAddRequest { key, members, key_ttl, key_ttl_nx, member_ttl }.into()
            }
            1 => ZIncrByRequest {
                key: self.zset(),
                member: Some(self.member()),
                increment: Some(self.score()),
                cap: cap!(self, z_incr_by_request),
                key_ttl,
                key_ttl_nx,
                member_ttl,
                with_rank: self.rng.bool(),
                rev: self.rng.bool(),
                tie_aware: self.rng.bool(),
            }
            .into(),
            _ => {
                let ([nx, xx, gt, lt], incr) = (self.conditions(), self.one_in(6));
                let entries = self.several(if incr { 1 } else { self.members.len() }, Self::entry);
                let (key, ch, cap) = (self.zset(), self.rng.bool(), cap!(self, z_add_request));
                let key_and_entries = zset_test_support::stock::zadd(&key, entries);
                let plain = ZAddRequest { nx, xx, gt, lt, ch, incr, ..key_and_entries };
                ZAddRequest { cap, key_ttl, key_ttl_nx, member_ttl, ..plain }.into()
            }
        }
    }

    fn removing(&mut self) -> Command {
        let (key, members, count) = (self.zset(), self.some_members(), self.limit());
        let (source, destination) = self.key_pair();
        match self.rng.u8(..16) {
            0 => ZRemRequest { key, members }.into(),
            1 => SRemRequest { key: self.set(), members }.into(),
            2 => ZPopMinRequest { key, count }.into(),
            3 => ZPopMaxRequest { key, count }.into(),
            4 => ZRemRangeByRankRequest { key, range: Some(self.ranks(true)) }.into(),
            5 => ZRemRangeByScoreRequest { key, range: Some(self.scores(true)) }.into(),
            6 => ZRemRangeByLexRequest { key, range: Some(self.names(true)) }.into(),
            7 => DelRequest { keys: vec![source] }.into(),
            8 => RenameRequest { source, destination, nx: self.one_in(3) }.into(),
            9 | 10 if source != destination => {
                CopyRequest { source, destination, replace: !self.one_in(3) }.into()
            }
            11 | 12 => {
                let member = Some(self.member());
                SMoveRequest { source: self.set(), destination: self.set(), member }.into()
            }
            _ => {
                let by = Some(match self.rng.choice([Some(Side::Min), Some(Side::Max), None]) {
                    Some(Some(side)) => z_move_request::By::Side(side.into()),
                    _ => z_move_request::By::ByScore(self.scores(true)),
                });
                let count = self.positive_count();
                ZMoveRequest { source: key, destination: self.zset(), by, count }.into()
            }
        }
    }

    fn combining(&mut self) -> Command {
        let (keys, sets) = (self.several(3, Self::any_key), self.several(2, Self::set));
        let weights = self.maybe(2, |it| keys.iter().map(|_| it.score()).collect());
        let (weights, aggregate) = (weights.unwrap_or_default(), self.rng.i32(0..=4));
        let (rev, limit, key_ttl) = (self.rng.bool(), self.limit(), self.maybe(3, Self::time));
        let destination = self.zset();
        match self.rng.u8(..11) {
            0 | 1 => ZUnionRequest { keys, weights, aggregate, rev, limit }.into(),
            2 | 3 => ZInterRequest { keys, weights, aggregate, rev, limit }.into(),
            4 => ZUnionStoreRequest { destination, keys, weights, aggregate, rev, limit, key_ttl }
                .into(),
            5 => ZInterStoreRequest { destination, keys, weights, aggregate, rev, limit, key_ttl }
                .into(),
            6 => ZDiffStoreRequest { destination, keys, key_ttl }.into(),
            7 => SUnionStoreRequest { destination: self.set(), keys: sets, key_ttl }.into(),
            8 => SInterStoreRequest { destination: self.set(), keys: sets, key_ttl }.into(),
            9 => SDiffStoreRequest { destination: self.set(), keys: sets, key_ttl }.into(),
            _ => {
                let (source, by, offset) =
                    (self.zset(), by!(self, z_range_store_request), self.offset());
                ZRangeStoreRequest { destination, source, by, rev, offset, limit, key_ttl }.into()
            }
        }
    }

    fn expiring(&mut self) -> Command {
        let (key, members, [nx, xx, gt, lt]) =
            (self.any_key(), self.some_members(), self.conditions());
        match self.rng.u8(..10) {
            0 => {
                let when = when!(self, expire_request::Ttl);
                ExpireRequest { key, when, nx, xx, gt, lt }.into()
            }
            1 => PersistRequest { key }.into(),
            2 => TtlRequest { key: self.key_pair().0 }.into(),
            3 | 4 => PersistMembersRequest { key, members }.into(),
            5 => MemberTtlRequest { key, members }.into(),
            _ => {
                let when = when!(self, expire_members_request::Ttl);
                ExpireMembersRequest { key, members, when, nx, xx, gt, lt }.into()
            }
        }
    }

    fn queueing(&mut self) -> Command {
        let (key, lease, claims) = (self.queue(), Some(self.time()), self.some_claims());
        match self.rng.u8(..10) {
            0 | 1 => {
                let (members, [nx, xx, gt, lt]) = (self.some_members(), self.conditions());
                let when = when!(self, z_schedule_request::Delay).filter(|_| !self.one_in(3));
                ZScheduleRequest { key, members, when, nx, xx, gt, lt }.into()
            }
            2..6 => {
                let wait = self.maybe(4, |_| duration(0));
                ZClaimRequest { key, count: self.positive_count(), lease, wait }.into()
            }
            6 => ZAckRequest { key, claims }.into(),
            7 => ZExtendRequest { key, claims, lease }.into(),
            _ => ZReleaseRequest { key, claims, delay: self.maybe(2, Self::time) }.into(),
        }
    }

    fn limiting(&mut self) -> Command {
        RateLimitRequest {
            key: self.limiter(),
            limit: Some(self.maybe(5, |it| it.rng.i64(0..12)).unwrap_or(6)),
            window: Some(self.maybe(20, Self::time).unwrap_or(duration(self.window))),
            cost: self.maybe(2, |it| it.rng.i64(0..5)),
        }
        .into()
    }

    fn reading(&mut self) -> Command {
        let (key, member, offset, limit) =
            (self.zset(), Some(self.member()), self.offset(), self.limit());
        let [rev, with_ranks, tie_aware] = [(); 3].map(|()| self.rng.bool());
        let after = self.maybe(2, Self::entry);
        macro_rules! narrower {
            ($request:ident, $range:ident) => {{
                let range = Some(self.$range(false)).filter(|_| !self.one_in(4));
                $request { key, range, offset, limit, after, with_ranks, tie_aware }.into()
            }};
        }
        match self.rng.u8(..19) {
            0 => ZCardRequest { key }.into(),
            1 => ZCountRequest { key, range: Some(self.scores(false)) }.into(),
            2 => ZRankRequest { key, member, tie_aware }.into(),
            3 => ZRevRankRequest { key, member, tie_aware }.into(),
            4 => ZmRankRequest { key, members: self.some_members(), rev, tie_aware }.into(),
            5 | 6 => {
                let after = self.limit();
                ZAroundRequest { key, member, before: limit, after, rev, tie_aware }.into()
            }
            7 | 8 => ZSumRequest { key, by: by!(self, z_sum_request), rev, offset, limit }.into(),
            9 => narrower!(ZRevRangeRequest, ranks),
            10 => narrower!(ZRangeByScoreRequest, scores),
            11 => narrower!(ZRevRangeByScoreRequest, scores),
            12 => narrower!(ZRangeByLexRequest, names),
            13 => narrower!(ZRevRangeByLexRequest, names),
            14 => SMembersRequest { key: self.set() }.into(),
            _ => {
                let by = by!(self, z_range_request);
                ZRangeRequest { key, by, rev, offset, limit, after, with_ranks, tie_aware }.into()
            }
        }
    }
}
