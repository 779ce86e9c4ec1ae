//! The commands, by family. Each request type implements [`Read`] or [`Write`], as the schema
//! marks its RPC, and every caller reaches it through [`handler`].

mod add;
pub(crate) mod args;
mod bounds;
mod combine;
mod derive;
mod expiry;
mod keys;
mod limiter;
mod lookup;
mod moves;
mod pop;
mod query;
mod queue;
mod random;
mod range;
mod remove;
mod scan;
mod transaction;
mod warm;

use zset_proto::{
    Call, Keyed,
    v1::{self, Reply, command::Kind},
};

pub(crate) use self::{
    derive::{Derivation, Prepared},
    warm::warm,
};
use super::{forecast::Need, keyspace::Scope, output::Output};
use crate::{
    error::{Error, Result},
    limits::{MAX_KEY_BYTES, MAX_KEYS_A_COMMAND},
};

pub(crate) trait Read {
    /// Judges the request alone, apart from its keys. It runs before anything else does.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// About how many members the request itself names.
    fn size(&self) -> usize {
        0
    }

    /// The memory for a result that has to be computed. Only such a read opens the scope.
    fn need<'s>(&self, _scope: &dyn Fn() -> Scope<'s>) -> Need {
        Need::default()
    }

    fn run(&self, scope: &Scope) -> Result<Output>;
}

pub(crate) trait Write {
    /// As [`Read::check`]. Replay skips it, so a later release may make it stricter.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// As [`Read::size`].
    fn size(&self) -> usize {
        0
    }

    /// For a command that stores what it computes from other keys.
    fn derivation(&self) -> Option<Derivation<'_>> {
        None
    }

    /// Changes nothing if it fails.
    fn run(&self, scope: &mut Scope) -> Result<Reply>;
}

pub(crate) enum Handler<'a> {
    Read(&'a dyn Read),
    Write(&'a dyn Write),
}

macro_rules! handler_for {
    (read, $request:ident) => {
        Handler::Read($request)
    };
    (write, $request:ident) => {
        Handler::Write($request)
    };
}

macro_rules! dispatch {
    ($(($name:literal, $variant:ident, $method:ident, $request:ident, $response:ident,
        $stream:ident, $shape:ident, $effect:ident))*) => {
        #[inline]
        pub(crate) fn handler(command: &Kind) -> Handler<'_> {
            match command {
                $(Kind::$variant(request) => handler_for!($effect, request),)*
            }
        }

        pub(crate) fn is_streamed(command: &Kind) -> bool {
            match command {
                $(Kind::$variant(_) => v1::$request::STREAMS,)*
            }
        }
    };
}

zset_proto::with_commands!(dispatch);

#[inline]
pub(crate) fn is_write(command: &Kind) -> bool {
    command.is_write()
}

/// Whether the command asks to wait, which only its own RPC can.
pub(crate) fn would_wait(command: &Kind) -> bool {
    matches!(command, Kind::Zclaim(claim) if claim.wait.is_some_and(|wait| wait != Default::default()))
}

/// The reply of a pop, move or claim that found no member.
pub(crate) fn nothing(command: &Kind) -> Option<Reply> {
    match command {
        Kind::Zmpop(_) => Some(v1::ZmPopResponse::default().into()),
        Kind::Zmove(_) => Some(v1::ZMoveResponse::default().into()),
        Kind::Zclaim(_) => Some(v1::ZClaimResponse::default().into()),
        _ => None,
    }
}

pub(crate) fn found_nothing(command: &Kind, reply: &Reply) -> bool {
    nothing(command).as_ref() == Some(reply)
}

/// Whether the command reads the whole keyspace, and so names no key to lock or purge.
pub(crate) fn is_keyless_read(command: &Kind) -> bool {
    matches!(command, Kind::Scan(_) | Kind::Dbsize(_))
}

/// Refuses whatever is wrong with a command regardless of the data.
#[inline]
pub(crate) fn check(command: Option<&Kind>) -> Result<&Kind> {
    let command = command.ok_or_else(|| {
        let message = "the command is empty, or of a kind that this server does not know";
        Error::new(zset_proto::Reason::MissingField, message)
    })?;
    // A transaction checks the keys of each part itself, to say which part is at fault.
    if !matches!(command, Kind::Transaction(_)) {
        check_keys(command)?;
    }
    match handler(command) {
        Handler::Read(read) => read.check()?,
        Handler::Write(write) => write.check()?,
    }
    Ok(command)
}

#[inline]
fn check_keys(message: &impl Keyed) -> Result<()> {
    let (mut count, mut bad) = (0, None);
    message.visit_keys(&mut |key| {
        count += 1;
        if !(1..=MAX_KEY_BYTES).contains(&key.name.len()) {
            bad.get_or_insert(key);
        }
    });
    match bad.map(|key| (key.field, key.name.len())) {
        Some(("keys", 0)) => Err(Error::new(
            zset_proto::Reason::MissingField,
            "`keys` holds the empty key, which is not allowed",
        )),
        Some((field, 0)) => Err(Error::missing(field)),
        Some((field, len)) => Err(Error::over_limit(field, len, MAX_KEY_BYTES, "bytes")),
        None if count > MAX_KEYS_A_COMMAND => {
            Err(Error::over_limit("command", count, MAX_KEYS_A_COMMAND, "keys"))
        }
        None => Ok(()),
    }
}
