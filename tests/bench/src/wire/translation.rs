//! From Redis syntax to the schema and back, by zset-cli's own rules.

use anyhow::{Context, Result, bail, ensure};
use zset_cli::{Parsed, Request, Shape, Value};
use zset_proto::v1::{self, Reply};

use super::Answer;
use crate::work::Operation;

pub fn parse(operation: &Operation) -> Result<Parsed> {
    let mut all = operation.commands().map(|words| {
        zset_cli::parse(&words).with_context(|| format!("cannot translate {operation}"))
    });
    if !operation.is_transaction() {
        return all.next().context("an empty command")?;
    }
    let (mut commands, mut shapes) = (Vec::new(), Vec::new());
    for parsed in all {
        let Parsed { request, shape } = parsed?;
        commands.push(command(request)?);
        shapes.push(shape);
    }
    let transaction = v1::TransactionRequest { commands, ..Default::default() };
    Ok(Parsed { request: Request::Command(transaction.into()), shape: Shape::Transaction(shapes) })
}

/// For a pipeline.
pub fn translate(operation: &Operation) -> Result<v1::Command> {
    command(parse(operation)?.request)
}

fn command(request: Request) -> Result<v1::Command> {
    let Request::Command(command) = request else { bail!("{request:?} cannot be pipelined") };
    Ok(command)
}

/// Joins the chunks of each operation's reply.
pub fn answers(
    operations: &[Operation],
    mut replies: impl Iterator<Item = Reply>,
) -> Result<Vec<Answer>> {
    let mut answers = Vec::with_capacity(operations.len());
    let mut chunks = Vec::new();
    for operation in operations {
        while chunks.last().is_none_or(Reply::more) {
            chunks.push(replies.next().context("fewer replies than commands")?);
        }
        answers.push(answer(parse(operation)?.shape.value(chunks.drain(..))));
    }
    ensure!(replies.next().is_none(), "more replies than commands");
    Ok(answers)
}

fn answer(value: Value) -> Answer {
    match value {
        Value::Nil => Answer::Null,
        Value::Integer(number) => Answer::Integer(number),
        Value::Text(text) => Answer::BulkString(text.into()),
        Value::Status(word) => Answer::SimpleString(word.into()),
        Value::Array(values) => Answer::Array(values.into_iter().map(answer).collect()),
        Value::Error(message) => Answer::Error(message),
    }
}
