//! Picks from a reply what the command asked to see.

use zset_proto::v1::{self, Entry, KeyType, reply::Kind};

use super::{Value, format_score};

/// What a command's spelling says about its reply, beyond what the request carries.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Shape {
    /// The usual answer, without scores.
    Plain,
    /// With scores; for `ZADD INCR`, the score alone.
    Scores,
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
    fn count(self, seconds: i64, nanos: i32) -> i64 {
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
                match kind { $($(Kind::$variant($response) => $value,)+)* _ => Value::error("the server's reply is of an unknown kind") }
            };
        }
        by_kind! {
            Error(error) => Value::refusal(&error.into()),
            Zrem | Zcard | Zcount | Zlexcount | Zrangestore | Zremrangebyrank | Zremrangebyscore
            | Zremrangebylex | Zunionstore | Zinterstore | Zdiffstore | Zintercard | Sadd | Srem
            | Scard | Sunionstore | Sinterstore | Sdiffstore | Sunioncard | Sintercard | Sdiffcard
            | Delete | Exists | Dbsize(reply) => Value::Integer(reply.count()),
            Zrandmember | Zscan | Zrange | Zrevrange | Zrangebyscore | Zrevrangebyscore
            | Zrangebylex | Zrevrangebylex | Zpopmin | Zpopmax | Zunion | Zinter
            | Zdiff(reply) => self.entries(reply.entries),
            Smembers | Srandmember | Spop | Sscan | Sunion | Sinter
            | Sdiff(reply) => self.list(reply.members.into_iter().map(Value::Text)),
            Scan(reply) => self.list(reply.keys.into_iter().map(Value::Text)),
            Zadd(reply) => match self {
                Self::Scores => score(reply.score),
                _ => Value::Integer(reply.count()),
            },
            Zincrby | Zscore(reply) => score(reply.score),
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
            Ttl(reply) => Value::Integer(self.expiry(reply)),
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

    fn entries(&self, entries: Vec<Entry>) -> Value {
        match self {
            Self::Scores | Self::Cursor { scores: true } => {
                self.list(entries.into_iter().flat_map(pair))
            }
            _ => self.list(entries.into_iter().map(|entry| text(entry.member))),
        }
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
        let pairs = reply.entries.into_iter().map(pair);
        Value::Array(match self {
            Self::Single => [key].into_iter().chain(pairs.flatten()).collect(),
            _ => vec![key, Value::Array(pairs.map(|pair| Value::Array(pair.into())).collect())],
        })
    }

    fn expiry(&self, reply: v1::TtlResponse) -> i64 {
        match (self, reply.ttl, reply.at) {
            _ if !reply.exists() => -2,
            (Self::TimeLeft(unit), Some(ttl), _) => unit.count(ttl.seconds, ttl.nanos),
            (Self::ExpiryTime(unit), _, Some(at)) => unit.count(at.seconds, at.nanos),
            _ => -1,
        }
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

fn pair(entry: Entry) -> [Value; 2] {
    [text(entry.member), score(entry.score)]
}

fn text(text: Option<String>) -> Value {
    text.map_or(Value::Nil, Value::Text)
}

fn score(score: Option<f64>) -> Value {
    text(score.map(format_score))
}

fn flag(flag: bool) -> Value {
    Value::Integer(flag.into())
}
