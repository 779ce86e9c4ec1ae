//! Picks from a reply what the command asked to see.

use zset_proto::v1::{self, Entry, KeyType, reply::Kind};

use super::{Value, format_score};

/// What a command's spelling says about its reply, beyond what the request carries.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Shape {
    /// The usual answer, without scores.
    Plain,
    /// With scores.
    Scores,
    /// The count or the `score` of a write, in a list with whatever else was asked for.
    Written {
        score: bool,
        rank: bool,
        evicted: bool,
    },
    /// One pick or pop, rather than a list of them.
    Single,
    /// A list, behind the cursor 0.
    Cursor {
        scores: bool,
    },
    /// A fixed word.
    Status,
    TimeLeft(Unit),
    ExpiryTime(Unit),
    /// The shapes of a transaction's commands.
    Transaction(Vec<Shape>),
}

/// A unit of time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Seconds,
    Milliseconds,
}

impl Unit {
    pub(crate) fn milliseconds(self) -> i64 {
        match self {
            Self::Seconds => 1000,
            Self::Milliseconds => 1,
        }
    }

    /// To the nearest unit, as Redis rounds.
    pub(crate) fn count(self, seconds: i64, nanos: i32) -> i64 {
        let milliseconds = i128::from(seconds) * 1000 + i128::from(nanos / 1_000_000);
        let unit = i128::from(self.milliseconds());
        ((milliseconds + unit / 2) / unit).try_into().unwrap_or(i64::MAX)
    }
}

impl Shape {
    /// Joins all chunks of one command's reply.
    pub fn value(&self, chunks: impl IntoIterator<Item = v1::Reply>) -> Value {
        let mut items = Vec::new();
        for chunk in chunks {
            match self.chunk(chunk) {
                Value::Array(more) if items.is_empty() => items = more,
                Value::Array(more) => items.extend(more),
                other => return other,
            }
        }
        match self.cursor() {
            Some(cursor) => Value::Array(vec![cursor, Value::Array(items)]),
            None => Value::Array(items),
        }
    }

    pub(crate) fn scores_if(asked: bool) -> Self {
        if asked { Self::Scores } else { Self::Plain }
    }

    /// What goes before the list in the reply to a scan.
    pub(crate) fn cursor(&self) -> Option<Value> {
        matches!(self, Self::Cursor { .. }).then(|| Value::Text("0".to_owned()))
    }

    /// One chunk's share of the reply, without any cursor.
    pub(crate) fn chunk(&self, reply: v1::Reply) -> Value {
        let Some(kind) = reply.kind else {
            return Value::error("the server's reply is of an unknown kind");
        };
        // Many responses differ only in their type, which a pattern cannot bridge.
        macro_rules! by_kind {
            ($($($variant:ident)|+ ($response:pat) => $value:expr,)*) => {
                match kind { $($(Kind::$variant($response) => $value,)+)* }
            };
        }
        by_kind! {
            Error(error) => Value::refusal(&error.into()),
            Zrem | Zcard | Zcount | Zlexcount | Zrangestore | Zremrangebyrank | Zremrangebyscore
            | Zremrangebylex | Zunionstore | Zinterstore | Zdiffstore | Zintercard | Sadd | Srem
            | Scard | Sunionstore | Sinterstore | Sdiffstore | Sunioncard | Sintercard | Sdiffcard
            | Delete | Exists | Dbsize | Zack | Zrelease(reply) => Value::Integer(reply.count()),
            Zrandmember | Zscan | Zrange | Zrevrange | Zrangebyscore | Zrevrangebyscore
            | Zrangebylex | Zrevrangebylex | Zpopmin | Zpopmax | Zunion | Zinter
            | Zdiff | Zaround(reply) => self.entries(reply.entries),
            Smembers | Srandmember | Spop | Sscan | Sunion | Sinter
            | Sdiff(reply) => self.list(reply.members.into_iter().map(Value::Text)),
            Scan(reply) => self.list(reply.keys.into_iter().map(Value::Text)),
            Zadd(reply) => self.written(reply.count(), reply.score, None, reply.evicted),
            Zincrby(reply) => self.written(0, reply.score, reply.rank, reply.evicted),
            Zscore(reply) => score(reply.score),
            Zsum(reply) => score(reply.sum),
            Zmrank(reply) => self.list(reply.entries.iter().map(|entry| integer(entry.rank))),
            Zmove(reply) => if reply.entries.is_empty() { Value::Nil } else { pairs(reply.entries) },
            Zschedule(reply) => Value::Integer(reply.added()),
            Zclaim(reply) => self.list(reply.claims.into_iter().map(claim)),
            Zextend(reply) => self.list(reply.held.into_iter().map(flag)),
            RateLimit(reply) => verdict(reply),
            ExpireMembers | PersistMembers(reply) => self.list(reply.applied.into_iter().map(flag)),
            MemberTtl(reply) => self.list(reply.expiries.into_iter().map(|each| self.expiry(each))),
            Zmscore(reply) => self.list(reply.entries.iter().map(|entry| score(entry.score))),
            Zrank | Zrevrank(reply) => self.rank(reply.rank, reply.score),
            Zmpop(reply) => self.popped(reply),
            Sismember(reply) => flag(reply.is_member()),
            Smismember(reply) => self.list(reply.is_member.into_iter().map(flag)),
            Smove(reply) => flag(reply.moved()),
            Copy(reply) => flag(reply.copied()),
            Expire | Persist(reply) => flag(reply.applied()),
            Rename(reply) => match self {
                Self::Status => Value::status("OK"),
                _ => flag(reply.renamed()),
            },
            Type(reply) => Value::status(match reply.r#type() {
                KeyType::Unspecified => "none",
                KeyType::Zset => "zset",
                KeyType::Set => "set",
            }),
            ObjectEncoding(reply) => text(reply.encoding),
            MemoryUsage(reply) => integer(reply.size),
            Ttl(v1::TtlResponse { exists, ttl, at }) => {
                self.expiry(v1::MemberExpiry { exists, ttl, at })
            },
            Ping(reply) => match self {
                Self::Status => Value::status(reply.message()),
                _ => text(reply.message),
            },
            Transaction(reply) => self.transaction(reply),
        }
    }

    fn list(&self, mut items: impl Iterator<Item = Value>) -> Value {
        match self {
            Self::Single => items.next().unwrap_or(Value::Nil),
            _ => Value::Array(items.collect()),
        }
    }

    /// Each member, followed by its score and its rank if they were asked for.
    pub(crate) fn entries(&self, entries: Vec<Entry>) -> Value {
        let scores = matches!(self, Self::Scores | Self::Cursor { scores: true });
        self.list(entries.into_iter().flat_map(|entry| {
            let (score, rank) = (scores.then(|| score(entry.score)), entry.rank);
            [text(entry.member)].into_iter().chain(score).chain(rank.map(Value::Integer))
        }))
    }

    fn written(&self, count: i64, new: Option<f64>, rank: Option<i64>, gone: Vec<Entry>) -> Value {
        let Self::Written { score: with_score, rank: with_rank, evicted } = *self else {
            return Value::Integer(count);
        };
        let usual = if with_score { score(new) } else { Value::Integer(count) };
        if !with_rank && !evicted {
            return usual;
        }
        let parts = [Some(usual), with_rank.then(|| integer(rank)), evicted.then(|| pairs(gone))];
        Value::Array(parts.into_iter().flatten().collect())
    }

    fn rank(&self, rank: Option<i64>, member_score: Option<f64>) -> Value {
        match (rank, self) {
            (None, _) => Value::Nil,
            (Some(rank), Self::Scores) => {
                Value::Array(vec![Value::Integer(rank), score(member_score)])
            }
            (Some(rank), _) => Value::Integer(rank),
        }
    }

    fn popped(&self, reply: v1::ZmPopResponse) -> Value {
        let Some(key) = reply.key.map(Value::Text) else { return Value::Nil };
        Value::Array(match self {
            Self::Single => {
                [key].into_iter().chain(reply.entries.into_iter().flat_map(pair)).collect()
            }
            _ => vec![key, pairs(reply.entries)],
        })
    }

    fn expiry(&self, expiry: v1::MemberExpiry) -> Value {
        Value::Integer(match (self, expiry.ttl, expiry.at) {
            _ if !expiry.exists() => -2,
            (Self::TimeLeft(unit), Some(ttl), _) => unit.count(ttl.seconds, ttl.nanos),
            (Self::ExpiryTime(unit), _, Some(at)) => unit.count(at.seconds, at.nanos),
            _ => -1,
        })
    }

    /// A guard that does not hold gives nil, as a failed WATCH does in Redis.
    fn transaction(&self, reply: v1::TransactionResponse) -> Value {
        match self {
            Self::Transaction(shapes) if reply.committed() => {
                let replies = shapes.iter().zip(reply.replies);
                Value::Array(replies.map(|(shape, reply)| shape.value([reply])).collect())
            }
            _ => Value::Nil,
        }
    }
}

fn claim(claim: v1::Claim) -> Value {
    let [due, lease_end] = [claim.due, claim.lease_end]
        .map(|time| integer(time.map(|at| Unit::Milliseconds.count(at.seconds, at.nanos))));
    Value::Array(vec![
        text(claim.member),
        text(claim.token),
        due,
        lease_end,
        integer(claim.attempts),
    ])
}

fn verdict(reply: v1::RateLimitResponse) -> Value {
    let wait = reply.retry_after.map(|wait| Unit::Milliseconds.count(wait.seconds, wait.nanos));
    Value::Array(vec![flag(reply.allowed()), integer(reply.remaining), integer(wait.or(Some(-1)))])
}

fn pairs(entries: Vec<Entry>) -> Value {
    Value::Array(entries.into_iter().map(|entry| Value::Array(pair(entry).into())).collect())
}

fn pair(entry: Entry) -> [Value; 2] {
    [text(entry.member), score(entry.score)]
}

fn text(text: Option<String>) -> Value {
    text.map_or(Value::Nil, Value::Text)
}

fn score(score: Option<f64>) -> Value {
    text(score.map(format_score))
}

fn integer(integer: Option<i64>) -> Value {
    integer.map_or(Value::Nil, Value::Integer)
}

fn flag(flag: bool) -> Value {
    Value::Integer(flag.into())
}
