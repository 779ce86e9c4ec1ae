//! Removing members and returning them. A pop too large to answer is refused before it starts.

use std::ops::Range;

use prost::length_delimiter_len;
use zset_engine::SortedSet;
use zset_proto::v1::*;

use super::{Write, args};
use crate::{
    error::{Error, Result},
    limits::{MAX_KEY_BYTES, MAX_UNSTREAMED_REPLY_BYTES},
    store::{
        keyspace::{Editor, Scope, Type},
        text, wire_entry,
    },
    work,
};

/// What a field of `len` bytes takes on the wire.
fn field_bytes(len: usize) -> usize {
    1 + length_delimiter_len(len) + len
}

/// What an `Entry` takes on the wire, by the size of its member.
pub(super) fn wire_bytes(member_len: usize) -> usize {
    const SCORE_BYTES: usize = 9;
    field_bytes(field_bytes(member_len) + SCORE_BYTES)
}

/// Copies entries, and gives up as soon as they are too many for one reply.
fn copy<'a, T>(
    entries: impl Iterator<Item = zset_engine::Entry<'a>>,
    bytes_of: fn(usize) -> usize,
    copy: fn(zset_engine::Entry) -> T,
) -> Result<Vec<T>> {
    // ZMPop's reply also holds the key.
    let mut room = MAX_UNSTREAMED_REPLY_BYTES - MAX_KEY_BYTES;
    let fit = |entry: zset_engine::Entry| {
        room = (room.checked_sub(bytes_of(entry.member.len())))
            .ok_or_else(|| Error::reply_too_large("remove fewer members at once"))?;
        Ok(copy(entry))
    };
    entries.map(fit).collect()
}

/// The `count` outermost positions at one end.
pub(super) fn end_of(set: &SortedSet, side: Side, count: usize) -> Range<usize> {
    let (len, count) = (set.len(), count.min(set.len()));
    if side == Side::Max { len - count..len } else { 0..count }
}

/// Copies a run for a reply, starting from `side`.
pub(super) fn copy_run(set: &SortedSet, ranks: Range<usize>, side: Side) -> Result<Vec<Entry>> {
    work::sized(ranks.len(), || match side {
        Side::Max => copy(set.range(ranks).rev(), wire_bytes, wire_entry),
        _ => copy(set.range(ranks), wire_bytes, wire_entry),
    })
}

/// Removes the outermost entries, unless they are too many to report.
pub(super) fn take(editor: &mut Editor, side: Side, count: usize) -> Result<Vec<Entry>> {
    let ranks = end_of(editor.set(), side, count);
    let entries = copy_run(editor.set(), ranks.clone(), side)?;
    editor.remove_ranks(ranks);
    Ok(entries)
}

fn pop(scope: &mut Scope, key: &str, side: Side, count: usize) -> Result<Vec<Entry>> {
    scope.edit(key, Type::Zset, |editor| take(editor, side, count))
}

macro_rules! pops {
    ($($request:ident: $side:ident -> $response:ident;)*) => {$(
        impl Write for $request {
            fn check(&self) -> Result<()> {
                args::amount("count", self.count, 1).map(drop)
            }

            fn run(&self, scope: &mut Scope) -> Result<Reply> {
                let count = args::amount("count", self.count, 1)?;
                Ok($response { entries: pop(scope, &self.key, Side::$side, count)? }.into())
            }
        }
    )*};
}

pops! {
    ZPopMinRequest: Min -> ZPopMinResponse;
    ZPopMaxRequest: Max -> ZPopMaxResponse;
}

impl Write for ZmPopRequest {
    fn check(&self) -> Result<()> {
        args::non_empty("keys", &self.keys)?;
        args::side(self.side)?;
        args::positive("count", self.count, 1).map(drop)
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let Some(key) = self.keys.iter().find(|key| scope.value(key).is_some()) else {
            return Ok(ZmPopResponse::default().into());
        };
        let entries = pop(scope, key, self.side(), args::amount("count", self.count, 1)?)?;
        Ok(ZmPopResponse { key: Some(key.clone()), entries }.into())
    }
}

impl Write for SPopRequest {
    fn check(&self) -> Result<()> {
        args::amount("count", self.count, 1).map(drop)
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let (count, random) = (args::amount("count", self.count, 1)?, scope.random());
        let members = scope.edit(&self.key, Type::Set, |editor| {
            work::sized(count.min(editor.set().len()), || {
                let set = editor.set();
                let picks = random.distinct(set.len(), count).map(|rank| set.at_to_remove(rank));
                let members = copy(picks, field_bytes, |entry| text(entry.member))?;
                for member in &members {
                    editor.remove(member.as_bytes());
                }
                Ok(members)
            })
        })?;
        Ok(SPopResponse { members }.into())
    }
}
