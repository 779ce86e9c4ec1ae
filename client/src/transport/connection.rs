//! A client's settings, and the one way that a call starts.

use std::{
    future::{poll_fn, ready},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use futures_util::{Stream, TryStreamExt, future::Either, stream};
use http::uri::PathAndQuery;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use tonic::{Request, Status, client::Grpc, metadata::AsciiMetadataValue};
use tonic_prost::ProstCodec;
use zset_proto::{CONSISTENCY_HEADER, IDEMPOTENCY_HEADER, MAX_REQUEST_BYTES, Reason, v1};

use super::{
    Keys, Nodes, Rpc,
    latest::latest,
    resending::resending,
    responses::{Monitor, Responses},
    rpc::Effect,
    shared::{MAX_COMMAND_BYTES, SharedStream},
    tries::{Repeat, Tries},
};
use crate::Error;

/// A longer timeout would overflow the clock or the `grpc-timeout` header.
pub(crate) const MAX_TIMEOUT: Duration = Duration::from_hours(10 * 365 * 24);

#[derive(Debug, Clone)]
pub(crate) struct Connection {
    nodes: Arc<Nodes>,
    authorization: Option<AsciiMetadataValue>,
    timeout: Option<Duration>,
    keys: Keys,
    is_stale: bool,
    shared: Option<SharedStream>,
}

impl Connection {
    pub fn new(nodes: Arc<Nodes>, authorization: Option<AsciiMetadataValue>) -> Self {
        Self {
            nodes,
            authorization,
            timeout: None,
            keys: Keys::None,
            is_stale: false,
            shared: None,
        }
    }

    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout.min(MAX_TIMEOUT)), ..self.clone() }
    }

    pub fn with_keys(&self, keys: Keys) -> Self {
        Self { keys, ..self.clone() }
    }

    /// A shared stream has its consistency from its start.
    pub fn with_stale_reads(&self) -> Self {
        Self { is_stale: true, shared: None, ..self.clone() }
    }

    pub fn with_shared_stream(&self) -> Self {
        let carrier = Self { shared: None, ..self.clone() };
        Self { shared: Some(SharedStream::spawn(carrier)), ..self.clone() }
    }

    /// The call over the shared stream, or the request back if it needs a call of its own.
    #[inline]
    pub fn share<R: Rpc>(
        &self,
        request: R,
    ) -> Either<impl Future<Output = Result<R::Response, Error>>, R> {
        let fits = |_: &_| {
            request.encoded_len() <= MAX_COMMAND_BYTES && !matches!(self.keys, Keys::Given(_))
        };
        let Some(shared) = self.shared.as_ref().filter(fits) else { return Either::Right(request) };
        let mut command = match request.into_brief() {
            Either::Left(command) => command,
            Either::Right(request) => return Either::Right(request),
        };
        command.idempotency_key = self.key_for::<R>().unwrap_or_default();
        Either::Left(async move {
            let reply = match (self.repeat::<R>(), self.timeout) {
                (Repeat::Never, None) => shared.call(command).await?,
                (repeat, timeout) => {
                    Box::pin(call_shared(shared, command, Tries::new(repeat, timeout))).await?
                }
            };
            R::response(Error::check(reply)?).ok_or_else(Error::bad_reply)
        })
    }

    /// Sends one request. On the wire, a unary reply is a stream of one message.
    pub async fn call<R: Rpc>(&self, request: R) -> Result<Responses<R::Response>, Error> {
        self.call_and_read(request, |responses| ready(Ok(responses))).await
    }

    /// A failure in `read` counts as one of the call, which may then be sent again.
    pub async fn call_and_read<R: Rpc, T, F: Future<Output = Result<T, Error>>>(
        &self,
        mut request: R,
        read: impl Fn(Responses<R::Response>) -> F,
    ) -> Result<T, Error> {
        let bytes = request.encoded_len();
        if bytes > MAX_REQUEST_BYTES {
            let message = format!("the request has {bytes} bytes; the most is {MAX_REQUEST_BYTES}");
            return Err(v1::Error::new(Reason::LimitExceeded, message).into());
        }
        let wait =
            request.wait().and_then(|wait| Duration::try_from(*wait).ok()).unwrap_or_default();
        // The timeout begins when the wait is over.
        let timeout = self.timeout.map(|timeout| timeout + wait.min(MAX_TIMEOUT));
        let (mut tries, key) = (Tries::new(self.repeat::<R>(), timeout), self.key_for::<R>());
        loop {
            let spare = (tries.repeat != Repeat::Never).then(|| request.clone());
            let started =
                self.start(stream::iter([request]), key.as_deref(), tries.deadline, wait.is_zero());
            match async { read(started.await?).await }.await {
                Ok(output) => return Ok(output),
                Err(error) => tries.failed(error).await?,
            }
            request = spare.expect("a call that is never repeated has failed for good");
            if let Some(rest) = request.wait().filter(|_| !wait.is_zero()) {
                let left =
                    wait.saturating_sub(tries.started.elapsed()).max(Duration::from_millis(1));
                *rest = left.try_into().unwrap_or(*rest);
            }
        }
    }

    pub async fn unary<R: Rpc>(&self, request: R) -> Result<R::Response, Error> {
        let last =
            |responses: Responses<_>| responses.try_fold(None, |_, next| ready(Ok(Some(next))));
        match self.share(request) {
            Either::Left(call) => call.await,
            Either::Right(request) => {
                self.call_and_read(request, last).await?.ok_or_else(Error::bad_reply)
            }
        }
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
        let tries = Tries::new(self.repeat::<v1::PipelineRequest>(), self.timeout);
        Ok(match tries.repeat {
            Repeat::Never => Either::Left(self.pipeline_once(requests, tries.deadline).await?),
            _ => Either::Right(resending(self.clone(), requests, self.keys.clone(), tries)),
        })
    }

    pub(super) async fn pipeline_once<S: Stream<Item = v1::PipelineRequest> + Send + 'static>(
        &self,
        requests: S,
        deadline: Option<Instant>,
    ) -> Result<impl Stream<Item = Result<Vec<v1::Reply>, Error>> + use<S>, Error> {
        let responses = self.start(requests, None, deadline, true).await?;
        Ok(responses.map_ok(|response| response.replies).map_err(Error::interrupting_pipeline))
    }

    #[inline]
    fn repeat<R: Rpc>(&self) -> Repeat {
        match (R::EFFECT, &self.keys) {
            (_, Keys::None) if !self.nodes.are_several() => Repeat::Never,
            (Effect::Read, _) => Repeat::Read,
            (Effect::Write, Keys::Random | Keys::Given(_)) => Repeat::Keyed,
            _ => Repeat::IfNotSent,
        }
    }

    #[inline]
    fn key_for<R: Rpc>(&self) -> Option<String> {
        if let Effect::Write = R::EFFECT { self.keys.next(None) } else { None }
    }

    /// A server that is told the deadline ends a wait ahead of it.
    async fn start<R: Rpc>(
        &self,
        requests: impl Stream<Item = R> + Send + 'static,
        key: Option<&str>,
        deadline: Option<Instant>,
        tells_deadline: bool,
    ) -> Result<Responses<R::Response>, Error> {
        ensure_time_left(deadline)?;
        let mut request = Request::new(requests);
        if let Some(authorization) = &self.authorization {
            request.metadata_mut().insert("authorization", authorization.clone());
        }
        if let Some(key) = key {
            let bad_key =
                |_| Error::bad_setup("an idempotency key cannot hold control characters".into());
            request.metadata_mut().insert(IDEMPOTENCY_HEADER, key.try_into().map_err(bad_key)?);
        }
        if self.is_stale {
            request
                .metadata_mut()
                .insert(CONSISTENCY_HEADER, AsciiMetadataValue::from_static("stale"));
        }
        if let Some(deadline) = deadline.filter(|_| tells_deadline) {
            request.set_timeout(deadline.saturating_duration_since(Instant::now()));
        }
        let node = self.nodes.current();
        let mut grpc = Grpc::new(node.channel());
        let mut monitor = Monitor { node, deadline: deadline.map(|at| Box::pin(sleep_until(at))) };
        let mut headers = pin!(async {
            grpc.ready().await.map_err(|error| Status::from_error(error.into()))?;
            grpc.streaming(request, PathAndQuery::from_static(R::PATH), ProstCodec::default()).await
        });
        let response =
            poll_fn(|context| monitor.poll(context, |context| headers.as_mut().poll(context)))
                .await?;
        Ok(Responses { messages: Some(response.into_inner()), monitor })
    }
}

async fn call_shared(
    shared: &SharedStream,
    mut command: v1::Command,
    mut tries: Tries,
) -> Result<v1::Reply, Error> {
    ensure_time_left(tries.deadline)?;
    loop {
        let spare = (tries.repeat != Repeat::Never).then(|| command.clone());
        let reply = match tries.deadline {
            Some(deadline) => timeout_at(deadline, shared.call(command))
                .await
                .unwrap_or_else(|_| Err(Error::timed_out())),
            None => shared.call(command).await,
        };
        match reply.and_then(Error::check) {
            Ok(reply) => return Ok(reply),
            Err(error) => tries.failed(error).await?,
        }
        command = spare.expect("a call that is never repeated has failed for good");
    }
}

/// Timers round up to a millisecond, in which a call that is already late could still be answered.
fn ensure_time_left(deadline: Option<Instant>) -> Result<(), Error> {
    if deadline.is_some_and(|at| at <= Instant::now()) { Err(Error::timed_out()) } else { Ok(()) }
}
