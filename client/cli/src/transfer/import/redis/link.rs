//! The questions that an import asks of Redis. All of them only read, and none blocks it for long.

use std::{
    env,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, anyhow, ensure};
use redis::{
    Client, Cmd, Connection, FromRedisValue, IntoConnectionInfo, Pipeline, RedisResult, Value, cmd,
};

use crate::transfer::row::{Kind, Moment};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REPLY_TIMEOUT: Duration = Duration::from_secs(120);
const KEYS_A_PAGE: u64 = 1000;
pub const MEMBERS_A_PAGE: u64 = 2000;

pub type Bytes = Vec<u8>;

pub struct Link {
    connection: Connection,
    database: i64,
    /// False before Redis 7.
    tells_expiry_times: bool,
}

#[derive(Clone)]
pub struct Key {
    pub name: String,
    pub kind: Kind,
}

/// Some of a key's members.
pub struct Page {
    pub members: Vec<(Bytes, Option<f64>)>,
    /// Where the next page starts; 0 after the last.
    pub cursor: u64,
    pub expires: Option<Moment>,
}

impl Link {
    /// No error quotes `url`, since it may hold a password.
    pub fn open(url: &str) -> Result<Self> {
        // Such a password would be taken for a host, and be shown as one.
        let credentials = url.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
        ensure!(
            !credentials.is_some_and(|(credentials, _)| credentials.contains(['/', '?', '#'])),
            "in a password, write / as %2F, ? as %3F and # as %23, or put it in REDISCLI_AUTH"
        );
        let mut info = url.into_connection_info().map_err(|_| {
            anyhow!("the address is not redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DB]")
        })?;
        let settings = info.redis_settings().clone();
        if let (None, Ok(password)) = (settings.password(), env::var("REDISCLI_AUTH")) {
            info = info.set_redis_settings(settings.clone().set_password(password));
        }
        let address = info.addr().to_string();
        let password = info.redis_settings().password().map(str::to_owned);
        let connect = || -> RedisResult<Connection> {
            let mut connection =
                Client::open(info)?.get_connection_with_timeout(CONNECT_TIMEOUT)?;
            connection.set_read_timeout(Some(REPLY_TIMEOUT))?;
            cmd("DBSIZE").exec(&mut connection)?;
            Ok(connection)
        };
        let mut connection = connect().map_err(|error| {
            // A server that does not know a command quotes its arguments.
            let cause = error.to_string();
            let cause = password.iter().fold(cause, |cause, secret| cause.replace(secret, "…"));
            anyhow!("cannot read Redis at {address}: {cause}")
        })?;
        let tells_expiry_times = cmd("PEXPIRETIME").arg("").exec(&mut connection).is_ok();
        Ok(Self { connection, database: settings.db(), tells_expiry_times })
    }

    pub fn count_keys(&mut self) -> Result<u64> {
        Ok(cmd("DBSIZE").query(&mut self.connection)?)
    }

    /// Warnings of data that a scan here does not reach. There are none if INFO is forbidden.
    pub fn data_elsewhere(&mut self) -> Vec<String> {
        let info: String = cmd("INFO").query(&mut self.connection).unwrap_or_default();
        let warning = |line: &str| {
            if line == "cluster_enabled:1" {
                return Some("this is one node of a cluster; import from each primary".to_owned());
            }
            let database: i64 = line.strip_prefix("db")?.split_once(":keys=")?.0.parse().ok()?;
            (database != self.database).then(|| {
                format!("database {database} has keys too; /{database} in the address reads it")
            })
        };
        info.lines().filter_map(warning).collect()
    }

    /// The next cursor, and keys with the names of their types.
    pub fn keys(&mut self, cursor: u64, pattern: &str) -> Result<(u64, Vec<(Bytes, String)>)> {
        let mut scan = cmd("SCAN");
        scan.arg(cursor).arg("MATCH").arg(pattern).arg("COUNT").arg(KEYS_A_PAGE);
        let (cursor, keys): (u64, Vec<Bytes>) = scan.query(&mut self.connection)?;
        let types = self.ask(keys.iter().map(|key| command("TYPE", key)))?;
        let types = types.into_iter().map(|reply| Ok(read(reply)?.unwrap_or_default()));
        Ok((cursor, keys.into_iter().zip(types.collect::<Result<Vec<_>>>()?).collect()))
    }

    pub fn sizes(&mut self, keys: &[Key]) -> Result<Vec<u64>> {
        let size = |key: &Key| command(by_kind(key, "ZCARD", "SCARD"), key.name.as_bytes());
        let sizes = self.ask(keys.iter().map(size))?;
        sizes.into_iter().map(|reply| Ok(read(reply)?.unwrap_or(0))).collect()
    }

    /// A page of each key, or `None` for one that has gone or changed its type.
    pub fn pages(&mut self, keys: &[Key], cursor: u64) -> Result<Vec<Option<Page>>> {
        let expiry = if self.tells_expiry_times { "PEXPIRETIME" } else { "PTTL" };
        let questions = keys.iter().flat_map(|key| {
            let mut scan = command(by_kind(key, "ZSCAN", "SSCAN"), key.name.as_bytes());
            scan.arg(cursor).arg("COUNT").arg(MEMBERS_A_PAGE);
            [scan, command(expiry, key.name.as_bytes())]
        });
        let mut replies = self.ask(questions)?.into_iter();
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_millis().try_into()?;
        let since = if self.tells_expiry_times { 0 } else { now };
        let page = |key: &Key| {
            let (scan, expiry) =
                replies.next().zip(replies.next()).context("a reply is missing")?;
            let (Some((cursor, items)), Some(expiry @ -1..)) = (read(scan)?, read::<i64>(expiry)?)
            else {
                return Ok(None);
            };
            let expires = (expiry >= 0).then(|| expiry.saturating_add(since));
            Ok(Some(Page { members: members(key.kind, items)?, cursor, expires }))
        };
        keys.iter().map(page).collect()
    }

    /// One reply for each command, which may be an error.
    fn ask(&mut self, commands: impl Iterator<Item = Cmd>) -> Result<Vec<Value>> {
        let mut pipeline = Pipeline::new();
        commands.for_each(|command| _ = pipeline.add_command(command));
        if pipeline.is_empty() {
            return Ok(Vec::new());
        }
        Ok(pipeline.ignore_errors().query(&mut self.connection)?)
    }
}

fn command(name: &str, key: &[u8]) -> Cmd {
    let mut command = cmd(name);
    command.arg(key);
    command
}

fn by_kind(key: &Key, sorted_set: &'static str, set: &'static str) -> &'static str {
    if key.kind == Kind::SortedSet { sorted_set } else { set }
}

/// `None` if the key has changed its type meanwhile.
fn read<T: FromRedisValue>(reply: Value) -> Result<Option<T>> {
    match reply {
        Value::ServerError(error) if error.code() == "WRONGTYPE" => Ok(None),
        reply => Ok(Some(T::from_redis_value(reply.extract_error()?)?)),
    }
}

fn members(kind: Kind, items: Vec<Bytes>) -> Result<Vec<(Bytes, Option<f64>)>> {
    let (mut items, mut members) = (items.into_iter(), Vec::new());
    while let Some(name) = items.next() {
        // Redis sends enough digits for the double to come back the same.
        let mut score = || str::from_utf8(&items.next()?).ok()?.parse().ok();
        let score = (kind == Kind::SortedSet).then(|| score().context("a score is not a number"));
        members.push((name, score.transpose()?));
    }
    Ok(members)
}
