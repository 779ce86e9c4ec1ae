//! From the bytes of a snapshot to a store.

use std::{io::Read, mem::take};

use prost::Message;
use zset_engine::{Builder, Entry, Score, SortedSet};
use zset_proto::peer::SnapshotMeta;

use super::{Chunk, Part};
use crate::{
    log::format::{
        Fault,
        frame::Frames,
        header::{FileKind, Header},
    },
    store::{Note, Store, Type, Value, set_score},
};

/// Loads a whole snapshot, or fails.
pub(crate) fn load(
    mut file: impl Read,
    store: &Store,
) -> Result<(Header, Option<SnapshotMeta>), Fault> {
    let header = Header::read(&mut file, FileKind::Snapshot)?;
    let (mut frames, mut loader) = (Frames::new(file, header.marker), Loader::new(store));
    for number in 0.. {
        let offset = frames.offset;
        let damaged = |what: &str| Fault::damaged(offset, what);
        let (frame, payload) = frames.next()?.ok_or(damaged("a frame is cut short or changed"))?;
        if frame.index != number {
            return Err(damaged("a frame is missing or repeated"));
        }
        if loader.add(payload).map_err(damaged)? {
            break;
        }
    }
    let end = frames.offset;
    if frames.next()?.is_some() || !frames.into_rest()?.is_empty() {
        return Err(Fault::damaged(end, "there is data after the last frame"));
    }
    let meta = loader.meta.take();
    match loader.finish().first() {
        Some(_) => Err(Fault::damaged(end, "a key lacks entries")),
        None => Ok((header, meta)),
    }
}

/// A key that came with fewer entries than it had.
pub(crate) struct Shortfall {
    pub key: String,
    pub lost: u64,
    pub total: u64,
}

pub(crate) struct Loader<'a> {
    store: &'a Store,
    /// The column being built, without its entries, and how many those are so far.
    open: Option<(Part, u64)>,
    builder: Builder,
    /// The finished columns of its key.
    value: Option<Value>,
    shortfalls: Vec<Shortfall>,
    meta: Option<SnapshotMeta>,
}

impl<'a> Loader<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self {
            store,
            open: None,
            builder: Builder::default(),
            value: None,
            shortfalls: Vec::new(),
            meta: None,
        }
    }

    /// Takes the payload of a frame, and tells whether it was the last.
    pub fn add(&mut self, payload: &[u8]) -> Result<bool, &'static str> {
        let chunk = Chunk::decode(payload).map_err(|_| "a chunk cannot be decoded")?;
        chunk.parts.into_iter().try_for_each(|part| self.add_part(part))?;
        let receipts = self.store.receipts();
        chunk.receipts.iter().for_each(|receipt| receipts.restore_reply(receipt));
        chunk
            .receipt_deadlines
            .iter()
            .for_each(|it| receipts.restore_deadline(&it.id, it.deadline));
        self.meta = chunk.meta;
        Ok(chunk.is_last)
    }

    pub fn finish(mut self) -> Vec<Shortfall> {
        self.close_column(true);
        self.shortfalls
    }

    fn add_part(&mut self, mut part: Part) -> Result<(), &'static str> {
        const MALFORMED: &str = "a key's entries are malformed";
        if part.note.is_some_and(|note| note as usize >= Note::ALL.len()) {
            return Err(MALFORMED);
        }
        if let Some((open, _)) = &self.open
            && (open.note, &open.key) != (part.note, &part.key)
        {
            self.close_column(open.key != part.key);
        }
        let (members, lengths) = (take(&mut part.members), take(&mut part.member_lengths));
        let (mut scores, has_scores) = (take(&mut part.scores).into_iter(), part.has_scores());
        let (_, count) = self.open.get_or_insert((part, 0));
        let mut rest = str::from_utf8(&members).or(Err(MALFORMED))?;
        for length in lengths {
            let member;
            (member, rest) = rest.split_at_checked(length as usize).ok_or(MALFORMED)?;
            let score =
                if has_scores { scores.next().and_then(Score::new) } else { Some(set_score()) };
            let entry = Entry { score: score.ok_or(MALFORMED)?, member: member.as_bytes() };
            if self.builder.last().is_some_and(|last| last >= entry) {
                return Err(MALFORMED);
            }
            self.builder.push(entry);
            *count += 1;
        }
        Ok(())
    }

    fn close_column(&mut self, ends_key: bool) {
        let Some((Part { key, is_set, deadline, total, note, .. }, count)) = self.open.take()
        else {
            return;
        };
        let set = self.builder.finish(self.store.ziplist_limits());
        let r#type = if is_set { Type::Set } else { Type::Zset };
        let value = match (self.value.take(), note) {
            (_, None) => Some(Value::new(r#type, set)),
            // Members come first. A repair may have lost some, whose notes must go too.
            (value, Some(note)) => value.map(|mut value| {
                let held = set.iter().filter(|entry| value.set.score(entry.member).is_some());
                let notes = match self.shortfalls.is_empty() {
                    true => set.clone(),
                    false => SortedSet::from_sorted(held, self.store.ziplist_limits()),
                };
                *value.notes_mut(Note::ALL[note as usize]) = notes;
                value
            }),
        };
        match value {
            Some(mut value) if ends_key => {
                value.set_deadline(deadline);
                self.store.restore(&key, value);
            }
            value => self.value = value,
        }
        if count != total {
            self.shortfalls.push(Shortfall { key, lost: total.saturating_sub(count), total });
        }
    }
}
