//! A data directory with one log file: it is recovered, or else repaired.

#![no_main]

use prost::Message;
use zset_fuzz::{
    CENTURY, NOW, exercise,
    files::{LogEntry, mend},
    save,
};
use zset_server::fuzzing::{Data, is_well_formed};

/// Replay trusts that a whole entry was checked before it was logged. It catches the panic if not,
/// and names the entry, but a fuzzer stops at any panic.
fn could_be_logged(entry: LogEntry) -> bool {
    (0..NOW + CENTURY).contains(&entry.now) && entry.commands.iter().all(is_well_formed)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (file, payloads) = mend(input);
    if !payloads.into_iter().flat_map(LogEntry::decode).all(could_be_logged) {
        return;
    }
    let (directory, _) = save("log-00000000000000000001", &file);
    match Data::recover(directory.path()) {
        Ok(data) => exercise(&data),
        Err(_) if zset_server::repair(directory.path(), &Default::default()).is_ok() => {
            Data::recover(directory.path()).expect("a repaired directory starts");
        }
        Err(_) => {}
    }
});
