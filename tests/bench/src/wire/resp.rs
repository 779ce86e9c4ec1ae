//! Redis's protocol (RESP2), with one connection for each caller.

use std::{mem, net::SocketAddr};

use anyhow::{Context, Result, ensure};
use bytes::{Buf, BytesMut};
use redis_protocol::resp2::{
    decode::decode,
    encode::extend_encode_borrowed,
    types::{ARRAY_BYTE, BorrowedFrame},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{Answer, Batch, Wire};
use crate::work::Operation;

const READ_BYTES: usize = 64 << 10;

pub struct Resp {
    socket: TcpStream,
    output: Vec<u8>,
    input: BytesMut,
    decoder: Decoder,
}

impl Wire for Resp {
    type Call = Batch;

    async fn connect(address: SocketAddr, callers: usize) -> Result<Vec<Self>> {
        let mut wires = Vec::new();
        for _ in 0..callers {
            let socket = TcpStream::connect(address).await?;
            socket.set_nodelay(true)?;
            let (output, input, decoder) = Default::default();
            wires.push(Self { socket, output, input, decoder });
        }
        Ok(wires)
    }

    fn encode_call(operation: &Operation) -> Result<Batch> {
        Self::encode_batch(std::slice::from_ref(operation))
    }

    async fn call(&mut self, call: &Batch) -> Result<()> {
        self.queue(call)?;
        let mut replies = 0;
        while replies < call.replies {
            replies += self.exchange().await?;
        }
        Ok(())
    }

    fn encode_batch(operations: &[Operation]) -> Result<Batch> {
        let (mut bytes, mut replies) = (BytesMut::new(), 0);
        for words in operations.iter().flat_map(commands) {
            let words: Vec<_> =
                words.iter().map(|word| BorrowedFrame::BulkString(word.as_bytes())).collect();
            extend_encode_borrowed(&mut bytes, &BorrowedFrame::Array(&words), false)?;
            replies += 1;
        }
        Ok(Batch { bytes: bytes.freeze(), replies })
    }

    async fn open_pipeline(&mut self) -> Result<()> {
        Ok(())
    }

    fn queue(&mut self, batch: &Batch) -> Result<()> {
        self.output.extend_from_slice(&batch.bytes);
        Ok(())
    }

    async fn exchange(&mut self) -> Result<usize> {
        // Redis reads on however many replies wait, so writing first cannot deadlock.
        self.socket.write_all(&self.output).await?;
        self.output.clear();
        self.input.reserve(READ_BYTES);
        ensure!(self.socket.read_buf(&mut self.input).await? > 0, "the connection was closed");
        let before = self.decoder.replies.len();
        self.decoder.feed(&mut self.input)?;
        Ok(self.decoder.replies.len() - before)
    }

    fn answers(&mut self, operations: &[Operation]) -> Result<Vec<Answer>> {
        let mut replies = mem::take(&mut self.decoder.replies).into_iter();
        // Of a transaction's replies, only EXEC's tells anything.
        let last = |operation| replies.nth(commands(operation).count() - 1);
        let answers = operations.iter().map(last).collect::<Option<_>>();
        ensure!(replies.len() == 0, "more replies than commands");
        answers.context("fewer replies than commands")
    }
}

fn commands(operation: &Operation) -> impl Iterator<Item = Vec<&str>> {
    let bracket = |verb| operation.is_transaction().then(|| vec![verb]);
    bracket("MULTI").into_iter().chain(operation.commands()).chain(bracket("EXEC"))
}

/// Gives the codec one element at a time. On a whole array it would start over after each read,
/// and a peer's long reply would seem to take quadratic time.
#[derive(Default)]
struct Decoder {
    /// The arrays begun, outermost first, each with its full length.
    open: Vec<(Vec<Answer>, usize)>,
    replies: Vec<Answer>,
}

impl Decoder {
    /// Consumes every whole element of `input`.
    fn feed(&mut self, input: &mut BytesMut) -> Result<()> {
        let mut rest = &input[..];
        loop {
            if let [ARRAY_BYTE, b'1'..=b'9', ..] = rest {
                let Some(end) = rest.iter().position(|&byte| byte == b'\n') else { break };
                let length = str::from_utf8(&rest[1..end - 1])?.parse()?;
                self.open.push((Vec::with_capacity(length), length));
                rest = &rest[end + 1..];
            } else {
                let Some((element, used)) = decode(rest)? else { break };
                self.push(element);
                rest = &rest[used..];
            }
        }
        input.advance(input.len() - rest.len());
        Ok(())
    }

    fn push(&mut self, mut element: Answer) {
        while let Some((elements, length)) = self.open.last_mut() {
            elements.push(element);
            if elements.len() < *length {
                return;
            }
            element = Answer::Array(mem::take(elements));
            self.open.pop();
        }
        self.replies.push(element);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_are_the_same_however_the_reads_cut_them() {
        let stream = b":7\r\n*2\r\n$1\r\n0\r\n*2\r\n$3\r\n*1\n\r\n$-1\r\n*0\r\n*-1\r\n+OK\r\n";
        let bulk = |text: &str| Answer::BulkString(text.into());
        let expected = [
            Answer::Integer(7),
            Answer::Array(vec![bulk("0"), Answer::Array(vec![bulk("*1\n"), Answer::Null])]),
            Answer::Array(vec![]),
            Answer::Null,
            Answer::SimpleString("OK".into()),
        ];
        for read_bytes in 1..=stream.len() {
            let (mut decoder, mut input) = (Decoder::default(), BytesMut::new());
            for read in stream.chunks(read_bytes) {
                input.extend_from_slice(read);
                decoder.feed(&mut input).unwrap();
            }
            assert_eq!(decoder.replies, expected, "reads of {read_bytes} bytes");
        }
    }
}
