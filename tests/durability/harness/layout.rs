//! The bytes of the files as docs/durability.md gives them, with none of the server's code.

use std::ops::Range;

pub const HEADER_BYTES: usize = 64;
pub const FRAME_HEADER_BYTES: usize = 48;

/// The frames of an undamaged file, headers included.
pub fn frames(file: &[u8]) -> Vec<Range<usize>> {
    let (marker, mut frames, mut start) = (&file[24..32], Vec::new(), HEADER_BYTES);
    while file[start..].starts_with(marker) {
        let len = u64::from_le_bytes(file[start + 32..start + 40].try_into().unwrap());
        let end = start + FRAME_HEADER_BYTES + len as usize;
        frames.push(start..end);
        start = end;
    }
    frames
}

pub fn payload<'a>(file: &'a [u8], frame: &Range<usize>) -> &'a [u8] {
    &file[frame.start + FRAME_HEADER_BYTES..frame.end]
}

pub fn set_format_version(file: &mut [u8], version: u32) {
    file[8..12].copy_from_slice(&version.to_le_bytes());
    seal(&mut file[..HEADER_BYTES]);
}

/// Changes a frame's payload, and makes its checksums right again.
pub fn forge(file: &mut [u8], frame: usize, change: impl FnOnce(&mut [u8])) {
    let frame = frames(file).remove(frame);
    let (header, payload) = file[frame].split_at_mut(FRAME_HEADER_BYTES);
    change(payload);
    header[40..44].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
    seal(header);
}

fn seal(header: &mut [u8]) {
    let (fields, checksum) = header.split_last_chunk_mut().unwrap();
    *checksum = crc32fast::hash(fields).to_le_bytes();
}

pub fn log_name(first: u64) -> String {
    format!("log-{first:020}")
}

pub fn snapshot_name(last: u64) -> String {
    format!("snapshot-{last:020}")
}
