//! A stock tonic server whose handler does nothing: the least that an own-RPC call can cost.

use std::{
    convert::Infallible,
    future::{Ready, ready},
    net::SocketAddr,
};

use anyhow::Result;
use tonic::{
    Request, Response, Status,
    body::Body,
    codegen::{BoxFuture, Context, Poll, Service},
    server::{Grpc, NamedService, UnaryService},
    transport::Server,
};
use tonic_prost::ProstCodec;

pub const READY_LINE: &str = "answering with empty messages";

/// Runs until the process is killed, on the same kind of runtime as zset-server.
pub fn serve(address: SocketAddr) -> Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    runtime.block_on(runtime.spawn(async move {
        let incoming = tonic::transport::server::TcpIncoming::bind(address)?;
        eprintln!("{READY_LINE}");
        let router = Server::builder().add_service(Empty);
        Ok(router.serve_with_incoming(incoming.with_nodelay(Some(true))).await?)
    }))?
}

#[derive(Clone)]
struct Empty;

impl NamedService for Empty {
    const NAME: &str = "zset.v1.ZSetService";
}

impl UnaryService<()> for Empty {
    type Response = ();
    type Future = Ready<Result<Response<()>, Status>>;

    fn call(&mut self, _: Request<()>) -> Self::Future {
        ready(Ok(Response::new(())))
    }
}

impl Service<http::Request<Body>> for Empty {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        Box::pin(async { Ok(Grpc::new(ProstCodec::default()).unary(Self, request).await) })
    }
}
