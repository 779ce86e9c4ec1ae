//! Reads of single members, and sizes.

use zset_engine::Score;
use zset_proto::v1::*;

use super::{Read, args};
use crate::{
    error::{Error, Result},
    limits::MAX_UNSTREAMED_REPLY_BYTES,
    store::{
        keyspace::{Scope, Type},
        output::Output,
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
        args::check_members(&self.members)?;
        check_reply_size(
            self.members.iter().map(|member| super::pop::wire_bytes(member.len())).sum(),
        )
    }

    fn size(&self) -> usize {
        self.members.len()
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let set = scope.set(&self.key, Type::Zset)?;
        let entry = |member: &String| Entry {
            score: set.score(member.as_bytes()).map(Score::get),
            member: Some(member.clone()),
        };
        Ok(ZmScoreResponse { entries: self.members.iter().map(entry).collect() }.into())
    }
}

impl Read for SmIsMemberRequest {
    fn check(&self) -> Result<()> {
        args::check_members(&self.members)?;
        check_reply_size(self.members.len())
    }

    fn size(&self) -> usize {
        self.members.len()
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let set = scope.set(&self.key, Type::Set)?;
        let held = self.members.iter().map(|member| set.score(member.as_bytes()).is_some());
        Ok(SmIsMemberResponse { is_member: held.collect() }.into())
    }
}

fn check_reply_size(bytes: usize) -> Result<()> {
    if bytes > MAX_UNSTREAMED_REPLY_BYTES {
        return Err(Error::reply_too_large("ask for fewer `members` at once"));
    }
    Ok(())
}

impl Read for ZRankRequest {
    fn check(&self) -> Result<()> {
        args::check_member(&self.member)
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let (rank, score) = rank(scope, &self.key, self.member(), false)?.unzip();
        Ok(ZRankResponse { rank, score }.into())
    }
}

impl Read for ZRevRankRequest {
    fn check(&self) -> Result<()> {
        args::check_member(&self.member)
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let (rank, score) = rank(scope, &self.key, self.member(), true)?.unzip();
        Ok(ZRevRankResponse { rank, score }.into())
    }
}

#[inline]
fn rank(scope: &Scope, key: &str, member: &str, rev: bool) -> Result<Option<(i64, f64)>> {
    let set = scope.set(key, Type::Zset)?;
    let directed = |rank| if rev { set.len() - 1 - rank } else { rank };
    Ok(set.rank(member.as_bytes()).map(|(rank, score)| (directed(rank) as i64, score.get())))
}
