//! From a capture to the bytes of a snapshot.

use compact_str::CompactString;
use prost::Message;
use zset_engine::{Entry, View};
use zset_proto::peer::SnapshotMeta;

use super::{Chunk, Part, ReceiptDeadline};
use crate::{
    limits::CHUNK_BYTES,
    log::format::{
        frame::Frame,
        header::{FileKind, Header},
    },
    store::{Capture, Frozen, Type},
};

impl Part {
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
