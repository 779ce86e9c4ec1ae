//! One HTTP/2 connection, and the one way that a call starts on it.

use std::{future::poll_fn, pin::pin, sync::Arc, time::Duration};

use futures_util::{Stream, TryStreamExt, future::Either, stream};
use http::uri::{PathAndQuery, Uri};
use tokio::time::{sleep, timeout};
use tonic::{
    Request, Status,
    client::Grpc,
    metadata::AsciiMetadataValue,
    transport::{Channel, ClientTlsConfig, Endpoint},
};
use tonic_prost::ProstCodec;
use zset_proto::{MAX_REQUEST_BYTES, Reason, v1};

use super::{
    Rpc,
    latest::latest,
    responses::{Monitor, Responses},
    shared::{MAX_COMMAND_BYTES, SharedStream},
};
use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Lets a wait or a watch notice that the server's machine is gone.
const TCP_KEEPALIVE: Duration = Duration::from_secs(60);
/// A longer timeout would overflow the clock or the `grpc-timeout` header.
pub(crate) const MAX_TIMEOUT: Duration = Duration::from_hours(10 * 365 * 24);
/// How far the server may run ahead of the reader of one reply.
const STREAM_WINDOW_BYTES: u32 = 4 << 20;
/// Room for many streams' windows, so that replies nobody reads do not hold up other calls.
const CONNECTION_WINDOW_BYTES: u32 = 1 << 30;
/// A chunk of a reply fits in one frame.
const MAX_FRAME_BYTES: u32 = 256 << 10;

#[derive(Debug, Clone)]
pub(crate) struct Connection {
    channel: Channel,
    address: Arc<str>,
    authorization: Option<AsciiMetadataValue>,
    timeout: Option<Duration>,
    shared: Option<SharedStream>,
}

impl Connection {
    pub async fn open(
        address: &str,
        uri: Uri,
        tls: Option<ClientTlsConfig>,
        authorization: Option<AsciiMetadataValue>,
    ) -> Result<Self, Error> {
        let mut endpoint = Endpoint::from(uri);
        if let Some(tls) = tls {
            endpoint = (endpoint.tls_config(tls.timeout(CONNECT_TIMEOUT)))
                .map_err(|error| Error::bad_tls(&error))?;
        }
        let channel = endpoint
            .connect_timeout(CONNECT_TIMEOUT)
            .tcp_nodelay(true)
            .tcp_keepalive(Some(TCP_KEEPALIVE))
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .max_frame_size(MAX_FRAME_BYTES)
            .connect()
            .await
            .map_err(|error| Error::unreachable(address, &error))?;
        Ok(Self { channel, address: address.into(), authorization, timeout: None, shared: None })
    }

    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout.min(MAX_TIMEOUT)), ..self.clone() }
    }

    pub fn with_shared_stream(&self) -> Self {
        let carrier = Self { timeout: None, shared: None, ..self.clone() };
        Self { shared: Some(SharedStream::spawn(carrier)), ..self.clone() }
    }

    /// The call over the shared stream, or the request back if it needs a call of its own.
    #[inline]
    pub fn share<R: Rpc>(
        &self,
        request: R,
    ) -> Either<impl Future<Output = Result<R::Response, Error>>, R> {
        let shared = self.shared.as_ref().filter(|_| request.encoded_len() <= MAX_COMMAND_BYTES);
        let Some(shared) = shared else { return Either::Right(request) };
        let command = match request.into_brief() {
            Either::Left(command) => command,
            Either::Right(request) => return Either::Right(request),
        };
        Either::Left(async move {
            let call = pin!(shared.call(command));
            let reply = match self.timeout {
                Some(limit) => timeout(limit, call).await.map_err(|_| Error::timed_out())?,
                None => call.await,
            };
            R::response(Error::check(reply?)?).ok_or_else(Error::bad_reply)
        })
    }

    /// Sends one request. On the wire, a unary reply is a stream of one message.
    pub async fn call<R: Rpc>(&self, request: R) -> Result<Responses<R::Response>, Error> {
        let bytes = request.encoded_len();
        if bytes > MAX_REQUEST_BYTES {
            let message = format!("the request has {bytes} bytes; the most is {MAX_REQUEST_BYTES}");
            return Err(v1::Error::new(Reason::LimitExceeded, message).into());
        }
        let wait = request.wait().and_then(|wait| wait.try_into().ok()).unwrap_or_default();
        self.start(stream::iter([request]), wait).await
    }

    pub async fn unary<R: Rpc>(&self, request: R) -> Result<R::Response, Error> {
        let responses = match self.share(request) {
            Either::Left(call) => return call.await,
            Either::Right(request) => self.call(request).await?,
        };
        let last = responses.try_fold(None, async |_, response| Ok(Some(response))).await?;
        last.ok_or_else(Error::bad_reply)
    }

    /// Starts a call without end. The timeout covers only its start.
    pub async fn watch(
        &self,
        request: v1::ZWatchRequest,
    ) -> Result<impl Stream<Item = Result<v1::ZWatchResponse, Error>> + use<>, Error> {
        let endless = Self { timeout: None, ..self.clone() };
        let start = async {
            let mut states = endless.call(request).await?;
            let first = states.try_next().await?.ok_or_else(Error::bad_reply)?;
            Ok(latest(first, states))
        };
        timeout(self.timeout.unwrap_or(MAX_TIMEOUT), start).await.map_err(|_| Error::timed_out())?
    }

    /// Returns the replies of each response message.
    pub async fn pipeline<S: Stream<Item = v1::PipelineRequest> + Send + 'static>(
        &self,
        requests: S,
    ) -> Result<impl Stream<Item = Result<Vec<v1::Reply>, Error>> + use<S>, Error> {
        let responses = self.start(requests, Duration::ZERO).await?;
        Ok(responses.map_ok(|response| response.replies).map_err(Error::interrupting_pipeline))
    }

    /// The timeout begins when `wait` is over.
    async fn start<R: Rpc>(
        &self,
        requests: impl Stream<Item = R> + Send + 'static,
        wait: Duration,
    ) -> Result<Responses<R::Response>, Error> {
        let deadline = self.timeout.map(|timeout| Box::pin(sleep(timeout + wait.min(MAX_TIMEOUT))));
        let mut monitor = Monitor { address: self.address.clone(), deadline };
        let mut request = Request::new(requests);
        if let Some(authorization) = &self.authorization {
            request.metadata_mut().insert("authorization", authorization.clone());
        }
        // Told a deadline, the server would end the wait ahead of it.
        if let Some(timeout) = self.timeout.filter(|_| wait.is_zero()) {
            request.set_timeout(timeout);
        }
        let mut headers = pin!(async {
            let mut grpc = Grpc::new(self.channel.clone());
            grpc.ready().await.map_err(|error| Status::from_error(error.into()))?;
            grpc.streaming(request, PathAndQuery::from_static(R::PATH), ProstCodec::default()).await
        });
        let response =
            poll_fn(|context| monitor.poll(context, |context| headers.as_mut().poll(context)))
                .await?;
        Ok(Responses { messages: Some(response.into_inner()), monitor })
    }
}
