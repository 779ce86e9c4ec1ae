//! Turns a cursor into the chunks of a streamed reply.

use std::mem::take;

use zset_engine::Entry;
use zset_proto::v1::{self, Reply};

use super::{Chunks, Cursor, Output, Step};
use crate::{
    error::Result,
    limits::CHUNK_BYTES,
    store::{text, wire_entry},
};

/// A reply of up to this many members is copied under the lock, so that it shares nothing with
/// the set and the next write has nothing to copy.
const COPIED_MEMBERS: usize = 512;
/// How many members a step may pass over before other tasks get their turn.
const SKIPS_A_STEP: usize = 16_384;

/// The chunk being filled, and how to make a response of it.
pub(crate) enum Format {
    Entries(Vec<v1::Entry>, fn(Vec<v1::Entry>, bool) -> Reply),
    Members(Vec<String>, fn(Vec<String>, bool) -> Reply),
}

/// The [`Format`] of a response with `entries` and `more`.
macro_rules! entries {
    ($response:ident) => {
        $crate::store::output::Format::Entries(Vec::new(), |entries, more| {
            zset_proto::v1::$response { entries, more }.into()
        })
    };
}

/// The [`Format`] of a response with `members` and `more`.
macro_rules! members {
    ($response:ident) => {
        $crate::store::output::Format::Members(Vec::new(), |members, more| {
            zset_proto::v1::$response { members, more }.into()
        })
    };
}

pub(crate) use {entries, members};

impl Format {
    /// Returns about how many bytes the entry takes on the wire.
    #[inline]
    fn push(&mut self, entry: Entry) -> usize {
        let framing = match self {
            Self::Entries(entries, _) => {
                entries.push(wire_entry(entry));
                13
            }
            Self::Members(members, _) => {
                members.push(text(entry.member));
                2
            }
        };
        framing + entry.member.len()
    }

    /// Returns about how many bytes the rank takes on the wire.
    fn rank_last(&mut self, rank: usize) -> usize {
        if let Self::Entries(entries, _) = self
            && let Some(last) = entries.last_mut()
        {
            last.rank = Some(rank as i64);
        }
        2
    }

    fn reserve(&mut self, count: usize) {
        match self {
            Self::Entries(entries, _) => entries.reserve(count),
            Self::Members(members, _) => members.reserve(count),
        }
    }

    fn take_chunk(&mut self, more: bool) -> Reply {
        match self {
            Self::Entries(entries, respond) => respond(take(entries), more),
            Self::Members(members, respond) => respond(take(members), more),
        }
    }
}

/// Lists what `cursor` takes, which is at most `members` members.
pub(crate) fn list(cursor: impl Cursor, members: usize, mut format: Format) -> Output {
    format.reserve(members.min(COPIED_MEMBERS));
    let mut listing = Listing { cursor, format, bytes: 0 };
    if members <= COPIED_MEMBERS && listing.fill(CHUNK_BYTES) {
        return Output::Reply(listing.format.take_chunk(false));
    }
    Output::Stream(Box::new(listing))
}

struct Listing<C> {
    cursor: C,
    format: Format,
    bytes: usize,
}

impl<C: Cursor> Listing<C> {
    /// Returns whether the cursor has ended.
    fn fill(&mut self, bytes: usize) -> bool {
        let mut skipped = 0;
        while self.bytes < bytes && skipped < SKIPS_A_STEP {
            match self.cursor.next() {
                Step::Take(entry) => {
                    self.bytes += self.format.push(entry);
                    if let Some(rank) = self.cursor.rank() {
                        self.bytes += self.format.rank_last(rank);
                    }
                }
                Step::Skip(work) => skipped += work,
                Step::End => return true,
            }
        }
        false
    }
}

impl<C: Cursor> Chunks for Listing<C> {
    fn step(&mut self, bytes: usize) -> Result<Option<Reply>> {
        let ended = self.fill(bytes);
        Ok((ended || self.bytes >= bytes).then(|| {
            self.bytes = 0;
            self.format.take_chunk(!ended)
        }))
    }
}
