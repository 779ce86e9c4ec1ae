//! Turns a cursor into the chunks of a streamed reply.
//!
//! Entries go from the set's blocks straight into protobuf's wire form: a message in between would
//! cost an allocation for each. Every streamed response has its items in field 1, `more` in field 2.

use prost::encoding::{encode_varint, encoded_len_varint};
use zset_engine::Entry;
use zset_proto::Numbered;

use super::{Chunk, Chunks, Cursor, Output, Step};
use crate::{error::Result, limits::CHUNK_BYTES};

/// A reply of up to this many members is copied under the lock, so that it shares nothing with
/// the set and the next write has nothing to copy.
const COPIED_MEMBERS: usize = 512;
/// How many members a step may pass over before other tasks get their turn.
const SKIPS_A_STEP: usize = 16_384;
const USUAL_ITEM_BYTES: usize = 40;

// Keys: the field number times 8, plus the wire type.
const ITEM_KEY: u8 = 1 << 3 | 2;
const MORE_KEY: u8 = 2 << 3;
const MEMBER_KEY: u8 = 1 << 3 | 2;
const SCORE_KEY: u8 = 2 << 3 | 1;
const RANK_KEY: u8 = 3 << 3;

/// Which response a listing makes.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    field: u32,
    has_scores: bool,
}

impl Format {
    /// The response to `R`, whose items are `Entry` messages.
    pub fn entries<R: Numbered>() -> Self {
        Self { field: R::FIELD, has_scores: true }
    }

    /// The response to `R`, whose items are strings.
    pub fn names<R: Numbered>() -> Self {
        Self { field: R::FIELD, has_scores: false }
    }

    #[inline]
    fn write(self, Entry { score, member }: Entry, rank: Option<usize>, out: &mut Vec<u8>) {
        let field_len = |value: usize| 1 + encoded_len_varint(value as u64);
        if self.has_scores {
            let len = field_len(member.len()) + member.len() + 9 + rank.map_or(0, field_len);
            write_key(ITEM_KEY, len, out);
            write_key(MEMBER_KEY, member.len(), out);
            out.extend_from_slice(member);
            out.push(SCORE_KEY);
            out.extend_from_slice(&score.get().to_le_bytes());
            rank.inspect(|rank| write_key(RANK_KEY, *rank, out));
        } else {
            write_key(ITEM_KEY, member.len(), out);
            out.extend_from_slice(member);
        }
    }
}

/// A key, and the length or number after it.
#[inline]
fn write_key(key: u8, value: usize, out: &mut Vec<u8>) {
    if value < 0x80 {
        out.extend_from_slice(&[key, value as u8]);
    } else {
        out.push(key);
        encode_varint(value as u64, out);
    }
}

/// Lists what `cursor` takes, for which it does about `members` members' worth of work.
pub(crate) fn list(cursor: impl Cursor, members: usize, format: Format) -> Output {
    let mut listing = Listing { cursor, format, members, response: Vec::new() };
    if members <= COPIED_MEMBERS && listing.fill(CHUNK_BYTES) {
        return Output::Chunk(listing.take_chunk(false));
    }
    Output::Stream(Box::new(listing))
}

struct Listing<C> {
    cursor: C,
    format: Format,
    members: usize,
    response: Vec<u8>,
}

impl<C: Cursor> Listing<C> {
    /// Returns whether the cursor has ended.
    fn fill(&mut self, bytes: usize) -> bool {
        if self.response.is_empty() {
            // The entry that fills a chunk goes a little past its size.
            self.response
                .reserve(self.members.saturating_mul(USUAL_ITEM_BYTES).min(CHUNK_BYTES + 1024));
        }
        let mut skipped = 0;
        while self.response.len() < bytes && skipped < SKIPS_A_STEP {
            match self.cursor.next() {
                Step::Take(entry, rank) => self.format.write(entry, rank, &mut self.response),
                Step::Skip(work) => skipped += work,
                Step::End => return true,
            }
        }
        false
    }

    fn take_chunk(&mut self, more: bool) -> Chunk {
        if more {
            write_key(MORE_KEY, 1, &mut self.response);
        }
        Chunk { field: self.format.field, response: std::mem::take(&mut self.response), more }
    }
}

impl<C: Cursor> Chunks for Listing<C> {
    fn step(&mut self, bytes: usize) -> Result<Option<Chunk>> {
        let ended = self.fill(bytes);
        Ok((ended || self.response.len() >= bytes).then(|| self.take_chunk(!ended)))
    }
}
