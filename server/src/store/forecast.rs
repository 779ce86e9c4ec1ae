//! What commands will take of memory, judged before they are logged.
//!
//! What a command adds from its own fields is in memory already. The hard cases make a key from
//! other keys, which an earlier command of the same batch or transaction may still have to fill.

use foldhash::HashMap;
use zset_proto::v1::command::Kind;

use super::{
    Store,
    commands::{Handler, handler, is_write},
    keys_of,
    keyspace::Scope,
};

/// What a member takes in a set beside its bytes, and what it takes more while a result is made.
const KEPT_BYTES_A_MEMBER: usize = 24;
const PASSING_BYTES_A_MEMBER: usize = 64;

/// How much a command can add to the data.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Growth {
    None,
    /// A note on what is there. These help to free space, so they run when it is short.
    Slight,
    Any,
}

#[inline]
pub(crate) fn growth_of(command: &Kind) -> Growth {
    match command {
        Kind::Transaction(transaction) => {
            let commands = transaction.commands.iter().flat_map(|command| &command.kind);
            commands.map(growth_of).max().unwrap_or(Growth::None)
        }
        Kind::Zrem(_)
        | Kind::Zremrangebyrank(_)
        | Kind::Zremrangebyscore(_)
        | Kind::Zremrangebylex(_)
        | Kind::Zpopmin(_)
        | Kind::Zpopmax(_)
        | Kind::Zmpop(_)
        | Kind::Srem(_)
        | Kind::Spop(_)
        | Kind::Delete(_)
        | Kind::Persist(_)
        | Kind::PersistMembers(_)
        | Kind::Zack(_) => Growth::None,
        Kind::Rename(_)
        | Kind::Expire(_)
        | Kind::Zclaim(_)
        | Kind::Zextend(_)
        | Kind::Zrelease(_) => Growth::Slight,
        other if is_write(other) => Growth::Any,
        _ => Growth::None,
    }
}

/// Bytes of memory.
#[derive(Clone, Copy, Default)]
pub(crate) struct Need {
    /// What stays as data.
    pub kept: usize,
    /// What is freed again when the command ends.
    pub passing: usize,
    /// The part of `kept` that rests on what earlier commands are expected to write.
    pub guessed: usize,
}

impl Need {
    /// For working on `handled` members of about `member_bytes` each, and keeping `kept` of them.
    pub(super) fn of_result(handled: usize, kept: usize, member_bytes: usize) -> Self {
        let kept = kept.saturating_mul(member_bytes + KEPT_BYTES_A_MEMBER);
        Self { kept, passing: handled.saturating_mul(PASSING_BYTES_A_MEMBER), guessed: 0 }
    }

    pub fn total(self) -> usize {
        self.kept.saturating_add(self.passing)
    }
}

/// Follows a run of commands that have not been applied yet.
pub(crate) struct Forecast<'a> {
    store: &'a Store,
    /// Writes that `added` does not show yet. Most runs never need it to.
    unnoted: Vec<(&'a Kind, usize)>,
    /// How many bytes each key may have gained.
    added: HashMap<&'a str, usize>,
}

impl<'a> Forecast<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, unnoted: Vec::new(), added: HashMap::default() }
    }

    /// What the next command needs, beyond its own fields.
    #[inline]
    pub fn next(&mut self, command: &'a Kind) -> Need {
        let Kind::Transaction(transaction) = command else { return self.step(command, false) };
        let needs =
            transaction.commands.iter().flat_map(|it| &it.kind).map(|it| self.step(it, true));
        needs.fold(Need::default(), |all, next| Need {
            kept: all.kept.saturating_add(next.kept),
            passing: all.passing.max(next.passing),
            guessed: 0,
        })
    }

    #[inline]
    fn step(&mut self, command: &'a Kind, in_transaction: bool) -> Need {
        let store = self.store;
        let scope = || Scope::reading(&store.keyspace, &keys_of(command), 0, 0);
        let need = match (command, handler(command)) {
            // Outside a transaction a read waits for its own turn, when all before it has run.
            (_, Handler::Read(read)) => {
                let total = in_transaction.then(|| read.need(&scope).total());
                return Need { passing: total.unwrap_or(0), ..Need::default() };
            }
            (Kind::Copy(copy), _) => {
                let sources = std::slice::from_ref(&copy.source);
                self.with_pending(
                    Need { kept: self.size_of(&copy.source), ..Need::default() },
                    sources,
                )
            }
            (_, Handler::Write(write)) => match write.derivation() {
                Some(derivation) => {
                    self.with_pending(derivation.need(&scope()), derivation.sources)
                }
                None => Need::default(),
            },
        };
        self.unnoted.push((command, need.kept));
        need
    }

    fn with_pending(&mut self, need: Need, sources: &[String]) -> Need {
        for (command, kept) in std::mem::take(&mut self.unnoted) {
            self.note(command, kept);
        }
        let guessed = sources.iter().map(|key| self.added_to(key)).fold(0, usize::saturating_add);
        Need { kept: need.kept.saturating_add(guessed), guessed, ..need }
    }

    fn note(&mut self, command: &'a Kind, kept: usize) {
        let Handler::Write(write) = handler(command) else { return };
        let moved = |source: &str| self.size_of(source).saturating_add(self.added_to(source));
        let (key, bytes) = match (command, write.derivation()) {
            (_, Some(derivation)) => (derivation.destination, kept),
            (Kind::Copy(it), _) => (it.destination.as_str(), kept),
            (Kind::Rename(it), _) => (it.destination.as_str(), moved(&it.source)),
            (Kind::Zmove(it), _) => (it.destination.as_str(), moved(&it.source)),
            _ if growth_of(command) != Growth::Any => return,
            _ => {
                let Some(key) = keys_of(command).pop() else { return };
                (key, command.encoded_len() + write.size() * KEPT_BYTES_A_MEMBER)
            }
        };
        // A store replaces its key, with whatever that had gained.
        let before = if write.derivation().is_some() { 0 } else { self.added_to(key) };
        self.added.insert(key, before.saturating_add(bytes));
    }

    fn added_to(&self, key: &str) -> usize {
        self.added.get(key).copied().unwrap_or(0)
    }

    fn size_of(&self, key: &str) -> usize {
        unshared_bytes(
            self.store.keyspace.peek(key, |value| value.footprint(key).stored_bytes).unwrap_or(0),
        )
    }
}

/// About the least memory that data takes when copies share none, as after a restart.
pub(super) fn unshared_bytes(stored_bytes: usize) -> usize {
    stored_bytes + stored_bytes / 4
}
