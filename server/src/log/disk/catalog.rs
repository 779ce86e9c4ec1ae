//! Where each entry of a replica's log lies, so that it can be read again.

use std::{collections::VecDeque, io, ops::Range, os::unix::fs::FileExt, sync::Arc};

use prost::bytes::Bytes;

use super::device::{DeviceFile, named};
use crate::log::format::frame::{FRAME_HEADER_BYTES, Found};

#[derive(Clone)]
pub(crate) struct Record {
    pub index: u64,
    pub term: u64,
    pub payload: Bytes,
}

#[derive(Clone)]
pub(super) struct Place {
    pub file: Arc<DeviceFile>,
    pub offset: u64,
    /// Of the whole frame.
    pub len: usize,
}

#[derive(Default)]
pub(super) struct Catalog {
    first: u64,
    places: VecDeque<Place>,
}

impl Catalog {
    pub fn push(&mut self, index: u64, place: Place) {
        if self.places.is_empty() {
            self.first = index;
        }
        self.places.push_back(place);
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// The first entries of `range` that there are, until they have `max_bytes`.
    pub fn find(&self, range: Range<u64>, max_bytes: usize) -> Vec<Place> {
        let (start, mut bytes) = (self.position(range.start), 0_usize);
        let places = self.places.range(start..self.position(range.end).max(start));
        let has_room = |place: &&Place| {
            bytes += place.len;
            bytes - place.len < max_bytes
        };
        places.take_while(has_room).cloned().collect()
    }

    /// Forgets the entries from `index` on. Gives the index and offset of the first of them.
    pub fn cut(&mut self, index: u64) -> Option<(u64, u64)> {
        let position = self.position(index);
        let offset = self.places.get(position)?.offset;
        self.places.truncate(position);
        Some((self.first + position as u64, offset))
    }

    pub fn forget_before(&mut self, index: u64) {
        let count = self.position(index);
        self.places.drain(..count);
        self.first += count as u64;
    }

    fn position(&self, index: u64) -> usize {
        index.saturating_sub(self.first).min(self.places.len() as u64) as usize
    }
}

impl Place {
    pub fn read(&self) -> io::Result<Record> {
        let (mut bytes, DeviceFile { file, path, .. }) = (vec![0; self.len], &*self.file);
        named("read", path, file.read_exact_at(&mut bytes, self.offset))?;
        let Some(Found { frame, .. }) =
            Found::at(&bytes, None).filter(|it| it.payload(&bytes).is_some())
        else {
            let damage = format!("it is damaged at offset {}", self.offset);
            return named("read", path, Err(io::Error::other(damage)));
        };
        let payload = Bytes::from(bytes).slice(FRAME_HEADER_BYTES..);
        Ok(Record { index: frame.index, term: frame.term, payload })
    }
}
