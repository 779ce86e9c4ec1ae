//! Mends the lengths and checksums of a mutated file, which would otherwise stop at the first.

use prost::Message;
use zset_proto::v1::Command;

const HEADER_BYTES: usize = 64;
const FRAME_HEADER_BYTES: usize = 48;
const MARKER: std::ops::Range<usize> = 24..32;
/// The low byte of a frame's term. A frame in which it is odd stays damaged.
const LEAVE_DAMAGED: usize = 16;

/// The parts of a log entry that the fuzzers write or look at.
#[derive(Message)]
pub struct LogEntry {
    #[prost(uint32, tag = 1)]
    pub rules: u32,
    #[prost(int64, tag = 2)]
    pub now: i64,
    #[prost(message, repeated, tag = 5)]
    pub commands: Vec<Command>,
}

/// Takes each frame to reach up to the next marker. Returns the file and its frames' payloads.
pub fn mend(input: &[u8]) -> (Vec<u8>, Vec<&[u8]>) {
    let (mut file, mut payloads) = (input.to_vec(), Vec::new());
    if file.len() < HEADER_BYTES {
        return (file, payloads);
    }
    seal(&mut file[..HEADER_BYTES]);
    let next_marker = |from: usize| {
        let mut words = input[from..].windows(8);
        words.position(|word| word == &input[MARKER]).map_or(input.len(), |at| from + at)
    };
    let mut start = HEADER_BYTES;
    while start + FRAME_HEADER_BYTES <= input.len() {
        let end = next_marker(start + FRAME_HEADER_BYTES);
        let payload = &input[start + FRAME_HEADER_BYTES..end];
        let header = &mut file[start..][..FRAME_HEADER_BYTES];
        if header[LEAVE_DAMAGED] & 1 == 0 {
            header[32..40].copy_from_slice(&(payload.len() as u64).to_le_bytes());
            header[40..44].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
        }
        seal(header);
        payloads.push(payload);
        start = end;
    }
    (file, payloads)
}

/// A first log file with these entries, still to be mended.
pub fn log_of(entries: impl IntoIterator<Item = LogEntry>) -> Vec<u8> {
    let (magic, marker) = (u64::from_le_bytes(*b"zset.log"), u64::from_le_bytes(*b"<marker>"));
    let mut file = [magic, 1, 1, marker, 1, 0, 0, 0].map(u64::to_le_bytes).concat();
    for (index, entry) in (1..).zip(entries) {
        file.extend([marker, index, 0, 0, 0, 0].map(u64::to_le_bytes).concat());
        entry.encode_raw(&mut file);
    }
    file
}

fn seal(header: &mut [u8]) {
    let (fields, checksum) = header.split_last_chunk_mut().unwrap();
    *checksum = crc32fast::hash(fields).to_le_bytes();
}
