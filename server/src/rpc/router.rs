//! The way in for every call: who is calling, for which method, and for how long.

use std::{
    future::{Ready, ready},
    sync::Arc,
    time::Duration,
};

use futures_util::future::BoxFuture;
use hyper::{HeaderMap, Request, Response, body::Bytes, http::uri::PathAndQuery};
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;
use tonic::{
    Status, Streaming,
    body::Body,
    server::{Grpc, ServerStreamingService, StreamingService},
    service::Routes,
};
use tonic_health::server::HealthReporter;
use tower::ServiceExt;
use zset_proto::{
    MAX_REQUEST_BYTES, Reason, peer::Forwarded, v1::z_set_service_server::SERVICE_NAME,
};

use super::{Executor, call::Call, codec::Raw, methods::Method, outbox::Replies, pipeline};
use crate::{
    access::Access, capacity::Capacity, error::Error, observe::Metrics, transport::RequestBody,
};

/// The names under which health is reported: the server as a whole, and its service.
pub(crate) const HEALTH_NAMES: [&str; 2] = ["", SERVICE_NAME];
const HEALTH_PATH: &str = "/grpc.health.v1.Health/";
pub(super) const PIPELINE_PATH: &str = "/zset.v1.ZSetService/Pipeline";

pub(crate) struct Router {
    pub access: Access,
    pub capacity: Arc<Capacity>,
    pub metrics: Arc<Metrics>,
    pub stopping: CancellationToken,
    /// Set once the data is loaded. Calls wait until then.
    pub executor: SetOnce<Arc<Executor>>,
    /// Health and reflection.
    standard: Routes,
}

impl Router {
    pub fn new(
        access: Access,
        capacity: Capacity,
        metrics: Metrics,
    ) -> anyhow::Result<(Self, HealthReporter)> {
        let (reporter, health) = tonic_health::server::health_reporter();
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(zset_proto::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                // Lets grpcurl print the details of an error.
                .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
        };
        let standard = Routes::new(health)
            .add_service(reflection().build_v1()?)
            .add_service(reflection().build_v1alpha()?);
        let (capacity, metrics) = (Arc::new(capacity), Arc::new(metrics));
        let (stopping, executor) = (CancellationToken::new(), SetOnce::new());
        Ok((
            Self { access, capacity, metrics, stopping, executor, standard: standard.prepare() },
            reporter,
        ))
    }

    /// `is_modest` tells that the call's connection holds little so far.
    pub async fn call(&self, request: Request<RequestBody>, is_modest: bool) -> Response<Body> {
        let timeout = timeout_of(request.headers());
        // Boxed, or hyper and tokio would each copy all of this call's state.
        within(timeout, Box::pin(self.answer(request, is_modest, timeout))).await
    }

    /// A call that another node has forwarded, after it has checked who made it.
    pub async fn call_forwarded(
        self: Arc<Self>,
        request: Request<Body>,
        caller: Forwarded,
    ) -> Response<Body> {
        let timeout = timeout_of(request.headers());
        let call = Call::of_peer(Arc::clone(self.executor.wait().await), caller, timeout);
        let method = Method::at(request.uri().path());
        if method.is_none() && request.uri().path() != PIPELINE_PATH {
            let error =
                Error::new(Reason::UpgradePending, "the leader does not know this call yet");
            return Status::from(error).into_http();
        }
        within(timeout, Box::pin(async { Ok(dispatch(call, method, request).await) })).await
    }

    async fn answer(
        &self,
        request: Request<RequestBody>,
        is_modest: bool,
        timeout: Option<Duration>,
    ) -> Result<Response<Body>, Status> {
        let refused = |error| self.metrics.refused("", error);
        if !is_modest {
            self.capacity
                .memory
                .check_transient(0, "more calls on this connection")
                .map_err(refused)?;
        }
        if request.uri().path().starts_with(HEALTH_PATH) {
            return Ok(self.answer_standard(request).await);
        }
        let grant = Arc::clone(self.access.authenticate(request.headers()).map_err(refused)?);
        let method = Method::at(request.uri().path());
        if method.is_none() && request.uri().path() != PIPELINE_PATH {
            return Ok(self.answer_standard(request).await);
        }
        let executor = Arc::clone(self.executor.wait().await);
        let call = Call::of_client(executor, grant, request.headers(), timeout).map_err(refused)?;
        Ok(dispatch(call, method, request).await)
    }

    async fn answer_standard(&self, request: Request<RequestBody>) -> Response<Body> {
        let Ok(response) = Box::pin(self.standard.clone().oneshot(request)).await;
        response
    }
}

async fn within(
    timeout: Option<Duration>,
    answer: impl Future<Output = Result<Response<Body>, Status>>,
) -> Response<Body> {
    let answered = match timeout {
        None => answer.await,
        Some(timeout) => Box::pin(tokio::time::timeout(timeout, answer))
            .await
            .unwrap_or_else(|_| Err(deadline_passed())),
    };
    answered.unwrap_or_else(Status::into_http)
}

pub(super) fn deadline_passed() -> Status {
    Status::deadline_exceeded("the call's deadline has passed")
}

/// No method stands for Pipeline.
async fn dispatch<B>(call: Call, method: Option<Method>, request: Request<B>) -> Response<Body>
where
    B: hyper::body::Body<Data = Bytes, Error = Status> + Send + 'static,
{
    let mut grpc = Grpc::new(Raw).max_decoding_message_size(MAX_REQUEST_BYTES);
    match method {
        None => Box::pin(grpc.streaming(Once(Some(call)), request)).await,
        Some(method) => {
            let path = call.forwardable_in().and_then(|_| request.uri().path_and_query().cloned());
            grpc.server_streaming(Once(Some((method, call, path))), request).await
        }
    }
}

/// A handler for one call.
struct Once<T>(Option<T>);

type Answer = Result<tonic::Response<Replies>, Status>;

impl ServerStreamingService<Bytes> for Once<(Method, Call, Option<PathAndQuery>)> {
    type Response = Vec<u8>;
    type ResponseStream = Replies;
    type Future = BoxFuture<'static, Answer>;

    fn call(&mut self, request: tonic::Request<Bytes>) -> Self::Future {
        let ((method, call, path), request) =
            (self.0.take().expect("called once"), request.into_inner());
        match call.forwardable_in().cloned().zip(path) {
            None => Box::pin(async move { Ok(method.answer(call, request).await?.into()) }),
            Some((cluster, path)) => Box::pin(async move {
                Ok(call.answer_anywhere(&cluster, method, path, request).await?.into())
            }),
        }
    }
}

impl StreamingService<Bytes> for Once<Call> {
    type Response = Vec<u8>;
    type ResponseStream = Replies;
    type Future = Ready<Answer>;

    fn call(&mut self, requests: tonic::Request<Streaming<Bytes>>) -> Self::Future {
        ready(
            pipeline::start(self.0.take().expect("called once"), requests.into_inner())
                .map(Into::into),
        )
    }
}

fn timeout_of(headers: &HeaderMap) -> Option<Duration> {
    let header = headers.get("grpc-timeout")?.to_str().ok()?;
    let (amount, unit) = header.split_at_checked(header.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    // gRPC allows eight digits, and tonic panics when asked to send more.
    unit.checked_mul(amount.parse().ok().filter(|amount| *amount < 100_000_000)?)
}
