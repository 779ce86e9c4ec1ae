//! A response in its wire form, which its own RPC sends as it is and a pipeline wraps in a `Reply`.

use prost::{
    Message,
    encoding::{
        WireType, decode_key, decode_varint, encode_key, encode_varint, encoded_len_varint, key_len,
    },
};
use zset_proto::v1::Reply;

pub(crate) struct Chunk {
    /// The response's field in `Reply`.
    pub field: u32,
    pub response: Vec<u8>,
    pub more: bool,
}

impl From<Reply> for Chunk {
    fn from(reply: Reply) -> Self {
        let mut response = reply.encode_to_vec();
        let mut rest = &response[..];
        let (field, _) = decode_key(&mut rest).expect("a reply has one field");
        decode_varint(&mut rest).expect("which is a message");
        response.drain(..response.len() - rest.len());
        Self { field, response, more: false }
    }
}

impl Chunk {
    /// Its size as a `Reply`.
    pub fn reply_len(&self) -> usize {
        key_len(self.field) + encoded_len_varint(self.response.len() as u64) + self.response.len()
    }

    pub fn encode_as_reply(&self, out: &mut Vec<u8>) {
        encode_key(self.field, WireType::LengthDelimited, out);
        encode_varint(self.response.len() as u64, out);
        out.extend_from_slice(&self.response);
    }

    pub fn to_reply(&self) -> Reply {
        let mut reply = Vec::with_capacity(self.reply_len());
        self.encode_as_reply(&mut reply);
        Reply::decode(&reply[..]).expect("written to the schema")
    }
}
