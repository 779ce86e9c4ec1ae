//! Reads of single members, and sizes.

use zset_engine::Score;
use zset_proto::v1::*;

use super::{Read, args, pop::wire_bytes, warm::warmed};
use crate::{
    error::Result,
    store::{
        keyspace::{Scope, Type},
        output::{Output, Ranking},
    },
};

impl Read for ZCardRequest {
    fn run(&self, scope: &Scope) -> Result<Output> {
        Ok(ZCardResponse { count: Some(scope.set(&self.key, Type::Zset)?.len() as i64) }.into())
    }
}

impl Read for SCardRequest {
    fn run(&self, scope: &Scope) -> Result<Output> {
        Ok(SCardResponse { count: Some(scope.set(&self.key, Type::Set)?.len() as i64) }.into())
    }
}

impl Read for ZScoreRequest {
    fn check(&self) -> Result<()> {
        args::check_member(&self.member)
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let score = scope.set(&self.key, Type::Zset)?.score(self.member().as_bytes());
        Ok(ZScoreResponse { score: score.map(Score::get) }.into())
    }
}

impl Read for SIsMemberRequest {
    fn check(&self) -> Result<()> {
        args::check_member(&self.member)
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let score = scope.set(&self.key, Type::Set)?.score(self.member().as_bytes());
        Ok(SIsMemberResponse { is_member: Some(score.is_some()) }.into())
    }
}

impl Read for ZmScoreRequest {
    fn check(&self) -> Result<()> {
        check_echoed(&self.members, 0)
    }

    fn size(&self) -> usize {
        self.members.len()
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let set = scope.set(&self.key, Type::Zset)?;
        let entry = |member: &String| Entry {
            score: set.score(member.as_bytes()).map(Score::get),
            member: Some(member.clone()),
            rank: None,
        };
        Ok(ZmScoreResponse { entries: warmed(set, &self.members).map(entry).collect() }.into())
    }
}

impl Read for SmIsMemberRequest {
    fn check(&self) -> Result<()> {
        args::check_members(&self.members)?;
        args::check_reply_size("members", self.members.len())
    }

    fn size(&self) -> usize {
        self.members.len()
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let set = scope.set(&self.key, Type::Set)?;
        let held = warmed(set, &self.members).map(|member| set.score(member.as_bytes()).is_some());
        Ok(SmIsMemberResponse { is_member: held.collect() }.into())
    }
}

macro_rules! ranks {
    ($($request:ident -> $response:ident, rev: $rev:literal;)*) => {$(
        impl Read for $request {
            fn check(&self) -> Result<()> {
                args::check_member(&self.member)
            }

            fn run(&self, scope: &Scope) -> Result<Output> {
                let ranking = Ranking { rev: $rev, tie_aware: self.tie_aware };
                let (rank, score) = ranking.of(scope.set(&self.key, Type::Zset)?, self.member()).unzip();
                Ok($response { rank, score }.into())
            }
        }
    )*};
}

ranks! {
    ZRankRequest -> ZRankResponse, rev: false;
    ZRevRankRequest -> ZRevRankResponse, rev: true;
}

impl Read for ZmRankRequest {
    fn check(&self) -> Result<()> {
        const RANK_BYTES: usize = 6;
        check_echoed(&self.members, RANK_BYTES)
    }

    fn size(&self) -> usize {
        self.members.len()
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let set = scope.set(&self.key, Type::Zset)?;
        let entry = |member: &String| {
            let (rank, score) =
                Ranking { rev: self.rev, tie_aware: self.tie_aware }.of(set, member).unzip();
            Entry { member: Some(member.clone()), score, rank }
        };
        Ok(ZmRankResponse { entries: warmed(set, &self.members).map(entry).collect() }.into())
    }
}

/// For members that come back as entries, each with `extra_bytes` more.
fn check_echoed(members: &[String], extra_bytes: usize) -> Result<()> {
    args::check_members(members)?;
    let bytes = members.iter().map(|member| wire_bytes(member.len() + extra_bytes));
    args::check_reply_size("members", bytes.sum())
}
