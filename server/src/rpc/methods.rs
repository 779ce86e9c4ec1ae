//! The methods that take one request. Those of commands come from the schema's table.

use futures_util::FutureExt;
use prost::{Message, bytes::Bytes};
use zset_proto::{
    Numbered, Reason,
    v1::{self, Command, command::Kind},
};

use super::{
    call::Call,
    decode::{Shape, decode},
    outbox::{Replies, single},
};
use crate::{
    capacity::Memory,
    error::Result,
    store::{self, output::Output},
};

/// Where in a cluster a method runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Leader,
    /// On the node that is called, or else on the leader.
    Anywhere,
    Here,
}

#[derive(Clone, Copy)]
pub(super) enum Method {
    Command(&'static str, Place, fn(&[u8], &Memory) -> Result<Command>),
    BzPopMin,
    BzPopMax,
    BzmPop,
    BzMove,
    ZWatch,
    Backup,
    Info,
    Digest,
    AddNode,
    RemoveNode,
    TransferLeadership,
}

macro_rules! place_of {
    (read) => {
        Place::Anywhere
    };
    (write) => {
        Place::Leader
    };
}

macro_rules! commands {
    ($(($name:literal, $variant:ident, $method:ident, $request:ident, $response:ident,
        $stream:ident, $shape:ident, $effect:ident))*) => {
        fn command_named(name: &str) -> Option<Method> {
            match name {
                $($name => Some(Method::Command($name, place_of!($effect), |message, memory| {
                    let shape = Shape::of_command(v1::$request::FIELD);
                    decode::<v1::$request>(message, shape, memory).map(Command::from)
                })),)*
                _ => None,
            }
        }
    };
}

zset_proto::with_commands!(commands);

impl Method {
    pub fn at(path: &str) -> Option<Self> {
        match path.strip_prefix("/zset.v1.")?.split_once('/')? {
            ("ZSetService", "BZPopMin") => Some(Self::BzPopMin),
            ("ZSetService", "BZPopMax") => Some(Self::BzPopMax),
            ("ZSetService", "BZMPop") => Some(Self::BzmPop),
            ("ZSetService", "BZMove") => Some(Self::BzMove),
            ("ZSetService", "ZWatch") => Some(Self::ZWatch),
            ("ZSetService", name) => command_named(name),
            ("AdminService", "Backup") => Some(Self::Backup),
            ("AdminService", "Info") => Some(Self::Info),
            ("AdminService", "Digest") => Some(Self::Digest),
            ("AdminService", "AddNode") => Some(Self::AddNode),
            ("AdminService", "RemoveNode") => Some(Self::RemoveNode),
            ("AdminService", "TransferLeadership") => Some(Self::TransferLeadership),
            _ => None,
        }
    }

    pub fn place(self) -> Place {
        match self {
            Self::Command(_, place, _) => place,
            Self::Backup => Place::Anywhere,
            Self::ZWatch | Self::Info | Self::Digest => Place::Here,
            Self::BzPopMin | Self::BzPopMax | Self::BzmPop | Self::BzMove => Place::Leader,
            Self::AddNode | Self::RemoveNode | Self::TransferLeadership => Place::Leader,
        }
    }

    pub async fn answer(self, call: Call, request: Bytes) -> Result<Replies> {
        let metrics = &call.executor.metrics;
        let (name, answer) = match self {
            Self::Command(name, _, decode) => {
                let command = decode(&request, &call.executor.capacity.memory);
                drop(request);
                let command = command.map_err(|error| metrics.refused(name, error))?;
                match (command.kind.as_ref().is_some_and(store::would_wait), command.kind) {
                    (true, Some(Kind::Zclaim(claim))) => {
                        (name, call.claim(claim).map(encoded).boxed())
                    }
                    (_, kind) => {
                        let idempotency_key = call.idempotency_key.clone();
                        return call.command(Command { kind, idempotency_key }).await;
                    }
                }
            }
            Self::BzPopMin => {
                ("BZPopMin", call.with(request, |it| call.pop_min(it).map(encoded)).boxed())
            }
            Self::BzPopMax => {
                ("BZPopMax", call.with(request, |it| call.pop_max(it).map(encoded)).boxed())
            }
            Self::BzmPop => {
                ("BZMPop", call.with(request, |it| call.pop_many(it).map(encoded)).boxed())
            }
            Self::BzMove => {
                ("BZMove", call.with(request, |it| call.move_many(it).map(encoded)).boxed())
            }
            Self::ZWatch => ("ZWatch", call.with(request, |it| call.watch(it)).boxed()),
            Self::Backup => ("Backup", call.backup().boxed()),
            Self::Info => ("Info", call.info().map(encoded).boxed()),
            Self::Digest => ("Digest", call.digest().map(encoded).boxed()),
            Self::AddNode => {
                ("AddNode", call.with(request, |it| call.add_node(it).map(encoded)).boxed())
            }
            Self::RemoveNode => {
                ("RemoveNode", call.with(request, |it| call.remove_node(it).map(encoded)).boxed())
            }
            Self::TransferLeadership => (
                "TransferLeadership",
                call.with(request, |it| call.transfer_leadership(it).map(encoded)).boxed(),
            ),
        };
        metrics.called(name);
        // NO_LEADER is counted if the call ends with it, and not for each try.
        answer
            .await
            .map_err(|it| if it.is(Reason::NoLeader) { it } else { metrics.refused(name, it) })
    }
}

fn encoded(response: Result<impl Message>) -> Result<Replies> {
    Ok(single(response?.encode_to_vec()))
}

impl Call {
    async fn command(&self, command: Command) -> Result<Replies> {
        let (executor, is_streamed) =
            (&self.executor, command.kind.as_ref().is_some_and(store::is_streamed));
        let mut chunks = match executor.run_one(&self.grant, self.consistency, command).await? {
            Output::Stream(chunks) => chunks,
            whole => return Ok(single(whole.first_chunk(usize::MAX)?.response)),
        };
        let slot = executor.capacity.streams.take()?;
        let mut chunk = executor.next_chunk(&mut *chunks).await?;
        if !is_streamed || !chunk.more {
            return Ok(single(chunk.response));
        }
        executor.capacity.memory.check_transient(0, "a long reply")?;
        Ok(executor.stream(slot, |outbox| async move {
            while chunk.more {
                outbox.send(chunk.response).await?;
                outbox.wait_for_room().await?;
                chunk = outbox.executor.next_chunk(&mut *chunks).await?;
            }
            Ok(outbox.send(chunk.response).await?)
        }))
    }

    async fn with<R: Message + Default, F: Future<Output = Result<Replies>>>(
        &self,
        request: Bytes,
        answer: impl FnOnce(R) -> F,
    ) -> Result<Replies> {
        let decoded = decode(&request, Shape::Flat, &self.executor.capacity.memory)?;
        drop(request);
        answer(decoded).await
    }
}
