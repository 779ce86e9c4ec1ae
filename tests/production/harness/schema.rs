//! A valid request for every method, made from the schema's descriptors alone.

use std::{collections::HashMap, sync::LazyLock};

use prost::{
    Message,
    encoding::{bytes, double, int64},
};
use prost_types::{
    DescriptorProto, FieldDescriptorProto, FileDescriptorSet, field_descriptor_proto::Type,
    method_options::IdempotencyLevel,
};

const KEY_FIELDS: [&str; 4] = ["key", "keys", "source", "destination"];
const OTHER_TEXT_FIELDS: [&str; 8] =
    ["member", "members", "min", "max", "pattern", "message", "token", "peer_address"];
/// Options that exclude others, or would make a command wait.
const LEFT_UNSET: [&str; 10] = [
    "prefix",
    "wait",
    "after",
    "weights",
    "rank",
    "due",
    "lease_end",
    "attempts",
    "member_ttl",
    "idempotency_key",
];

static SCHEMA: LazyLock<FileDescriptorSet> =
    LazyLock::new(|| FileDescriptorSet::decode(zset_proto::DESCRIPTORS).unwrap());
static MESSAGES: LazyLock<HashMap<String, &DescriptorProto>> = LazyLock::new(|| {
    let messages = SCHEMA.file.iter().flat_map(|file| {
        file.message_type.iter().map(|it| (format!(".{}.{}", file.package(), it.name()), it))
    });
    messages.collect()
});

pub struct Method {
    pub path: String,
    pub name: &'static str,
    pub is_admin: bool,
    pub is_read: bool,
    input: &'static str,
}

pub fn methods() -> Vec<Method> {
    let mut methods = Vec::new();
    for file in &SCHEMA.file {
        for service in &file.service {
            methods.extend(service.method.iter().map(|method| Method {
                path: format!("{}.{}/{}", file.package(), service.name(), method.name()),
                name: method.name(),
                is_admin: service.name() != "ZSetService",
                is_read: method.options.as_ref().map(|options| options.idempotency_level())
                    == Some(IdempotencyLevel::NoSideEffects),
                input: method.input_type(),
            }));
        }
    }
    methods
}

impl Method {
    /// `key` names each key in turn. Nested commands are ZAdds.
    pub fn request(&self, key: &mut dyn FnMut() -> String) -> Vec<u8> {
        sample(self.input, key)
    }

    /// The request as a `Command`, if it can be one.
    pub fn command(&self, request: &[u8]) -> Option<zset_proto::v1::Command> {
        let fields = &MESSAGES[".zset.v1.Command"].field;
        let field = fields.iter().find(|field| field.type_name() == self.input)?;
        let mut command = Vec::new();
        bytes::encode(field.number() as u32, &request.to_vec(), &mut command);
        Some(Message::decode(&command[..]).unwrap())
    }
}

fn sample(message: &str, key: &mut dyn FnMut() -> String) -> Vec<u8> {
    if message == ".google.protobuf.Duration" {
        return prost_types::Duration { seconds: 0, nanos: 1_000_000 }.encode_to_vec();
    }
    let (mut out, mut oneofs) = (Vec::new(), Vec::new());
    for field in &MESSAGES[message].field {
        let is_second_choice = field.oneof_index.is_some() && oneofs.contains(&field.oneof_index);
        oneofs.push(field.oneof_index);
        if !is_second_choice && !LEFT_UNSET.contains(&field.name()) {
            let times = if ["keys", "guards"].contains(&field.name()) { 2 } else { 1 };
            (0..times).for_each(|_| fill(field, key, &mut out));
        }
    }
    out
}

fn fill(field: &FieldDescriptorProto, key: &mut dyn FnMut() -> String, out: &mut Vec<u8>) {
    let (tag, name) = (field.number() as u32, field.name());
    match field.r#type() {
        Type::String if KEY_FIELDS.contains(&name) => bytes::encode(tag, &key().into_bytes(), out),
        Type::String if OTHER_TEXT_FIELDS.contains(&name) => {
            bytes::encode(tag, &b"1".to_vec(), out)
        }
        Type::Message => bytes::encode(tag, &sample(field.type_name(), key), out),
        Type::Double => double::encode(tag, &1.0, out),
        Type::Int64 | Type::Enum => int64::encode(tag, &1, out),
        Type::Bool => int64::encode(tag, &0, out),
        _ => panic!("is the new field `{name}` a key? If it is, the access rules must know"),
    }
}
