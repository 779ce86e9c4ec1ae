//! Tells the keyspace and large sets what the next commands will touch, so that their cache misses overlap.

use std::sync::Arc;

use smallvec::SmallVec;
use zset_engine::{Intent, SortedSet, WARM_GROUP};
use zset_proto::v1::{Command, command::Kind};

use crate::store::{
    keys_of,
    keyspace::{Keyspace, Note, set_score},
};

/// The key and the member of a command on one member. Those on many warm their own.
#[inline]
fn target(command: &Kind) -> Option<(&str, &str, Intent)> {
    Some(match command {
        Kind::Zadd(it) => match &it.entries[..] {
            [entry] if it.incr => (&it.key, entry.member(), Intent::Increment(entry.score())),
            [entry] => (&it.key, entry.member(), Intent::Set(entry.score())),
            _ => return None,
        },
        Kind::Zincrby(it) => (&it.key, it.member(), Intent::Increment(it.increment())),
        Kind::Zscore(it) => (&it.key, it.member(), Intent::Read),
        Kind::Zrank(it) => (&it.key, it.member(), Intent::Read),
        Kind::Zrevrank(it) => (&it.key, it.member(), Intent::Read),
        Kind::Zaround(it) => (&it.key, it.member(), Intent::Read),
        Kind::Zrem(it) => (&it.key, it.members.first()?, Intent::Remove),
        Kind::Sismember(it) => (&it.key, it.member(), Intent::Read),
        Kind::Sadd(it) => (&it.key, it.members.first()?, Intent::Set(set_score().get())),
        Kind::Srem(it) => (&it.key, it.members.first()?, Intent::Remove),
        Kind::Smove(it) => (&it.source, it.member(), Intent::Remove),
        Kind::Zack(it) => (&it.key, it.claims.first()?.member(), Intent::Remove),
        Kind::Zextend(it) => (&it.key, it.claims.first()?.member(), Intent::Remove),
        Kind::Zrelease(it) => (&it.key, it.claims.first()?.member(), Intent::Remove),
        Kind::Transaction(it) => return target(it.commands.first()?.kind.as_ref()?),
        _ => return None,
    })
}

/// No shard may be locked by this thread.
#[inline]
pub(crate) fn warm(keyspace: &Arc<Keyspace>, commands: &[Command]) {
    if commands.len() < 2 {
        return;
    }
    let mut last = "";
    let first_keys = commands.iter().filter_map(|command| keys_of(command).first().copied());
    keyspace.warm(first_keys.filter(|key| std::mem::replace(&mut last, key) != *key));

    let targets: SmallVec<[_; WARM_GROUP]> =
        commands.iter().filter_map(|it| target(it.kind.as_ref()?)).collect();
    for run in targets.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1) {
        let members = run.iter().map(|(_, member, intent)| (member.as_bytes(), *intent));
        keyspace.peek(run[0].0, |value| {
            // A member's notes go when it does.
            let removed = members.clone().filter(|(_, intent)| *intent == Intent::Remove);
            let notes = Note::ALL.into_iter().filter_map(|note| value.notes(note));
            notes.for_each(|notes| notes.warm(removed.clone()));
            value.set.warm(members);
        });
    }
}

/// The members, with each group of them warmed in `set` before its turn.
#[inline]
pub(super) fn warmed<'a>(
    set: &'a SortedSet,
    members: &'a [String],
) -> impl Iterator<Item = &'a String> {
    let warm =
        |group: &&[String]| set.warm(group.iter().map(|member| (member.as_bytes(), Intent::Read)));
    members.chunks(WARM_GROUP).inspect(warm).flatten()
}
