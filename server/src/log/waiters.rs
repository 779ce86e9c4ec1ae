//! Callers that wait for members. They stand outside the state machine: when a key fills, the
//! writer proposes an ordinary pop, move or claim for each, oldest first, at the head of the next
//! log entry.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use tokio::sync::oneshot;
use zset_proto::{
    Reason,
    v1::{Reply, ZmPopRequest, command::Kind},
};

use super::group::Pop;
use crate::{
    clock::Millis,
    error::{Error, Result},
    store::{
        self, IdempotencyToken, Store, Supply, TokenId, found_nothing, keys_of, output::Output,
    },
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
    token: Option<IdempotencyToken>,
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
    by_token: HashMap<TokenId, WaiterId>,
    new: Vec<WaiterId>,
    /// Keys with waiters that were written to, in the order of the writes.
    stirred: Vec<String>,
    /// When a key next has a job due for a waiting claim.
    alarms: BTreeSet<(Millis, String)>,
}

#[derive(Default)]
struct Line {
    waiters: BTreeSet<WaiterId>,
    /// How many of them take any member, due or not.
    pops: usize,
    is_stirred: bool,
    alarm: Option<Millis>,
}

impl Waiters {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn add(
        &mut self,
        command: Kind,
        token: Option<IdempotencyToken>,
        reply: oneshot::Sender<Result<Reply>>,
    ) -> WaiterId {
        let id = self.next_id;
        self.next_id += 1;
        if let Some(token) = &token {
            // The first call may be dead, and would take the member while its retry waits on.
            if let Some(&earlier) = self.by_token.get(&token.id) {
                if self.all[&earlier].token.is_some_and(|it| it.fingerprint != token.fingerprint) {
                    _ = reply.send(Err(Error::idempotency_key_reused()));
                    return id;
                }
                let message =
                    "a later call with the same idempotency key has taken this one's place";
                self.answer(earlier, Err(Error::new(Reason::OutcomeUnknown, message)));
            }
            self.by_token.insert(token.id, id);
        }
        for key in sources(&command) {
            let line = self.by_key.entry(key.clone()).or_default();
            line.pops += usize::from(line.waiters.insert(id) && !is_claim(&command));
        }
        self.all.insert(id, Waiter { command, token, reply, state: State::New, expired: false });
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
            Some(waiter) if waiter.state == State::Idle => {
                let reply = nothing(&waiter.command);
                self.answer(id, Ok(reply));
            }
            Some(waiter) => waiter.expired = true,
            None => {}
        }
    }

    /// Drops all waiters, which they hear as a refusal.
    pub fn abandon(&mut self) {
        *self = Self::default();
    }

    pub fn evict(&mut self, error: impl Fn() -> Error) {
        let resting = self.all.iter().filter(|(_, waiter)| waiter.state != State::Proposed);
        for id in resting.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.answer(id, Err(error()));
        }
    }

    pub fn stir(&mut self, key: &str) {
        if let Some(line) = self.by_key.get_mut(key)
            && !std::mem::replace(&mut line.is_stirred, true)
        {
            self.stirred.push(key.into());
        }
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.alarms.first().map(|(due, _)| *due)
    }

    /// The commands to log next. Those on keys that `is_held` are left for later.
    pub fn propose(
        &mut self,
        store: &Store,
        now: Millis,
        is_held: impl Fn(&str) -> bool,
    ) -> Vec<Pop> {
        while self.next_due().is_some_and(|due| due <= now)
            && let Some((_, key)) = self.alarms.pop_first()
        {
            self.stir(&key);
        }
        let mut proposals = Vec::new();
        for key in self.stirred.extract_if(.., |key| !is_held(key)).collect::<Vec<_>>() {
            self.serve_line(&key, store.supply(&key, now).unwrap_or_default(), &mut proposals);
        }
        for id in std::mem::take(&mut self.new) {
            let Some(waiter) = self.all.get_mut(&id) else { continue };
            // A plain set has no members to offer, and is tried for the sake of its error.
            let is_worth_a_try = |supply: Supply| {
                !is_claim(&waiter.command) || supply.due > 0 || supply.members == 0
            };
            if keys_of(&waiter.command).iter().any(|key| is_held(key)) {
                self.new.push(id);
            } else if waiter.token.is_some_and(|token| store.receipts().contains(&token))
                || sources(&waiter.command)
                    .iter()
                    .any(|key| store.supply(key, now).is_some_and(is_worth_a_try))
            {
                let (command, token) = (waiter.command.clone(), waiter.token);
                proposals.push(Pop { waiter: id, command, token });
                waiter.state = State::Proposed;
            } else {
                let reply = nothing(&waiter.command);
                self.settle(id, Ok(reply.into()));
            }
        }
        proposals
    }

    /// Whether `propose` has more to look at, other than on held keys.
    pub fn has_news(&self, is_held: impl Fn(&str) -> bool) -> bool {
        self.stirred.iter().any(|key| !is_held(key))
    }

    /// Hands over the result of a try. After an empty one the waiter keeps its place in line.
    pub fn settle(&mut self, id: WaiterId, result: Result<Output>) {
        let Some(waiter) = self.all.get_mut(&id) else { return };
        let result = result.and_then(|output| output.into_reply(usize::MAX));
        if waiter.expired
            || !result.as_ref().is_ok_and(|reply| found_nothing(&waiter.command, reply))
        {
            return self.answer(id, result);
        }
        // Its other keys may have filled while it was passed over, and a claim needs its alarm.
        waiter.state = State::Idle;
        for key in sources(&waiter.command).to_vec() {
            self.stir(&key);
        }
    }

    fn serve_line(&mut self, key: &str, supply: Supply, proposals: &mut Vec<Pop>) {
        let Some(line) = self.by_key.get_mut(key) else { return };
        line.is_stirred = false;
        let alarm = supply.next_due.filter(|_| line.waiters.len() > line.pops);
        if let Some(old) = std::mem::replace(&mut line.alarm, alarm) {
            self.alarms.remove(&(old, key.into()));
        }
        self.alarms.extend(alarm.map(|due| (due, key.into())));

        // This may miss some members or offer some twice. Applying stirs the key, which mends it.
        let mut offered = 0_usize;
        for id in &line.waiters {
            if offered >= if line.pops > 0 { supply.members } else { supply.due } {
                break;
            }
            let waiter = self.all.get_mut(id).expect("lines hold only live waiters");
            if waiter.state == State::Idle && (offered < supply.due || !is_claim(&waiter.command)) {
                let (command, takes) = narrowed(&waiter.command, key);
                offered = offered.saturating_add(takes);
                waiter.state = State::Proposed;
                proposals.push(Pop { waiter: *id, command, token: waiter.token });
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
        waiter.token.inspect(|token| _ = self.by_token.remove(&token.id));
        for key in sources(&waiter.command) {
            let Some(line) = self.by_key.get_mut(key) else { continue };
            line.pops -= usize::from(line.waiters.remove(&id) && !is_claim(&waiter.command));
            if line.waiters.is_empty()
                && let Some(Line { alarm: Some(due), .. }) = self.by_key.remove(key)
            {
                self.alarms.remove(&(due, key.clone()));
            }
        }
        Some(waiter)
    }
}

fn is_claim(command: &Kind) -> bool {
    matches!(command, Kind::Zclaim(_))
}

/// The keys that a command waits on.
fn sources(command: &Kind) -> &[String] {
    match command {
        Kind::Zmpop(pop) => &pop.keys,
        Kind::Zmove(request) => std::slice::from_ref(&request.source),
        Kind::Zclaim(claim) => std::slice::from_ref(&claim.key),
        _ => unreachable!("no other command waits"),
    }
}

/// The command for the one key that filled, and how many members it takes.
fn narrowed(command: &Kind, key: &str) -> (Kind, usize) {
    let (narrowed, count) = match command {
        Kind::Zmpop(pop) => {
            (Kind::Zmpop(ZmPopRequest { keys: vec![key.into()], ..*pop }), pop.count)
        }
        Kind::Zmove(request) => (command.clone(), request.count),
        Kind::Zclaim(claim) => (command.clone(), claim.count),
        _ => unreachable!("no other command waits"),
    };
    (narrowed, count.unwrap_or(1) as usize)
}

fn nothing(command: &Kind) -> Reply {
    store::nothing(command).expect("no other command waits")
}
