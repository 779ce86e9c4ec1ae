//! What the schema says, in the plainest way: maps that are sorted anew for each answer, and a copy
//! of everything to roll back to.

mod combining;
mod expiry;
mod limiter;
mod queue;
mod reads;
mod writes;

use std::collections::{BTreeMap, VecDeque};

use zset_proto::{
    Reason,
    v1::{command::Kind, *},
};
use zset_test_support::{Millis, stock::entry};

type Outcome<T> = Result<T, Reason>;

#[derive(Debug, Clone, Default)]
pub struct Model {
    now: Millis,
    keys: BTreeMap<String, Value>,
    /// The tokens and random picks in the server's reply, which no model can foresee.
    choices: VecDeque<String>,
}

#[derive(Debug, Clone)]
struct Value {
    r#type: KeyType,
    members: BTreeMap<String, Member>,
    expires: Option<Millis>,
    /// A limiter's allowed calls, with their costs. Its members are the server's business.
    calls: Vec<(Millis, i64)>,
    /// A limiter's longest window.
    memory: Millis,
}

#[derive(Debug, Clone, Default)]
struct Member {
    score: f64,
    expires: Option<Millis>,
    token: Option<String>,
    attempts: i64,
}

impl Value {
    fn new(r#type: KeyType) -> Self {
        Self { r#type, members: BTreeMap::new(), expires: None, calls: Vec::new(), memory: 0 }
    }

    /// In set order, or against it.
    fn entries(&self, rev: bool) -> Vec<Entry> {
        let mut all: Vec<_> = self.members.iter().map(|(name, it)| entry(name, it.score)).collect();
        all.sort_by(|one, other| place(one).partial_cmp(&place(other)).unwrap());
        if rev {
            all.reverse();
        }
        all
    }

    /// Ends any claim, but keeps the member's expiry.
    fn write(&mut self, name: &str, score: f64) -> &mut Member {
        let member = self.members.entry(name.into()).or_default();
        *member = Member { score, expires: member.expires, ..Member::default() };
        member
    }

    fn remove(&mut self, entries: Vec<Entry>) -> Vec<Entry> {
        entries.iter().for_each(|entry| _ = self.members.remove(entry.member()));
        entries
    }
}

fn place(entry: &Entry) -> (f64, &str) {
    (entry.score(), entry.member())
}

fn count(number: usize) -> Option<i64> {
    Some(number as i64)
}

fn at_most(limit: Option<i64>) -> usize {
    limit.map_or(usize::MAX, |limit| limit as usize)
}

impl Model {
    pub fn set_clock(&mut self, now: Millis) {
        self.now = now;
        self.sweep();
    }

    /// The reply that `command` must get. An error has no message.
    pub fn answer(&mut self, command: &Command, choices: Vec<String>) -> Reply {
        self.choices = choices.into();
        let before = self.clone();
        let outcome = match command.kind.as_ref().unwrap() {
            Kind::Transaction(transaction) => self.transaction(transaction),
            _ => self.apply(command).map_err(|reason| (reason, None)),
        };
        outcome.unwrap_or_else(|(reason, command_index)| {
            *self = before;
            Error { message: None, command_index, ..Error::new(reason, String::new()) }.into()
        })
    }

    fn transaction(&mut self, it: &TransactionRequest) -> Result<Reply, (Reason, Option<i64>)> {
        let mut response = TransactionResponse::default();
        response.failed_guard = it.guards.iter().position(|it| !self.holds(it)).and_then(count);
        response.committed = Some(response.failed_guard.is_none());
        if response.committed() {
            for (index, command) in it.commands.iter().enumerate() {
                let reply = self.apply(command).map_err(|reason| (reason, count(index)))?;
                response.replies.push(reply);
            }
        }
        Ok(response.into())
    }

    fn holds(&self, guard: &Guard) -> bool {
        match guard.condition.as_ref().unwrap() {
            guard::Condition::Exists(exists) => self.keys.contains_key(&guard.key) == *exists,
            guard::Condition::MemberAbsent(name) => self.member(&guard.key, name).is_none(),
            guard::Condition::MemberPresent(name) => self.member(&guard.key, name).is_some(),
            guard::Condition::Claim(claim) => {
                self.member(&guard.key, claim.member()).is_some_and(|job| job.token == claim.token)
            }
            other => panic!("not modelled: {other:?}"),
        }
    }

    fn apply(&mut self, command: &Command) -> Outcome<Reply> {
        macro_rules! dispatch {
            ($($variant:ident => $method:ident,)*) => {
                match command.kind.as_ref().unwrap() {
                    $(Kind::$variant(request) => self.$method(request)?.into(),)*
                    other => panic!("not modelled: {}", other.name()),
                }
            };
        }
        let reply = dispatch! {
            Zadd => zadd, Zincrby => zincrby, Zrem => zrem, Zpopmin => zpopmin, Zpopmax => zpopmax,
            Zremrangebyrank => zremrangebyrank, Zremrangebyscore => zremrangebyscore,
            Zremrangebylex => zremrangebylex, Zmove => zmove,
            Sadd => sadd, Srem => srem, Spop => spop, Smove => smove,
            Delete => del, Rename => rename, Copy => copy,
            Zcard => zcard, Zcount => zcount, Zrank => zrank, Zrevrank => zrevrank,
            Zmrank => zmrank, Zaround => zaround, Zsum => zsum, Zrange => zrange,
            Zrevrange => zrevrange, Zrangebyscore => zrangebyscore,
            Zrevrangebyscore => zrevrangebyscore, Zrangebylex => zrangebylex,
            Zrevrangebylex => zrevrangebylex, Smembers => smembers, Type => r#type,
            Dbsize => dbsize,
            Zunion => zunion, Zinter => zinter, Zdiff => zdiff, Zrangestore => zrangestore,
            Zunionstore => zunionstore, Zinterstore => zinterstore, Zdiffstore => zdiffstore,
            Sunionstore => sunionstore, Sinterstore => sinterstore, Sdiffstore => sdiffstore,
            Expire => expire, Ttl => ttl, Persist => persist, ExpireMembers => expire_members,
            MemberTtl => member_ttl, PersistMembers => persist_members,
            Zschedule => zschedule, Zclaim => zclaim, Zack => zack, Zextend => zextend,
            Zrelease => zrelease, RateLimit => rate_limit,
        };
        self.sweep();
        Ok(reply)
    }

    /// Drops what has expired or is empty.
    fn sweep(&mut self) {
        let lives = |expires: Option<Millis>| expires.is_none_or(|at| at > self.now);
        self.keys.retain(|_, value| {
            value.members.retain(|_, member| lives(member.expires));
            lives(value.expires) && !(value.members.is_empty() && value.calls.is_empty())
        });
    }

    /// Creates a missing key, which the sweep drops again if it stays empty.
    fn typed(&mut self, key: &str, r#type: KeyType) -> Outcome<&mut Value> {
        let value = self.keys.entry(key.into()).or_insert(Value::new(r#type));
        if value.r#type == r#type { Ok(value) } else { Err(Reason::WrongType) }
    }

    fn zset(&mut self, key: &str) -> Outcome<&mut Value> {
        self.typed(key, KeyType::Zset)
    }

    fn set(&mut self, key: &str) -> Outcome<&mut Value> {
        self.typed(key, KeyType::Set)
    }

    fn member(&self, key: &str, name: &str) -> Option<&Member> {
        self.keys.get(key)?.members.get(name)
    }

    fn member_mut(&mut self, key: &str, name: &str) -> Option<&mut Member> {
        self.keys.get_mut(key)?.members.get_mut(name)
    }

    /// Rounded up to a millisecond.
    fn after(&self, time: prost_types::Duration) -> Millis {
        self.now + millis(time.seconds, time.nanos)
    }
}

fn millis(seconds: i64, nanos: i32) -> Millis {
    seconds * 1000 + (f64::from(nanos) / 1e6).ceil() as Millis
}
