//! gRPC straight on HTTP/2. A tonic channel spends more on a call than the server does, and would
//! be what the rows measure; the Rust client has a row of its own.

use std::{mem, net::SocketAddr};

use anyhow::{Context, Result, bail, ensure};
use bytes::{Buf, BufMut, Bytes, BytesMut};
use h2::{
    RecvStream, SendStream,
    client::{ResponseFuture, SendRequest},
};
use http::{
    HeaderMap, HeaderValue, Request, Uri,
    header::{CONTENT_TYPE, TE},
    uri::{Authority, PathAndQuery, Scheme},
};
use prost::Message;
use tokio::net::TcpStream;
use zset_cli::Blocking;
use zset_proto::{
    Response,
    v1::{self, Reply, command::Kind},
};

use super::{
    Answer, Batch, Wire,
    translation::{self, translate},
};
use crate::work::Operation;

const MAX_CONNECTIONS: usize = 4;
/// The flow-control windows of a stock tonic client.
const STREAM_WINDOW_BYTES: u32 = 2 << 20;
const CONNECTION_WINDOW_BYTES: u32 = 5 << 20;
/// A flag for compression, then the length.
const PREFIX_BYTES: usize = 5;

macro_rules! path {
    ($rpc:literal) => {
        const { PathAndQuery::from_static(concat!("/zset.v1.ZSetService/", $rpc)) }
    };
}

pub struct Grpc {
    connection: SendRequest<Bytes>,
    authority: Authority,
    pipeline: Option<(SendStream<Bytes>, Messages)>,
    /// In the groups they came in, which saves copying them.
    replies: Vec<Vec<Reply>>,
}

/// A request to a command's own RPC.
pub struct Call {
    path: PathAndQuery,
    body: Bytes,
    decode: fn(Bytes) -> Result<Reply>,
}

impl Call {
    fn new<R: Response>(path: PathAndQuery, request: &impl Message) -> Self {
        Self { path, body: frame(request), decode: |message| Ok(R::decode(message)?.into()) }
    }
}

macro_rules! own_rpcs {
    ($(($name:literal, $variant:ident, $method:ident, $request:ident, $response:ident,
        $($rest:tt)*))*) => {
        fn own_rpc(command: &Kind) -> Call {
            match command {
                $(Kind::$variant(request) => Call::new::<v1::$response>(path!($name), request),)*
            }
        }
    };
}
zset_proto::with_commands!(own_rpcs);

impl Grpc {
    async fn start(&mut self, path: PathAndQuery) -> Result<(ResponseFuture, SendStream<Bytes>)> {
        let uri = Uri::builder().scheme(Scheme::HTTP).authority(self.authority.clone());
        let request = Request::post(uri.path_and_query(path).build()?)
            .header(CONTENT_TYPE, const { HeaderValue::from_static("application/grpc") })
            .header(TE, const { HeaderValue::from_static("trailers") });
        std::future::poll_fn(|context| self.connection.poll_ready(context)).await?;
        Ok(self.connection.send_request(request.body(())?, false)?)
    }
}

impl Wire for Grpc {
    type Call = Call;

    async fn connect(address: SocketAddr, callers: usize) -> Result<Vec<Self>> {
        let mut connections = Vec::new();
        for _ in 0..callers.min(MAX_CONNECTIONS) {
            let socket = TcpStream::connect(address).await?;
            socket.set_nodelay(true)?;
            let (connection, driver) = h2::client::Builder::new()
                .initial_window_size(STREAM_WINDOW_BYTES)
                .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
                .handshake(socket)
                .await?;
            tokio::spawn(driver);
            connections.push(connection);
        }
        let authority: Authority = address.to_string().parse()?;
        let wire = |connection| Self {
            connection,
            authority: authority.clone(),
            pipeline: None,
            replies: Vec::new(),
        };
        Ok(connections.into_iter().cycle().take(callers).map(wire).collect())
    }

    fn encode_call(operation: &Operation) -> Result<Call> {
        Ok(match translation::parse(operation)?.request {
            zset_cli::Request::Command(v1::Command { kind: Some(kind), .. }) => own_rpc(&kind),
            zset_cli::Request::Blocking(Blocking::PopMin(request)) => {
                Call { path: path!("BZPopMin"), body: frame(&request), decode: decode_waited_pop }
            }
            zset_cli::Request::Blocking(Blocking::Claim(request)) => {
                own_rpc(&Kind::Zclaim(request))
            }
            _ => bail!("the benchmark has no call for {operation}"),
        })
    }

    async fn call(&mut self, call: &Call) -> Result<()> {
        let (response, mut body) = self.start(call.path.clone()).await?;
        body.send_data(call.body.clone(), true)?;
        let mut messages = Messages::of(response).await?;
        let mut chunks = Vec::with_capacity(1);
        while let Some(message) = messages.next().await? {
            chunks.push((call.decode)(message)?);
        }
        self.replies.push(chunks);
        Ok(())
    }

    fn encode_batch(operations: &[Operation]) -> Result<Batch> {
        let commands = operations.iter().map(translate).collect::<Result<_>>()?;
        Ok(Batch { bytes: frame(&v1::PipelineRequest { commands }), replies: operations.len() })
    }

    async fn open_pipeline(&mut self) -> Result<()> {
        let (response, requests) = self.start(path!("Pipeline")).await?;
        self.pipeline = Some((requests, Messages::of(response).await?));
        Ok(())
    }

    fn queue(&mut self, batch: &Batch) -> Result<()> {
        let (requests, _) = self.pipeline.as_mut().context("no pipeline is open")?;
        Ok(requests.send_data(batch.bytes.clone(), false)?)
    }

    async fn exchange(&mut self) -> Result<usize> {
        let (_, messages) = self.pipeline.as_mut().context("no pipeline is open")?;
        let message = messages.next().await?.context("the pipeline ended early")?;
        let replies = v1::PipelineResponse::decode(message)?.replies;
        let completed = replies.iter().filter(|reply| !reply.more()).count();
        self.replies.push(replies);
        Ok(completed)
    }

    fn answers(&mut self, operations: &[Operation]) -> Result<Vec<Answer>> {
        translation::answers(operations, mem::take(&mut self.replies).into_iter().flatten())
    }
}

/// `Reply` has no kind for a pop that waits; zset-cli reads it as the same pop without the wait.
fn decode_waited_pop(message: Bytes) -> Result<Reply> {
    let v1::BzPopMinResponse { key, entry } = Message::decode(message)?;
    Ok(v1::ZmPopResponse { key, entries: entry.into_iter().collect() }.into())
}

fn frame(message: &impl Message) -> Bytes {
    let length = message.encoded_len();
    let mut framed = Vec::with_capacity(PREFIX_BYTES + length);
    framed.put_u8(0);
    framed.put_u32(length.try_into().expect("a request is under 4 GiB"));
    message.encode(&mut framed).expect("a Vec grows");
    framed.into()
}

/// The messages of a response.
struct Messages {
    body: RecvStream,
    input: BytesMut,
}

impl Messages {
    async fn of(response: ResponseFuture) -> Result<Self> {
        let (head, body) = response.await?.into_parts();
        ensure_ok(&head.headers)?;
        Ok(Self { body, input: BytesMut::new() })
    }

    /// `None` once the call has ended with OK.
    async fn next(&mut self) -> Result<Option<Bytes>> {
        loop {
            if let Some(mut length) = self.input.get(1..PREFIX_BYTES) {
                let length = length.get_u32() as usize;
                if self.input.len() >= PREFIX_BYTES + length {
                    self.input.advance(PREFIX_BYTES);
                    return Ok(Some(self.input.split_to(length).freeze()));
                }
            }
            let Some(data) = self.body.data().await.transpose()? else { break };
            self.body.flow_control().release_capacity(data.len())?;
            self.input.extend_from_slice(&data);
        }
        ensure_ok(&self.body.trailers().await?.context("the call ended without a status")?)?;
        ensure!(self.input.is_empty(), "the call ended inside a message");
        Ok(None)
    }
}

fn ensure_ok(headers: &HeaderMap) -> Result<()> {
    if headers.get("grpc-status").is_some_and(|code| code != "0") {
        return Err(tonic::Status::from_header_map(headers).context("a bad status")?.into());
    }
    Ok(())
}
