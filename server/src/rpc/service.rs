//! `ZSetService`. The RPC of each command is generated from the schema's table.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, future::BoxFuture, stream};
use tokio::sync::SetOnce;
use tonic::{Request, Status, Streaming};
use zset_proto::{
    Response,
    v1::{z_set_service_server::ZSetService, *},
};

use super::{
    Executor,
    outbox::{Cutoff, Stream, next_chunk},
    pipeline, watch,
};
use crate::store::{self, output::Output};

pub(super) type Answer<T> = Result<tonic::Response<T>, Status>;

#[derive(Clone)]
pub(crate) struct Service {
    /// Set once the data is loaded. Calls wait until then.
    pub executor: Arc<SetOnce<Executor>>,
    pub cutoff: Cutoff,
}

impl Service {
    async fn unary(&self, call: Request<Command>) -> Result<Reply, Status> {
        let (metadata, _, command) = call.into_parts();
        let command = match (command.kind.as_ref().is_some_and(store::would_wait), command.kind) {
            (true, Some(command::Kind::Zclaim(claim))) => {
                return Ok(Box::pin(self.claim(&metadata, claim)).await?.into());
            }
            (_, kind) => Command { kind },
        };
        Ok(match self.executor.wait().await.run_one(command).await? {
            Output::Reply(reply) => reply,
            Output::Stream(mut chunks) => next_chunk(&mut *chunks).await?,
        })
    }

    async fn streamed(&self, command: Command) -> Result<Stream<Reply>, Status> {
        Ok(match self.executor.wait().await.run_one(command).await? {
            Output::Reply(reply) => stream::iter([Ok(reply)]).boxed(),
            Output::Stream(mut chunks) => self.cutoff.stream(|outbox| async move {
                let mut more = true;
                while more {
                    let chunk = next_chunk(&mut *chunks).await?;
                    more = chunk.more();
                    outbox.send(chunk).await?;
                }
                Ok(())
            }),
        })
    }
}

fn response<R: Response>(reply: Reply) -> R {
    R::from_reply(reply).expect("a command is answered in kind")
}

/// A boxed future, as `async_trait` spells an `async fn`. It cannot see into a macro to do so.
type Pending<'a, T> = BoxFuture<'a, Answer<T>>;

macro_rules! rpc {
    (unary, $method:ident, $request:ident, $response:ident, $stream:ident) => {
        fn $method<'s: 'f, 'f>(&'s self, call: Request<$request>) -> Pending<'f, $response> {
            let reply = self.unary(call.map(Command::from));
            Box::pin(async { Ok(tonic::Response::new(response(reply.await?))) })
        }
    };
    (stream, $method:ident, $request:ident, $response:ident, $stream:ident) => {
        type $stream = Stream<$response>;

        fn $method<'s: 'f, 'f>(&'s self, call: Request<$request>) -> Pending<'f, Self::$stream> {
            let chunks = self.streamed(call.into_inner().into());
            Box::pin(async { Ok(tonic::Response::new(chunks.await?.map_ok(response).boxed())) })
        }
    };
}

macro_rules! rpcs {
    ($(($name:literal, $variant:ident, $method:ident, $request:ident, $response:ident,
        $stream:ident, $shape:ident, $effect:ident))*) => {
        $(rpc!($shape, $method, $request, $response, $stream);)*
    };
}

#[tonic::async_trait]
impl ZSetService for Service {
    zset_proto::with_commands!(rpcs);

    type PipelineStream = Stream<PipelineResponse>;

    async fn pipeline(
        &self,
        call: Request<Streaming<PipelineRequest>>,
    ) -> Answer<Self::PipelineStream> {
        let (executor, requests) = (self.executor.wait().await.clone(), call.into_inner());
        Ok(self.cutoff.stream(|outbox| pipeline::run(executor, requests, outbox)).into())
    }

    async fn bz_pop_min(&self, call: Request<BzPopMinRequest>) -> Answer<BzPopMinResponse> {
        Ok(self.pop_min(call).await?.into())
    }

    async fn bz_pop_max(&self, call: Request<BzPopMaxRequest>) -> Answer<BzPopMaxResponse> {
        Ok(self.pop_max(call).await?.into())
    }

    async fn bz_move(&self, call: Request<BzMoveRequest>) -> Answer<BzMoveResponse> {
        Ok(self.move_many(call).await?.into())
    }

    type ZWatchStream = Stream<ZWatchResponse>;

    async fn z_watch(&self, call: Request<ZWatchRequest>) -> Answer<Self::ZWatchStream> {
        let (executor, shutdown) =
            (self.executor.wait().await.clone(), self.cutoff.shutdown.clone());
        Ok(watch::start(executor, call.into_inner(), shutdown).await?.into())
    }

    async fn bzm_pop(&self, call: Request<BzmPopRequest>) -> Answer<BzmPopResponse> {
        Ok(self.pop_many(call).await?.into())
    }
}
