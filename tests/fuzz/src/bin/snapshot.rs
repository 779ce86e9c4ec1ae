//! A backup, which is a snapshot.

#![no_main]

use zset_fuzz::{exercise, files::mend, save};
use zset_server::fuzzing::Data;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (_directory, backup) = save("backup", &mend(input).0);
    if let Ok(data) = Data::restore(&backup) {
        exercise(&data);
    }
});
