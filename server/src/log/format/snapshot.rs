//! Snapshots, which are backups too: frames of protobuf chunks, the last of them marked.

use std::{io::Read, mem::take};

use compact_str::CompactString;
use prost::Message;
use zset_engine::{Builder, Entry, Score, SortedSet, View};
use zset_proto::peer::SnapshotMeta;

use super::{
    Fault,
    frame::{Frame, Frames},
    header::{FileKind, Header},
};
use crate::{
    limits::CHUNK_BYTES,
    store::{Capture, Frozen, Note, Store, Type, Value, set_score},
};

#[derive(Message)]
struct Chunk {
    #[prost(message, repeated, tag = 1)]
    parts: Vec<Part>,
    #[prost(bool, tag = 2)]
    is_last: bool,
    /// For each remembered write: its token's id and fingerprint, then its `Reply`.
    #[prost(bytes, repeated, tag = 3)]
    receipts: Vec<Vec<u8>>,
    #[prost(message, repeated, tag = 4)]
    receipt_deadlines: Vec<ReceiptDeadline>,
    /// In the last chunk that a cluster's node writes for itself.
    #[prost(message, optional, tag = 5)]
    meta: Option<SnapshotMeta>,
}

#[derive(Message)]
struct ReceiptDeadline {
    #[prost(bytes, tag = 1)]
    id: Vec<u8>,
    #[prost(int64, tag = 2)]
    deadline: i64,
}

/// A run of one key's entries, in order. Each part names its key, so that a repair can use it
/// without the one before.
#[derive(Message)]
struct Part {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(bool, tag = 2)]
    is_set: bool,
    #[prost(int64, optional, tag = 3)]
    deadline: Option<i64>,
    /// All members, joined.
    #[prost(bytes, tag = 4)]
    members: Vec<u8>,
    #[prost(uint32, repeated, tag = 5)]
    member_lengths: Vec<u32>,
    /// Empty for the members of a set.
    #[prost(double, repeated, tag = 6)]
    scores: Vec<f64>,
    /// How many entries the column has in all its parts.
    #[prost(uint64, tag = 7)]
    total: u64,
    /// Unset for the members themselves; otherwise the number of a [`Note`], whose values these
    /// scores are.
    #[prost(uint32, optional, tag = 8)]
    note: Option<u32>,
}

impl Part {
    fn has_scores(&self) -> bool {
        !self.is_set || self.note.is_some()
    }

    /// Takes entries until they have about `room` bytes, and returns how many that became.
    fn fill(&mut self, entries: &mut View, room: usize) -> usize {
        let (mut filled, has_scores) = (0, self.has_scores());
        while filled < room
            && let Some(Entry { score, member }) = entries.pop_front()
        {
            self.members.extend_from_slice(member);
            self.member_lengths.push(member.len() as u32);
            if has_scores {
                self.scores.push(score.get());
            }
            filled += member.len() + size_of::<f64>();
        }
        filled
    }
}

/// Yields the bytes of a snapshot, a frame at a time.
pub(crate) struct SnapshotWriter {
    header: Header,
    capture: Capture,
    unfinished: Option<(CompactString, Frozen)>,
    /// The size of the column being written.
    total: Option<u64>,
    frames: u64,
    is_done: bool,
    meta: Option<SnapshotMeta>,
}

impl SnapshotWriter {
    /// `capture` shows the state after entry `index`.
    pub fn new(capture: Capture, lineage: u64, index: u64) -> Self {
        let header = Header::new(lineage, index);
        Self {
            header,
            capture,
            unfinished: None,
            total: None,
            frames: 0,
            is_done: false,
            meta: None,
        }
    }

    pub fn with_meta(self, meta: SnapshotMeta) -> Self {
        Self { meta: Some(meta), ..self }
    }

    pub fn index(&self) -> u64 {
        self.header.index
    }

    pub fn is_done(&self) -> bool {
        self.is_done
    }

    fn next_chunk(&mut self) -> Chunk {
        let (mut parts, mut bytes) = (Vec::new(), 0);
        while bytes < CHUNK_BYTES {
            let Some((key, mut value)) = self.unfinished.take().or_else(|| self.capture.next())
            else {
                return self.after_keys(Chunk { parts, ..Chunk::default() }, bytes);
            };
            let (note, entries) = value.columns.last_mut().expect("a finished key is dropped");
            let mut part = Part {
                key: key.to_string(),
                is_set: value.r#type == Type::Set,
                deadline: value.deadline,
                total: *self.total.get_or_insert(entries.len() as u64),
                note: note.map(|note| note as u32),
                ..Part::default()
            };
            bytes += key.len() + part.fill(entries, CHUNK_BYTES - bytes);
            parts.push(part);
            if entries.is_empty() {
                value.columns.pop();
                self.total = None;
            }
            self.unfinished = (!value.columns.is_empty()).then_some((key, value));
        }
        Chunk { parts, ..Chunk::default() }
    }

    fn after_keys(&mut self, mut chunk: Chunk, mut bytes: usize) -> Chunk {
        let receipts = &mut self.capture.receipts;
        while bytes < CHUNK_BYTES {
            if let Some(Entry { member, .. }) = receipts.replies.pop_front() {
                bytes += member.len();
                chunk.receipts.push(member.into());
            } else if let Some(Entry { score, member }) = receipts.deadlines.pop_front() {
                bytes += member.len() + size_of::<i64>();
                let deadline = score.get() as i64;
                chunk.receipt_deadlines.push(ReceiptDeadline { id: member.into(), deadline });
            } else {
                return Chunk { is_last: true, meta: self.meta.take(), ..chunk };
            }
        }
        chunk
    }
}

impl Iterator for SnapshotWriter {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        if self.is_done {
            return None;
        }
        let (chunk, mut buffer) = (self.next_chunk(), Frame::buffer());
        buffer.reserve(chunk.encoded_len());
        chunk.encode_raw(&mut buffer);
        Frame { marker: self.header.marker, index: self.frames, ..Frame::default() }
            .finish(&mut buffer);
        if self.frames == 0 {
            buffer.splice(..0, self.header.encode(FileKind::Snapshot));
        }
        self.frames += 1;
        self.is_done = chunk.is_last;
        Some(buffer)
    }
}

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
