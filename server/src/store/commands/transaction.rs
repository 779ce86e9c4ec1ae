//! Guards, then commands as one.

use std::cmp::Ordering;

use prost::Message;
use zset_proto::{
    Reason,
    v1::{command::Kind, guard::Condition, *},
};

use super::{Handler, Write, args, check, check_keys, handler, is_keyless_read, queue, would_wait};
use crate::{
    error::{Error, Result},
    limits::{MAX_COMMANDS_A_TRANSACTION, MAX_UNSTREAMED_REPLY_BYTES, MAX_WORK_A_TRANSACTION},
    store::keyspace::{Scope, Type},
};

/// Every reply counts as at least this much. That covers both names of an encoding, which must not
/// decide whether a transaction commits.
const MIN_REPLY_BYTES: usize = 16;
const FRAMING_BYTES: usize = 5;

impl Write for TransactionRequest {
    fn check(&self) -> Result<()> {
        for (field, len) in [("guards", self.guards.len()), ("commands", self.commands.len())] {
            if len > MAX_COMMANDS_A_TRANSACTION {
                return Err(Error::over_limit(field, len, MAX_COMMANDS_A_TRANSACTION, "items"));
            }
        }
        for (index, guard) in self.guards.iter().enumerate() {
            check_guard(guard).map_err(|error| error.within("guards", index))?;
        }
        for (index, command) in self.commands.iter().enumerate() {
            check_command(command).map_err(|error| error.in_command(index))?;
        }
        Ok(())
    }

    fn size(&self) -> usize {
        let size = |command| match handler(command) {
            Handler::Read(read) => read.size().max(1),
            Handler::Write(write) => write.size().max(1),
        };
        self.guards.len() + commands(self).map(size).sum::<usize>()
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        for (index, guard) in self.guards.iter().enumerate() {
            if !holds(guard, scope).map_err(|error| error.within("guards", index))? {
                let (committed, failed_guard) = (Some(false), Some(index as i64));
                return Ok(TransactionResponse { committed, failed_guard, replies: vec![] }.into());
            }
        }
        scope.work_left.set(MAX_WORK_A_TRANSACTION);
        let replies = scope.atomically(|scope| {
            let mut room = MAX_UNSTREAMED_REPLY_BYTES;
            let run = |(index, command)| {
                run_command(command, scope, &mut room).map_err(|error| error.in_command(index))
            };
            commands(self).enumerate().map(run).collect()
        })?;
        Ok(TransactionResponse { committed: Some(true), failed_guard: None, replies }.into())
    }
}

fn commands(request: &TransactionRequest) -> impl Iterator<Item = &Kind> {
    request.commands.iter().filter_map(|command| command.kind.as_ref())
}

fn check_command(command: &Command) -> Result<()> {
    match &command.kind {
        _ if !command.idempotency_key.is_empty() => Err(Error::new(
            Reason::NotAllowedHere,
            "`idempotency_key` belongs on the transaction as a whole",
        )),
        // The size of a key differs between nodes, and so could that of the reply.
        Some(kind)
            if matches!(kind, Kind::Transaction(_) | Kind::MemoryUsage(_))
                || is_keyless_read(kind) =>
        {
            let message = format_args!("{} cannot run in a transaction", kind.name());
            Err(Error::new(Reason::NotAllowedHere, message))
        }
        Some(kind) if would_wait(kind) => Err(Error::would_wait()),
        kind => check(kind.as_ref()).map(drop),
    }
}

fn run_command(command: &Kind, scope: &mut Scope, room: &mut usize) -> Result<Reply> {
    let reply = match handler(command) {
        Handler::Read(read) => read.run(scope)?.into_reply(*room + 1)?,
        Handler::Write(write) => write.run(scope)?,
    };
    let bytes = reply.encoded_len().max(MIN_REPLY_BYTES) + FRAMING_BYTES;
    *room = (room.checked_sub(bytes).filter(|_| !reply.more()))
        .ok_or_else(|| Error::reply_too_large("read less, or read outside the transaction"))?;
    Ok(reply)
}

fn check_guard(guard: &Guard) -> Result<()> {
    check_keys(guard)?;
    match guard.condition.as_ref().ok_or_else(|| Error::missing("condition"))? {
        Condition::Score(score) => {
            args::check_member(&score.member)?;
            compares(score.comparison, Ordering::Equal)?;
            args::score("value", score.value).map(drop)
        }
        Condition::Cardinality(cardinality) => {
            compares(cardinality.comparison, Ordering::Equal)?;
            cardinality.value.map(drop).ok_or_else(|| Error::missing("value"))
        }
        Condition::Claim(claim) => queue::check_claim(claim),
        Condition::Exists(_) | Condition::MemberAbsent(_) | Condition::MemberPresent(_) => Ok(()),
    }
}

fn holds(Guard { key, condition }: &Guard, scope: &Scope) -> Result<bool> {
    let has = |member: &str| scope.any_set(key).score(member.as_bytes()).is_some();
    match condition.as_ref().ok_or_else(|| Error::missing("condition"))? {
        Condition::Exists(exists) => Ok(scope.value(key).is_some() == *exists),
        Condition::Claim(claim) => {
            Ok(scope.value(key).is_some_and(|it| queue::holds_job(claim, it)))
        }
        Condition::MemberAbsent(member) => Ok(!has(member)),
        Condition::MemberPresent(member) => Ok(has(member)),
        Condition::Score(guard) => {
            match scope.set(key, Type::Zset)?.score(guard.member().as_bytes()) {
                Some(score) => {
                    compares(guard.comparison, score.cmp(&args::score("value", guard.value)?))
                }
                None => Ok(false),
            }
        }
        Condition::Cardinality(guard) => {
            compares(guard.comparison, (scope.any_set(key).len() as i64).cmp(&guard.value()))
        }
    }
}

fn compares(comparison: i32, order: Ordering) -> Result<bool> {
    Ok(match args::known("comparison", comparison)? {
        Comparison::Unspecified => return Err(Error::missing("comparison")),
        Comparison::Eq => order.is_eq(),
        Comparison::Ne => order.is_ne(),
        Comparison::Lt => order.is_lt(),
        Comparison::Le => order.is_le(),
        Comparison::Gt => order.is_gt(),
        Comparison::Ge => order.is_ge(),
    })
}
