//! Adding, removing and moving.

use zset_proto::{
    Reason,
    v1::{z_add_request::Cap, z_range_request::By, *},
};

use super::{Member, Model, Outcome, at_most, count};

impl Model {
    pub(super) fn zadd(&mut self, it: &ZAddRequest) -> Outcome<ZAddResponse> {
        let member_expires = it.member_ttl.map(|ttl| self.after(ttl));
        let set = self.zset(&it.key)?;
        let (mut added, mut updated, mut written) = (0, 0, None);
        for entry in &it.entries {
            let old = set.members.get(entry.member()).map(|member| member.score);
            if if old.is_some() { it.nx } else { it.xx } {
                continue;
            }
            let new = entry.score() + old.filter(|_| it.incr).unwrap_or(0.0);
            if new.is_nan() {
                return Err(Reason::NanResult);
            }
            match old {
                Some(old) if it.gt && new <= old || it.lt && new >= old => continue,
                Some(old) => updated += i64::from(new != old),
                None => added += 1,
            }
            let member = set.write(entry.member(), new);
            member.expires = member_expires.or(member.expires);
            written = Some(new);
        }
        let (mut evicted, kept) = match it.cap {
            Some(Cap::KeepHighest(kept)) => (set.entries(false), kept as usize),
            Some(Cap::KeepLowest(kept)) => (set.entries(true), kept as usize),
            None => (Vec::new(), 0),
        };
        evicted.truncate(evicted.len().saturating_sub(kept));
        let evicted = set.remove(evicted);
        self.give_ttl(&it.key, it.key_ttl, it.key_ttl_nx);
        Ok(ZAddResponse {
            count: Some(if it.ch { added + updated } else { added }),
            added: Some(added),
            updated: Some(updated),
            score: written.filter(|_| it.incr),
            evicted,
        })
    }

    pub(super) fn zincrby(&mut self, it: &ZIncrByRequest) -> Outcome<ZIncrByResponse> {
        let ZAddResponse { score, evicted, .. } = self.zadd(&ZAddRequest {
            key: it.key.clone(),
            entries: vec![Entry { member: it.member.clone(), score: it.increment, rank: None }],
            incr: true,
            cap: it.cap.map(|cap| match cap {
                z_incr_by_request::Cap::KeepHighest(kept) => Cap::KeepHighest(kept),
                z_incr_by_request::Cap::KeepLowest(kept) => Cap::KeepLowest(kept),
            }),
            key_ttl: it.key_ttl,
            key_ttl_nx: it.key_ttl_nx,
            member_ttl: it.member_ttl,
            ..Default::default()
        })?;
        let rank = self.find(&it.key, it.member(), it.rev, it.tie_aware)?.rank;
        let asked = it.with_rank || it.rev || it.tie_aware;
        Ok(ZIncrByResponse { score, evicted, rank: rank.filter(|_| asked) })
    }

    pub(super) fn sadd(&mut self, it: &SAddRequest) -> Outcome<SAddResponse> {
        let expires = it.member_ttl.map(|ttl| self.after(ttl));
        let set = self.set(&it.key)?;
        let before = set.members.len();
        for name in &it.members {
            let member = set.write(name, 1.0);
            member.expires = expires.or(member.expires);
        }
        let count = count(set.members.len() - before);
        self.give_ttl(&it.key, it.key_ttl, it.key_ttl_nx);
        Ok(SAddResponse { count })
    }

    fn remove_named(&mut self, key: &str, r#type: KeyType, names: &[String]) -> Outcome<usize> {
        let members = &mut self.typed(key, r#type)?.members;
        Ok(names.iter().filter_map(|name| members.remove(name)).count())
    }

    pub(super) fn zrem(&mut self, it: &ZRemRequest) -> Outcome<ZRemResponse> {
        Ok(ZRemResponse { count: count(self.remove_named(&it.key, KeyType::Zset, &it.members)?) })
    }

    pub(super) fn srem(&mut self, it: &SRemRequest) -> Outcome<SRemResponse> {
        Ok(SRemResponse { count: count(self.remove_named(&it.key, KeyType::Set, &it.members)?) })
    }

    pub(super) fn spop(&mut self, it: &SPopRequest) -> Outcome<SPopResponse> {
        let mut picks = std::mem::take(&mut self.choices).into_iter();
        let set = &mut self.set(&it.key)?.members;
        let mut members = Vec::new();
        for _ in 0..set.len().min(it.count.unwrap_or(1) as usize) {
            let pick = picks.next().filter(|pick| set.remove(pick).is_some());
            members.push(pick.unwrap_or("any member of the set".into()));
        }
        Ok(SPopResponse { members })
    }

    fn pop(&mut self, key: &str, highest: bool, most: Option<i64>) -> Outcome<Vec<Entry>> {
        let set = self.zset(key)?;
        let entries = set.entries(highest).into_iter().take(most.unwrap_or(1) as usize);
        Ok(set.remove(entries.collect()))
    }

    pub(super) fn zpopmin(&mut self, it: &ZPopMinRequest) -> Outcome<ZPopMinResponse> {
        Ok(ZPopMinResponse { entries: self.pop(&it.key, false, it.count)? })
    }

    pub(super) fn zpopmax(&mut self, it: &ZPopMaxRequest) -> Outcome<ZPopMaxResponse> {
        Ok(ZPopMaxResponse { entries: self.pop(&it.key, true, it.count)? })
    }

    fn remove_range(&mut self, key: &str, by: Option<By>) -> Outcome<Option<i64>> {
        let entries = self.within(key, by)?;
        Ok(count(self.zset(key)?.remove(entries).len()))
    }

    pub(super) fn zremrangebyrank(
        &mut self,
        it: &ZRemRangeByRankRequest,
    ) -> Outcome<ZRemRangeByRankResponse> {
        Ok(ZRemRangeByRankResponse { count: self.remove_range(&it.key, it.range.map(By::ByRank))? })
    }

    pub(super) fn zremrangebyscore(
        &mut self,
        it: &ZRemRangeByScoreRequest,
    ) -> Outcome<ZRemRangeByScoreResponse> {
        let by = it.range.map(By::ByScore);
        Ok(ZRemRangeByScoreResponse { count: self.remove_range(&it.key, by)? })
    }

    pub(super) fn zremrangebylex(
        &mut self,
        it: &ZRemRangeByLexRequest,
    ) -> Outcome<ZRemRangeByLexResponse> {
        let by = it.range.clone().map(By::ByLex);
        Ok(ZRemRangeByLexResponse { count: self.remove_range(&it.key, by)? })
    }

    pub(super) fn zmove(&mut self, it: &ZMoveRequest) -> Outcome<ZMoveResponse> {
        if self.keys.contains_key(&it.source) {
            self.zset(&it.destination)?;
        }
        let (mut entries, most) = match it.by.unwrap() {
            z_move_request::By::Side(side) => {
                (self.zset(&it.source)?.entries(side == Side::Max as i32), it.count.or(Some(1)))
            }
            z_move_request::By::ByScore(range) => {
                (self.within(&it.source, Some(By::ByScore(range)))?, it.count)
            }
        };
        entries.truncate(if it.source == it.destination { 0 } else { at_most(most) });
        for entry in &entries {
            self.carry(&it.source, &it.destination, entry.member());
        }
        Ok(ZMoveResponse { entries })
    }

    pub(super) fn smove(&mut self, it: &SMoveRequest) -> Outcome<SMoveResponse> {
        // As in Redis, a missing source ends the command before the destination is looked at.
        if self.keys.contains_key(&it.source) {
            self.set(&it.destination)?;
        }
        let moved = self.set(&it.source)?.members.contains_key(it.member());
        if moved {
            self.carry(&it.source, &it.destination, it.member());
        }
        Ok(SMoveResponse { moved: Some(moved) })
    }

    /// The score and the expiry go along; a claim does not.
    fn carry(&mut self, source: &str, destination: &str, name: &str) {
        let Member { score, expires, .. } =
            self.keys.get_mut(source).unwrap().members.remove(name).unwrap();
        self.keys.get_mut(destination).unwrap().write(name, score).expires = expires;
    }

    pub(super) fn del(&mut self, it: &DelRequest) -> Outcome<DelResponse> {
        let deleted = it.keys.iter().filter_map(|key| self.keys.remove(key));
        Ok(DelResponse { count: count(deleted.count()) })
    }

    pub(super) fn rename(&mut self, it: &RenameRequest) -> Outcome<RenameResponse> {
        let renamed = !(it.nx && self.keys.contains_key(&it.destination));
        let value = self.keys.remove(&it.source).ok_or(Reason::NoSuchKey)?;
        self.keys.insert(if renamed { &it.destination } else { &it.source }.clone(), value);
        Ok(RenameResponse { renamed: Some(renamed) })
    }

    pub(super) fn copy(&mut self, it: &CopyRequest) -> Outcome<CopyResponse> {
        let free = it.replace || !self.keys.contains_key(&it.destination);
        let copy = self.keys.get(&it.source).filter(|_| free).cloned();
        let copied = Some(copy.is_some());
        self.keys.extend(copy.map(|value| (it.destination.clone(), value)));
        Ok(CopyResponse { copied })
    }
}
