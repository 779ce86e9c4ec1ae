//! The generated stubs with their default settings, and short ways to write common requests.

use tonic::transport::Channel;
use zset_proto::{
    Call, Response,
    v1::{z_set_service_client::ZSetServiceClient, *},
};

pub type Stub = ZSetServiceClient<Channel>;

/// Opens a connection of its own.
pub async fn connect(address: &str) -> Stub {
    Stub::connect(format!("http://{address}")).await.unwrap()
}

/// Runs commands through one pipeline, and gives all replies and chunks.
pub async fn pipeline(stub: &Stub, commands: impl IntoIterator<Item = Command>) -> Vec<Reply> {
    let (mut commands, mut requests) = (commands.into_iter().peekable(), Vec::new());
    while commands.peek().is_some() {
        requests.push(PipelineRequest { commands: commands.by_ref().take(100).collect() });
    }
    let call = stub.clone().pipeline(tokio_stream::iter(requests)).await;
    let (mut responses, mut replies) = (call.unwrap().into_inner(), Vec::new());
    while let Some(response) = responses.message().await.unwrap() {
        replies.extend(response.replies);
    }
    replies
}

/// Runs a command whose reply is one message.
pub async fn call<C: Call>(stub: &Stub, request: C) -> C::Response {
    let [reply] = pipeline(stub, [request.into()]).await.try_into().unwrap();
    take(reply)
}

/// Runs a command that must fail.
pub async fn refused(stub: &Stub, command: impl Into<Command>) -> Error {
    match pipeline(stub, [command.into()]).await.remove(0).kind {
        Some(reply::Kind::Error(error)) => error,
        other => panic!("not refused: {other:?}"),
    }
}

pub fn take<R: Response>(reply: Reply) -> R {
    if let Some(reply::Kind::Error(error)) = &reply.kind {
        panic!("{error:?}");
    }
    R::from_reply(reply).unwrap()
}

pub fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|item| item.to_string()).collect()
}

pub fn entry(member: impl ToString, score: f64) -> Entry {
    Entry { member: Some(member.to_string()), score: Some(score), ..Default::default() }
}

pub fn zadd(key: &str, entries: impl IntoIterator<Item = Entry>) -> ZAddRequest {
    ZAddRequest { key: key.into(), entries: entries.into_iter().collect(), ..Default::default() }
}

pub fn sadd(key: &str, members: impl IntoIterator<Item = impl ToString>) -> SAddRequest {
    SAddRequest {
        key: key.into(),
        members: members.into_iter().map(|m| m.to_string()).collect(),
        ..Default::default()
    }
}

pub fn zrange(key: &str) -> ZRangeRequest {
    ZRangeRequest { key: key.into(), ..Default::default() }
}

pub fn expire(key: &str, millis: i64) -> ExpireRequest {
    let when = Some(expire_request::When::Ttl(duration(millis)));
    ExpireRequest { key: key.into(), when, ..Default::default() }
}

pub fn transaction(commands: impl IntoIterator<Item = Command>) -> TransactionRequest {
    TransactionRequest { guards: vec![], commands: commands.into_iter().collect() }
}

pub fn duration(millis: i64) -> prost_types::Duration {
    prost_types::Duration { seconds: millis / 1000, nanos: (millis % 1000) as i32 * 1_000_000 }
}

/// The entry that [`fill`] puts at `rank`.
pub fn numbered(rank: usize) -> Entry {
    entry(format!("member:{rank:09}"), rank as f64)
}

pub async fn fill(stub: &Stub, key: &str, len: usize) {
    let chunk = |start| zadd(key, (start..len.min(start + 1000)).map(numbered)).into();
    for reply in pipeline(stub, (0..len).step_by(1000).map(chunk)).await {
        take::<ZAddResponse>(reply);
    }
}

pub async fn zcard(stub: &Stub, key: &str) -> i64 {
    call(stub, ZCardRequest { key: key.into() }).await.count()
}

/// All entries of a key of either type.
pub async fn entries(stub: &Stub, key: &str) -> Vec<Entry> {
    let chunks = pipeline(stub, [ZDiffRequest { keys: strings(&[key]) }.into()]).await;
    chunks.into_iter().flat_map(|chunk| take::<ZDiffResponse>(chunk).entries).collect()
}

pub async fn keys(stub: &Stub) -> Vec<String> {
    let chunks = pipeline(stub, [ScanRequest::default().into()]).await;
    let mut keys: Vec<_> =
        chunks.into_iter().flat_map(|chunk| take::<ScanResponse>(chunk).keys).collect();
    keys.sort();
    keys
}

/// Everything that can be told about a key.
#[derive(Debug, Clone, PartialEq)]
pub struct KeyDump {
    pub key: String,
    pub r#type: KeyType,
    pub expires: Option<prost_types::Timestamp>,
    pub entries: Vec<Entry>,
}

pub async fn dump(stub: &Stub) -> Vec<KeyDump> {
    let mut dump = Vec::new();
    for key in keys(stub).await {
        let r#type = call(stub, TypeRequest { key: key.clone() }).await.r#type();
        let expires = call(stub, TtlRequest { key: key.clone() }).await.at;
        dump.push(KeyDump { entries: entries(stub, &key).await, key, r#type, expires });
    }
    dump
}
