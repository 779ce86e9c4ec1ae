//! gRPC on bare HTTP/2: any path, any bytes, in frames of any size.

use h2::{
    RecvStream, SendStream,
    client::{ResponseFuture, SendRequest},
};
use hyper::{Request, body::Bytes};
use prost::Message;
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::{Code, Status};
use zset_proto::v1::InfoResponse;

pub const HEALTH_CHECK: &str = "grpc.health.v1.Health/Check";
pub const HEALTH_WATCH: &str = "grpc.health.v1.Health/Watch";

/// One connection, which closes abruptly when dropped.
pub struct Wire {
    sender: SendRequest<Bytes>,
    /// Sent with every call.
    pub headers: Vec<(&'static str, String)>,
    _driver: AbortOnDropHandle<()>,
}

/// A call under way. What is not taken from it is not acknowledged, so its stream stalls.
pub struct Exchange {
    pub requests: SendStream<Bytes>,
    response: ResponseFuture,
    replies: Option<RecvStream>,
    unread: Vec<u8>,
}

/// A message behind its prefix.
pub fn framed(message: &[u8]) -> Vec<u8> {
    [&prefix(message.len())[..], message].concat()
}

pub fn prefix(len: usize) -> Vec<u8> {
    [&[0][..], &(len as u32).to_be_bytes()].concat()
}

impl Wire {
    pub async fn connect(address: &str) -> Self {
        Self::try_connect(address).await.unwrap()
    }

    pub async fn try_connect(address: &str) -> anyhow::Result<Self> {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        let mut builder = h2::client::Builder::new();
        // One stalled stream should not stall the others.
        let (sender, driver) =
            builder.initial_connection_window_size(1 << 30).handshake(socket).await?;
        let _driver = AbortOnDropHandle::new(tokio::spawn(async { _ = driver.await }));
        Ok(Self { sender, headers: Vec::new(), _driver })
    }

    pub fn with(mut self, header: &'static str, value: impl ToString) -> Self {
        self.headers.push((header, value.to_string()));
        self
    }

    pub fn max_calls(&self) -> usize {
        self.sender.current_max_send_streams()
    }

    /// `method` is a path, or just the name of a method of `ZSetService`.
    pub async fn open(&self, method: &str) -> Result<Exchange, Status> {
        let service = if method.contains('/') { "" } else { "zset.v1.ZSetService/" };
        let mut request = Request::post(format!("http://localhost/{service}{method}"));
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let request = request.header("content-type", "application/grpc").body(()).unwrap();
        let (response, requests) =
            self.sender.clone().ready().await?.send_request(request, false)?;
        Ok(Exchange { requests, response, replies: None, unread: Vec::new() })
    }

    /// Sends a whole request. A `Vec<u8>` would be a message too, so raw bytes take [`Self::open`].
    pub async fn begin(&self, method: &str, request: &impl Message) -> Exchange {
        let mut exchange = self.open(method).await.unwrap();
        exchange.end_with(framed(&request.encode_to_vec()));
        exchange
    }

    /// The first reply to an encoded request.
    pub async fn ask(&self, method: &str, request: &[u8]) -> Result<Vec<u8>, Status> {
        let mut exchange = self.open(method).await?;
        exchange.end_with(framed(request));
        Ok(exchange.next().await?.expect("a reply"))
    }

    pub async fn info(&self) -> InfoResponse {
        InfoResponse::decode(&self.ask("zset.v1.AdminService/Info", &[]).await.unwrap()[..])
            .unwrap()
    }
}

impl Exchange {
    /// A refusal may come before all is sent, and shows in the reply.
    pub fn send(&mut self, bytes: impl Into<Bytes>) {
        _ = self.requests.send_data(bytes.into(), false);
    }

    pub fn end_with(&mut self, bytes: impl Into<Bytes>) {
        _ = self.requests.send_data(bytes.into(), true);
    }

    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Status> {
        if self.replies.is_none() {
            let (head, replies) = (&mut self.response).await?.into_parts();
            if let Some(status) = Status::from_header_map(&head.headers) {
                return Err(status);
            } else if !head.status.is_success() {
                return Err(Status::unknown(head.status.to_string()));
            }
            self.replies = Some(replies);
        }
        let replies = self.replies.as_mut().unwrap();
        loop {
            if let Some(([_, len @ ..], rest)) = self.unread.split_first_chunk::<5>()
                && let Some(message) = rest.get(..u32::from_be_bytes(*len) as usize)
            {
                let message = message.to_vec();
                self.unread.drain(..5 + message.len());
                return Ok(Some(message));
            }
            let Some(data) = replies.data().await.transpose()? else {
                let status = Status::from_header_map(&replies.trailers().await?.unwrap()).unwrap();
                return if status.code() == Code::Ok { Ok(None) } else { Err(status) };
            };
            replies.flow_control().release_capacity(data.len())?;
            self.unread.extend_from_slice(&data);
        }
    }

    pub async fn reply<M: Message + Default>(&mut self) -> M {
        M::decode(&self.next().await.unwrap().unwrap()[..]).unwrap()
    }

    /// Reads to the end.
    pub async fn outcome(&mut self) -> Result<(), Status> {
        while self.next().await?.is_some() {}
        Ok(())
    }
}
