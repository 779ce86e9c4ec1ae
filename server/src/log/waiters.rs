//! Callers that wait for members. They stand outside the state machine: when a key fills, the
//! sequencer proposes an ordinary pop for each, oldest first, at the head of the next log entry.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use tokio::sync::oneshot;
use zset_proto::v1::{Reply, ZmPopResponse, command::Kind, reply};

use crate::{
    error::Result,
    store::{Store, keys_of, output::Output},
};

/// Rises with the time of arrival.
pub(super) type WaiterId = u64;

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Has not had its first try, which looks at all of its keys in their order.
    New,
    Idle,
    Proposed,
}

struct Waiter {
    command: Kind,
    reply: oneshot::Sender<Result<Reply>>,
    state: State,
    /// Its time ran out during a try, whose result it gets whatever it is.
    expired: bool,
}

#[derive(Default)]
pub(super) struct Waiters {
    next_id: WaiterId,
    all: BTreeMap<WaiterId, Waiter>,
    by_key: HashMap<String, Line>,
    new: Vec<WaiterId>,
    /// Keys with waiters that were written to, in the order of the writes.
    stirred: Vec<String>,
}

#[derive(Default)]
struct Line {
    waiters: BTreeSet<WaiterId>,
    is_stirred: bool,
}

impl Waiters {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn add(&mut self, command: Kind, reply: oneshot::Sender<Result<Reply>>) -> WaiterId {
        let id = self.next_id;
        self.next_id += 1;
        for key in keys_of(&command) {
            self.by_key.entry(key.into()).or_default().waiters.insert(id);
        }
        self.all.insert(id, Waiter { command, reply, state: State::New, expired: false });
        self.new.push(id);
        id
    }

    /// Forgets a waiter. If its pop is proposed already, that still happens.
    pub fn cancel(&mut self, id: WaiterId) {
        self.remove(id);
    }

    /// Ends a wait with an empty reply, or with the result of the try that is under way.
    pub fn expire(&mut self, id: WaiterId) {
        match self.all.get_mut(&id) {
            Some(waiter) if waiter.state == State::Idle => self.answer(id, Ok(nothing())),
            Some(waiter) => waiter.expired = true,
            None => {}
        }
    }

    /// Drops all waiters, which they hear as a refusal.
    pub fn abandon(&mut self) {
        *self = Self::default();
    }

    pub fn stir(&mut self, key: &str) {
        if let Some(line) = self.by_key.get_mut(key)
            && !std::mem::replace(&mut line.is_stirred, true)
        {
            self.stirred.push(key.into());
        }
    }

    /// The pops to log next. Those on keys that `is_held` are left for later.
    pub fn propose(
        &mut self,
        store: &Store,
        is_held: impl Fn(&str) -> bool,
    ) -> Vec<(WaiterId, Kind)> {
        let mut pops = Vec::new();
        for key in self.stirred.extract_if(.., |key| !is_held(key)) {
            let Some(line) = self.by_key.get_mut(&key) else { continue };
            line.is_stirred = false;
            let mut available = store.poppable(&key).unwrap_or(0);
            for id in &line.waiters {
                let waiter = self.all.get_mut(id).expect("lines hold only live waiters");
                if available == 0 {
                    break;
                }
                if waiter.state == State::Idle {
                    let (command, takes) = narrowed(&waiter.command, &key);
                    available = available.saturating_sub(takes);
                    waiter.state = State::Proposed;
                    pops.push((*id, command));
                }
            }
        }
        for id in std::mem::take(&mut self.new) {
            let Some(waiter) = self.all.get_mut(&id) else { continue };
            let keys = keys_of(&waiter.command);
            if keys.iter().any(|key| is_held(key)) {
                self.new.push(id);
            } else if keys.iter().any(|key| store.poppable(key).is_some()) {
                pops.push((id, waiter.command.clone()));
                waiter.state = State::Proposed;
            } else {
                drop(keys);
                self.settle(id, Ok(nothing().into()));
            }
        }
        pops
    }

    /// Hands over the result of a try. After an empty one the waiter keeps its place in line.
    pub fn settle(&mut self, id: WaiterId, result: Result<Output>) {
        let Some(waiter) = self.all.get_mut(&id) else { return };
        let result = result.map(|output| output.first_chunk(usize::MAX));
        if waiter.expired || !result.as_ref().is_ok_and(is_nothing) {
            return self.answer(id, result);
        }
        // Its other keys may have filled while it was passed over.
        if std::mem::replace(&mut waiter.state, State::Idle) == State::Proposed {
            for key in keys_of(&waiter.command.clone()) {
                self.stir(key);
            }
        }
    }

    fn answer(&mut self, id: WaiterId, result: Result<Reply>) {
        if let Some(waiter) = self.remove(id) {
            // Delivery is at most once.
            _ = waiter.reply.send(result);
        }
    }

    fn remove(&mut self, id: WaiterId) -> Option<Waiter> {
        let waiter = self.all.remove(&id)?;
        for key in keys_of(&waiter.command) {
            if let Some(line) = self.by_key.get_mut(key)
                && line.waiters.remove(&id)
                && line.waiters.is_empty()
            {
                self.by_key.remove(key);
            }
        }
        Some(waiter)
    }
}

/// The command for the one key that filled, and how many members it takes.
fn narrowed(command: &Kind, key: &str) -> (Kind, usize) {
    let Kind::Zmpop(pop) = command else { unreachable!("only pops wait") };
    let narrowed = zset_proto::v1::ZmPopRequest { keys: vec![key.into()], ..*pop };
    (Kind::Zmpop(narrowed), pop.count.unwrap_or(1) as usize)
}

fn nothing() -> Reply {
    ZmPopResponse::default().into()
}

fn is_nothing(reply: &Reply) -> bool {
    matches!(&reply.kind, Some(reply::Kind::Zmpop(pop)) if pop.key.is_none())
}
