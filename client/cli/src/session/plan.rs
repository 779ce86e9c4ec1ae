//! Decides what a command sends and prints. A transaction is queued here and sent whole at EXEC.

use prost::Message;
use zset_proto::{MAX_REQUEST_BYTES, v1};

use super::Fault;
use crate::{Blocking, ParseError, Parsed, Request, Shape, Value};

/// The most that wrapping a message in another adds: a tag and a length.
const FRAMING_BYTES: usize = 8;
/// Leaves room for the wrappers of a transaction and of a pipeline.
const MAX_COMMAND_BYTES: usize = MAX_REQUEST_BYTES - 2 * FRAMING_BYTES;

pub struct Plan {
    /// What goes into the pipeline: something exactly if the step is [`Step::Reply`].
    pub command: Option<v1::Command>,
    pub step: Step,
}

/// What happens when all earlier replies have been printed.
pub enum Step {
    Print(Value),
    Help(String),
    /// Print the pipeline's next reply.
    Reply(Shape),
    /// Call a blocking command and print its reply.
    Wait(Blocking, Shape),
    /// Print each state of a range.
    Watch(v1::ZWatchRequest, Shape),
    /// Print the server's figures whose names contain this.
    Info(String),
    Quit,
}

#[derive(Default)]
pub struct Planner {
    queue: Option<Queue>,
}

#[derive(Default)]
struct Queue {
    request: v1::TransactionRequest,
    shapes: Vec<Shape>,
    bytes: usize,
    /// Set by a bad command. Nothing more is kept, and EXEC will refuse.
    spoiled: bool,
}

impl Planner {
    pub fn in_transaction(&self) -> bool {
        self.queue.is_some()
    }

    /// Checks that no commands are left unsent.
    pub fn finish(&self) -> Result<(), Fault> {
        if self.in_transaction() { Err(Fault::OpenTransaction) } else { Ok(()) }
    }

    pub fn plan(&mut self, parsed: Result<Parsed, ParseError>) -> Plan {
        parsed.and_then(|parsed| self.accept(parsed)).unwrap_or_else(|error| {
            if let Some(queue) = &mut self.queue {
                *queue = Queue { spoiled: true, ..Queue::default() };
            }
            Value::error(error).into()
        })
    }

    fn accept(&mut self, Parsed { request, shape }: Parsed) -> Result<Plan, ParseError> {
        Ok(match (request, &mut self.queue) {
            (Request::Help(text), _) => Step::Help(text).into(),
            (Request::Quit, _) => Step::Quit.into(),

            (Request::Command(command), None) if command.encoded_len() > MAX_COMMAND_BYTES => {
                return Err(ParseError::TooLarge);
            }
            (Request::Command(command), None) => send(command, shape),
            (Request::Blocking(pop), None) => Step::Wait(pop, shape).into(),
            (Request::Watch(range), None) => Step::Watch(range, shape).into(),
            (Request::Info(filter), None) => Step::Info(filter).into(),
            (Request::Multi, None) => {
                self.queue = Some(Queue::default());
                Value::status("OK").into()
            }
            (Request::Guard(_), None) => Value::error("GUARD without MULTI").into(),
            (Request::Exec, None) => Value::error("EXEC without MULTI").into(),
            (Request::Discard, None) => Value::error("DISCARD without MULTI").into(),

            (Request::Command(command), Some(queue)) => queue.push(command, shape)?,
            (Request::Blocking(pop), Some(queue)) => queue.push(pop.at_once(), shape)?,
            (Request::Watch(_), Some(_)) => {
                return Err(ParseError::Conflict("ZWATCH cannot run in a transaction"));
            }
            (Request::Info(_), Some(_)) => {
                return Err(ParseError::Conflict("INFO cannot run in a transaction"));
            }
            (Request::Multi, Some(_)) => Value::error("a transaction is already open").into(),
            (Request::Guard(guard), Some(queue)) => {
                if queue.admit(&guard)? {
                    queue.request.guards.push(guard);
                }
                Value::status("OK").into()
            }
            (Request::Exec, Some(queue)) => {
                let plan = std::mem::take(queue).close();
                self.queue = None;
                plan
            }
            (Request::Discard, Some(_)) => {
                self.queue = None;
                Value::status("OK").into()
            }
        })
    }
}

impl Queue {
    fn push(&mut self, command: v1::Command, shape: Shape) -> Result<Plan, ParseError> {
        if self.admit(&command)? {
            self.request.commands.push(command);
            self.shapes.push(shape);
        }
        Ok(Value::status("QUEUED").into())
    }

    /// Counts `part` against the size of a request, and tells whether it is worth keeping.
    fn admit(&mut self, part: &impl Message) -> Result<bool, ParseError> {
        if !self.spoiled {
            self.bytes += part.encoded_len() + FRAMING_BYTES;
        }
        if self.bytes > MAX_COMMAND_BYTES { Err(ParseError::TooLarge) } else { Ok(!self.spoiled) }
    }

    fn close(self) -> Plan {
        if self.spoiled {
            let message = "EXECABORT nothing was run, because of an error after MULTI";
            return Value::Error(message.to_owned()).into();
        }
        send(self.request.into(), Shape::Transaction(self.shapes))
    }
}

fn send(command: v1::Command, shape: Shape) -> Plan {
    Plan { command: Some(command), step: Step::Reply(shape) }
}

impl From<Step> for Plan {
    fn from(step: Step) -> Self {
        Self { command: None, step }
    }
}

impl From<Value> for Plan {
    fn from(value: Value) -> Self {
        Step::Print(value).into()
    }
}
