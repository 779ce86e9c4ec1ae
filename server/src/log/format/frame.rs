//! Checksummed frames, which follow a file's header. The length has a checksum apart from the
//! payload's, so a damaged length never looks like a file that merely ends early.

use std::io::{self, Read};

use prost::bytes::{Buf, BufMut};

use super::{header::HEADER_BYTES, seal, unseal};

pub(crate) const FRAME_HEADER_BYTES: usize = 48;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Frame {
    pub marker: u64,
    /// A log entry's index, or the frame's number in a snapshot, from 0.
    pub index: u64,
    /// The entry's term of leadership; 0 on a single node.
    pub term: u64,
    /// The last entry that was known to be on disk when this one was written.
    pub synced: u64,
}

/// A frame's header as read.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Found {
    pub frame: Frame,
    payload_bytes: u64,
    payload_checksum: u32,
}

impl Frame {
    /// A buffer to append a payload to.
    pub fn buffer() -> Vec<u8> {
        vec![0; FRAME_HEADER_BYTES]
    }

    /// Fills in the start of a [`Self::buffer`].
    pub fn finish(self, buffer: &mut [u8]) {
        let (header, payload) = buffer.split_at_mut(FRAME_HEADER_BYTES);
        let mut fields = Vec::with_capacity(FRAME_HEADER_BYTES);
        for field in [self.marker, self.index, self.term, self.synced, payload.len() as u64] {
            fields.put_u64_le(field);
        }
        fields.put_u32_le(crc32fast::hash(payload));
        header.copy_from_slice(&seal(fields));
    }
}

impl Found {
    /// The header at the start of `bytes`, if it is whole. Any marker will do if none is given.
    pub fn at(bytes: &[u8], marker: Option<u64>) -> Option<Self> {
        let header = bytes.get(..FRAME_HEADER_BYTES)?;
        let found_marker = (&header[..]).get_u64_le();
        if found_marker == 0 || marker.is_some_and(|marker| marker != found_marker) {
            return None;
        }
        let mut fields = unseal(header)?;
        let [marker, index, term, synced, payload_bytes] = [(); 5].map(|()| fields.get_u64_le());
        i64::try_from(index).ok()?;
        let frame = Frame { marker, index, term, synced };
        Some(Self { frame, payload_bytes, payload_checksum: fields.get_u32_le() })
    }

    /// Every whole header in `bytes`, wherever it starts, with its offset. The first one found
    /// settles the marker if none is given.
    pub fn all(bytes: &[u8], mut marker: Option<u64>) -> impl Iterator<Item = (usize, Self)> {
        (0..bytes.len()).filter_map(move |offset| {
            let found = Self::at(&bytes[offset..], marker)?;
            marker = Some(found.frame.marker);
            Some((offset, found))
        })
    }

    /// The size of the frame, header included.
    pub fn len(&self) -> usize {
        (self.payload_bytes as usize).saturating_add(FRAME_HEADER_BYTES)
    }

    /// The payload, if it is whole. `bytes` start with this frame.
    pub fn payload<'a>(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let payload = bytes.get(FRAME_HEADER_BYTES..self.len())?;
        (crc32fast::hash(payload) == self.payload_checksum).then_some(payload)
    }
}

/// Reads frames in a row, up to the first that is not whole.
pub(crate) struct Frames<R> {
    file: R,
    marker: u64,
    /// Where the next frame starts.
    pub offset: u64,
    buffer: Vec<u8>,
}

impl<R: Read> Frames<R> {
    /// `file` stands just after its header.
    pub fn new(file: R, marker: u64) -> Self {
        Self { file, marker, offset: HEADER_BYTES as u64, buffer: Vec::new() }
    }

    pub fn next(&mut self) -> io::Result<Option<(Frame, &[u8])>> {
        self.buffer.clear();
        self.read(FRAME_HEADER_BYTES as u64)?;
        let Some(found) = Found::at(&self.buffer, Some(self.marker)) else { return Ok(None) };
        self.read(found.payload_bytes)?;
        let Some(payload) = found.payload(&self.buffer) else { return Ok(None) };
        self.offset += found.len() as u64;
        Ok(Some((found.frame, payload)))
    }

    /// All bytes from `offset` on. Call after `next` has given `None`.
    pub fn into_rest(mut self) -> io::Result<Vec<u8>> {
        self.read(u64::MAX)?;
        Ok(self.buffer)
    }

    fn read(&mut self, bytes: u64) -> io::Result<usize> {
        self.file.by_ref().take(bytes).read_to_end(&mut self.buffer)
    }
}
