//! The size and shape of what arrives: messages that are too large, swell, or come in pieces.

use prost::{Message, encoding::bytes};
use zset_proto::{MAX_REQUEST_BYTES, Reason, v1::*};
use zset_server::limits::*;
use zset_test_support::stock::*;

use crate::harness::{
    Process, assert_refused, pipelined,
    wire::{HEALTH_CHECK, framed, prefix},
};

/// From this size on, the server gathers a message before it looks at it.
const LARGE_BYTES: usize = 128 << 10;

/// Pads `message` to exactly `len` bytes with a field that no request has.
fn padded(message: &impl Message, len: usize) -> Vec<u8> {
    let mut out = message.encode_to_vec();
    let room = len - out.len() - 2;
    bytes::encode(1000, &vec![0; room - prost::length_delimiter_len(room)], &mut out);
    assert_eq!(out.len(), len);
    out
}

fn ping(text: impl ToString) -> PipelineRequest {
    pipelined([PingRequest { message: Some(text.to_string()) }.into()])
}

#[tokio::test]
async fn a_message_may_be_as_large_as_the_limit_and_is_refused_unsent_if_larger() {
    let server = Process::start("");
    let wire = server.wire().await;
    for (method, limit) in
        [("DbSize", MAX_REQUEST_BYTES), ("Pipeline", MAX_REQUEST_BYTES), (HEALTH_CHECK, 1024)]
    {
        let request = if method == "Pipeline" { ping("") } else { PipelineRequest::default() };
        wire.ask(method, &padded(&request, limit)).await.unwrap();
        for len in [limit + 1, u32::MAX as usize] {
            let mut exchange = wire.open(method).await.unwrap();
            exchange.send(prefix(len));
            let message = assert_refused(exchange.outcome().await, Reason::LimitExceeded);
            assert!(message.contains(&limit.to_string()), "{message}");
        }
    }
}

#[tokio::test]
async fn a_message_that_would_swell_is_refused() {
    let server = Process::start("");
    let wire = server.wire().await;
    let commands = |count| b"\x0a\x00".repeat(count);
    wire.ask("Pipeline", &commands(MAX_COMMANDS_A_MESSAGE)).await.unwrap();
    let refusal = wire.ask("Pipeline", &commands(MAX_COMMANDS_A_MESSAGE + 1)).await;
    assert!(assert_refused(refusal, Reason::LimitExceeded).contains("commands"));

    let half = transaction(vec![Command::default(); MAX_COMMANDS_A_MESSAGE / 2]);
    let nested = pipelined([half.clone().into(), half.into()]).encode_to_vec();
    assert_refused(wire.ask("Pipeline", &nested).await, Reason::LimitExceeded);

    let key_and_members =
        |items: usize| [&b"\x0a\x01s"[..], &b"\x12\x00".repeat(items - 1)].concat();
    wire.ask("SRem", &key_and_members(MAX_ITEMS_A_MESSAGE)).await.unwrap();
    let refusal = wire.ask("SRem", &key_and_members(MAX_ITEMS_A_MESSAGE + 1)).await;
    assert!(assert_refused(refusal, Reason::LimitExceeded).contains("members"));
}

#[tokio::test]
async fn garbage_and_deep_nesting_are_bad_input() {
    let server = Process::start("");
    let wire = server.wire().await;
    for garbage in [&b"\xff\xff"[..], b"\x0a\x01\xff", b"\x0a\x7fz", &[0x0b; 100_000]] {
        assert_refused(wire.ask("ZCard", garbage).await, Reason::InvalidValue);
    }
    let deep = (0..200).fold(transaction([]), |inner, _| transaction([inner.into()]));
    assert_refused(wire.ask("Transaction", &deep.encode_to_vec()).await, Reason::InvalidValue);
}

#[tokio::test]
async fn messages_arrive_whole_wherever_they_are_split() {
    let server = Process::start("");
    let wire = server.wire().await;
    let sizes = [100, LARGE_BYTES, LARGE_BYTES + 1, 100, LARGE_BYTES - 1];
    let (mut stream, mut starts) = (framed(&[]), vec![0]);
    for (number, size) in sizes.into_iter().enumerate() {
        starts.push(stream.len());
        stream.extend(framed(&padded(&ping(number), size)));
    }
    // Each border alone, from the last byte of a message to the first of the next; then all at once.
    let mut borders: Vec<_> =
        starts.iter().flat_map(|start| start.saturating_sub(1)..start + 7).collect();
    borders.sort();
    borders.dedup();
    for cuts in borders.chunks(1).chain([&borders[..]]) {
        let (mut exchange, mut sent) = (wire.open("Pipeline").await.unwrap(), 0);
        for &cut in cuts {
            exchange.send(stream[sent..cut].to_vec());
            sent = cut;
        }
        exchange.end_with(stream[sent..].to_vec());
        let mut echoes = String::new();
        while let Some(message) = exchange.next().await.unwrap() {
            for reply in PipelineResponse::decode(&message[..]).unwrap().replies {
                echoes += take::<PingResponse>(reply).message();
            }
        }
        assert_eq!(echoes, "01234", "cut at {cuts:?}");
    }
}

#[tokio::test]
async fn a_message_that_is_cut_short_is_refused() {
    let server = Process::start("");
    let wire = server.wire().await;
    for (size, sent) in [(100, 3), (100, 5), (100, 104), (LARGE_BYTES, 5), (LARGE_BYTES, 9000)] {
        let mut exchange = wire.open("SAdd").await.unwrap();
        exchange.end_with(framed(&padded(&sadd("s", ["m"]), size))[..sent].to_vec());
        assert_refused(exchange.outcome().await, Reason::InvalidValue);
    }
    assert_eq!(wire.info().await.keys, Some(0));
}

#[tokio::test]
async fn an_unfinished_request_is_cut_off_but_a_resting_pipeline_is_not() {
    let server = Process::start("--stall-timeout 500ms");
    let wire = server.wire().await;
    let mut resting = wire.open("Pipeline").await.unwrap();
    resting.send(framed(&ping("").encode_to_vec()));
    resting.next().await.unwrap();
    let mut unfinished = Vec::new();
    for (method, start) in [
        ("Pipeline", prefix(LARGE_BYTES)),
        ("Pipeline", vec![0]),
        ("Ping", prefix(100)),
        ("Ping", framed(&[])),
        (HEALTH_CHECK, vec![]),
    ] {
        unfinished.push(wire.open(method).await.unwrap());
        unfinished.last_mut().unwrap().send(start);
    }
    for mut exchange in unfinished {
        assert_refused(exchange.outcome().await, Reason::ReaderStalled);
    }
    resting.end_with(framed(&ping("").encode_to_vec()));
    resting.outcome().await.unwrap();
}

#[tokio::test]
async fn headers_have_a_limit() {
    let server = Process::start("");
    let with = async |len| server.wire().await.with("note", "x".repeat(len)).ask("Ping", &[]).await;
    with(MAX_HEADER_BYTES as usize - 512).await.unwrap();
    assert!(with(MAX_HEADER_BYTES as usize).await.unwrap_err().message().contains("431"));
}
