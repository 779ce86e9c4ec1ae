//! Decodes requests, after making sure that they will not swell: two bytes on the wire can be an
//! empty command of hundreds in memory.

use prost::{
    DecodeError, Message,
    encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field},
};
use zset_proto::{
    Numbered, Reason,
    v1::{Claim, Command, TransactionRequest},
};

use crate::{
    capacity::Memory,
    error::{Error, Result},
    limits::{MAX_COMMANDS_A_MESSAGE, MAX_ITEMS_A_MESSAGE},
    work,
};

/// A smaller message swells to a megabyte or so at worst.
const COUNTED_BYTES: usize = 8 << 10;
const BYTES_A_MEMBER_OF_WORK: usize = 128;
/// The field `commands` of `PipelineRequest` and of `TransactionRequest`.
const PIPELINE_COMMANDS: u32 = 1;
const TRANSACTION_COMMANDS: u32 = 2;
/// A pipeline holds a transaction, which holds one more, to be refused with a clear error.
const MAX_NESTING: usize = 3;

/// Where in a message there are commands.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Pipeline,
    Transaction,
    Flat,
}

impl Shape {
    pub fn of_command(field: u32) -> Self {
        if field == TransactionRequest::FIELD { Self::Transaction } else { Self::Flat }
    }
}

pub(super) fn decode<M: Message + Default>(
    message: &[u8],
    shape: Shape,
    memory: &Memory,
) -> Result<M> {
    let mut decoded = M::default();
    merge(&mut decoded, message, shape, memory)?;
    Ok(decoded)
}

/// Repeated fields are added to.
pub(super) fn merge(
    decoded: &mut impl Message,
    message: &[u8],
    shape: Shape,
    memory: &Memory,
) -> Result<()> {
    let (mut tally, mut _room) = (Tally::default(), None);
    if message.len() >= COUNTED_BYTES {
        work::sized(message.len() / BYTES_A_MEMBER_OF_WORK, || tally.add(message, shape, 0))?;
        // The largest item, in vectors that may be half empty.
        let bytes =
            2 * (tally.commands * size_of::<Command>() + tally.items * size_of::<Claim>() / 2);
        _room = Some(memory.reserve(bytes + message.len(), "a request of this size")?);
    }
    work::sized(tally.items / 8, || decoded.merge(message)).map_err(malformed)
}

fn malformed(error: DecodeError) -> Error {
    Error::new(Reason::InvalidValue, error)
}

#[derive(Default)]
struct Tally {
    commands: usize,
    items: usize,
}

impl Tally {
    fn add(&mut self, message: &[u8], shape: Shape, depth: usize) -> Result<()> {
        if depth > MAX_NESTING {
            return Err(Error::new(
                Reason::NotAllowedHere,
                "Transaction cannot run in a transaction",
            ));
        }
        visit_messages(message, |field, content| {
            let ((Shape::Pipeline, PIPELINE_COMMANDS) | (Shape::Transaction, TRANSACTION_COMMANDS)) =
                (shape, field)
            else {
                return count(&mut self.items, MAX_ITEMS_A_MESSAGE, "entries, members and keys");
            };
            count(&mut self.commands, MAX_COMMANDS_A_MESSAGE, "commands")?;
            visit_messages(content, |field, request| {
                self.add(request, Shape::of_command(field), depth + 1)
            })
        })
    }
}

#[inline]
fn count(count: &mut usize, limit: usize, what: &str) -> Result<()> {
    *count += 1;
    if *count > limit {
        let message = format_args!("one request message may hold at most {limit} {what}");
        return Err(Error::new(Reason::LimitExceeded, message));
    }
    Ok(())
}

/// Visits the fields that have a length: messages and strings.
#[inline]
fn visit_messages(
    mut message: &[u8],
    mut visit: impl FnMut(u32, &[u8]) -> Result<()>,
) -> Result<()> {
    while !message.is_empty() {
        match decode_key(&mut message).map_err(malformed)? {
            (field, WireType::LengthDelimited) => {
                let len = decode_varint(&mut message).map_err(malformed)? as usize;
                let content = message.split_off(..len);
                visit(
                    field,
                    content.ok_or_else(|| Error::invalid("request", "ends inside a field"))?,
                )?;
            }
            (field, other) => skip_field(other, field, &mut message, DecodeContext::default())
                .map_err(malformed)?,
        }
    }
    Ok(())
}
