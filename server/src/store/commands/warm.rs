//! Tells the keyspace and large sets what the next commands will touch, so that their cache misses overlap.

use std::sync::Arc;

use smallvec::SmallVec;
use zset_engine::{Intent, SortedSet, WARM_GROUP};
use zset_proto::v1::{Command, command::Kind};

use crate::store::{
    keys_of,
    keyspace::{Keyspace, Note, set_score},
};

/// After so many keys that occur once, a group is not searched for others that repeat.
const MOST_LONE_KEYS: usize = 3;

type Target<'a> = (&'a str, &'a str, Intent);

/// The key and the member of a command on one member. Those on many warm their own.
#[inline]
fn target(command: &Kind) -> Option<Target<'_>> {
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

    let mut targets = SmallVec::<[_; 2 * WARM_GROUP]>::new();
    for command in commands.iter().filter_map(|it| it.kind.as_ref()) {
        targets.extend(target(command));
        if let Kind::Smove(it) = command {
            targets.push((&it.destination, it.member(), Intent::Set(set_score().get())));
        }
    }
    let (mut rest, mut lone_keys) = (&mut targets[..], 0);
    while rest.len() > 1 && lone_keys < MOST_LONE_KEYS {
        let count = gather_first_key(rest);
        let run = rest.split_off_mut(..count).expect("it counts some of them");
        match run {
            [_] => lone_keys += 1,
            _ => run.chunks(WARM_GROUP).for_each(|group| warm_members(keyspace, group)),
        }
    }
}

/// Moves the targets that share the first one's key to the front, and counts them.
#[inline]
fn gather_first_key(targets: &mut [Target]) -> usize {
    let mut count = 1;
    for at in 1..targets.len() {
        if targets[at].0 == targets[0].0 {
            targets.swap(count, at);
            count += 1;
        }
    }
    count
}

#[inline]
fn warm_members(keyspace: &Keyspace, of_one_key: &[Target]) {
    let members = of_one_key.iter().map(|(_, member, intent)| (member.as_bytes(), *intent));
    keyspace.peek(of_one_key[0].0, |value| {
        // A member's notes go when it does.
        let removed = members.clone().filter(|(_, intent)| *intent == Intent::Remove);
        let notes = Note::ALL.into_iter().filter_map(|note| value.notes(note));
        notes.for_each(|notes| notes.warm(removed.clone()));
        value.set.warm(members);
    });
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
