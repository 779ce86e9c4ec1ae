//! A pipeline's message: each command is checked and applied, a second after the one before.

#![no_main]

use prost::Message;
use zset_fuzz::{NOW, exercise};
use zset_proto::v1::PipelineRequest;
use zset_server::fuzzing::Data;

libfuzzer_sys::fuzz_target!(|message: &[u8]| {
    let Ok(request) = PipelineRequest::decode(message) else { return };
    let data = Data::default();
    for (now, command) in (NOW..).step_by(1000).zip(&request.commands) {
        assert!(data.run(command, now).encoded_len() <= zset_proto::MAX_REPLY_BYTES);
    }
    exercise(&data);
});
