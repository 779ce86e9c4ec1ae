//! Reads keys from the server and writes them as rows.

use std::{io::Write, mem};

use anyhow::{Context, Result, bail};
use futures_util::stream;
use indicatif::ProgressBar;
use prost_types::Timestamp;
use zset_client::{Client, raw::Replies};
use zset_proto::v1::{self, KeyType, reply};

use super::{
    destination::Destination,
    files::{Format, Writer},
    progress::{self, counted, named},
    replies::{WRONG_REPLY, next},
    row::{Kind, Member, Moment, Row},
};
use crate::{Unit, server::Server};

/// Members wait until about this much can be asked for its expiry in one round trip.
const ROUND_BYTES: usize = 256 << 10;

#[derive(Debug, clap::Args)]
pub struct Export {
    /// The file to write, or - for standard output
    #[arg(default_value = "-")]
    file: Destination,

    /// The file's format [default: by its extension, or else csv]
    #[arg(long)]
    format: Option<Format>,

    /// Only the keys that match this glob
    #[arg(long = "match", value_name = "PATTERN")]
    pattern: Option<String>,
}

/// Members of one key, whose own expiry is not known yet.
struct Chunk {
    key: String,
    key_expires: Option<Moment>,
    members: Vec<Member>,
}

struct Exporter<'a> {
    client: Client,
    writer: Writer<'a>,
    bar: ProgressBar,
    waiting: Vec<Chunk>,
    waiting_bytes: usize,
    last_key: String,
    keys: u64,
    members: u64,
}

impl Export {
    pub async fn run(self, server: &Server) -> Result<()> {
        let (keys, members) = self.file.write(async |out| self.write(server, out).await).await?;
        if self.file.path().is_some() {
            let (keys, members) = (counted(keys, "key"), counted(members, "member"));
            progress::summary(format!("Exported {keys} with {members}."));
        }
        Ok(())
    }

    /// Returns how many keys and members were written.
    async fn write(&self, server: &Server, out: &mut dyn Write) -> Result<(u64, u64)> {
        let client = server.connect().await?;
        let keys = list_keys(&client, self.pattern.as_ref()).await?;
        let format = self.format.or_else(|| Format::of(self.file.path()?)).unwrap_or(Format::Csv);
        let on_terminal = self.file.is_terminal();
        let total = keys.len() as u64;
        let mut exporter = Exporter {
            client,
            writer: Writer::new(format, out, on_terminal)?,
            bar: if on_terminal {
                ProgressBar::hidden()
            } else {
                progress::keys("Exporting", total)
            },
            waiting: Vec::new(),
            waiting_bytes: 0,
            last_key: String::new(),
            keys: 0,
            members: 0,
        };
        let reads = stream::iter(keys.clone().into_iter().flat_map(reads));
        let mut replies = exporter.client.raw().pipeline(reads).await?;
        for (key, _) in keys {
            exporter.take_key(&key, &mut replies).await?;
        }
        exporter.write_waiting().await?;
        exporter.writer.flush()?;
        Ok((exporter.keys, exporter.members))
    }
}

/// In order, so that equal data gives equal files.
async fn list_keys(client: &Client, pattern: Option<&String>) -> Result<Vec<(String, Kind)>> {
    let mut keys = Vec::new();
    for (kind, key_type) in [(Kind::SortedSet, KeyType::Zset), (Kind::Set, KeyType::Set)] {
        let scan = v1::ScanRequest { pattern: pattern.cloned(), r#type: key_type.into() };
        let mut chunks = client.raw().pipeline(stream::iter([scan.into()])).await?;
        let mut more = true;
        while more {
            let reply::Kind::Scan(chunk) = next(&mut chunks).await? else { bail!(WRONG_REPLY) };
            keys.extend(chunk.keys.into_iter().map(|key| (key, kind)));
            more = chunk.more;
        }
    }
    keys.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(keys)
}

fn reads((key, kind): (String, Kind)) -> [v1::Command; 2] {
    let ttl = v1::TtlRequest { key: key.clone() }.into();
    match kind {
        Kind::SortedSet => [ttl, v1::ZRangeRequest { key, ..Default::default() }.into()],
        Kind::Set => [ttl, v1::SMembersRequest { key }.into()],
    }
}

impl Exporter<'_> {
    /// Takes the replies to [`reads`].
    async fn take_key(&mut self, key: &str, replies: &mut Replies) -> Result<()> {
        let reading = || format!("cannot read the key {}", named(key));
        let reply::Kind::Ttl(ttl) = next(replies).await.with_context(reading)? else {
            bail!(WRONG_REPLY)
        };
        let member = |name, score| Member { name, score, expires: None };
        let mut more = true;
        while more {
            let members: Vec<_> = match next(replies).await.with_context(reading)? {
                reply::Kind::Zrange(chunk) => {
                    more = chunk.more;
                    let entries = chunk.entries.into_iter();
                    entries.map(|it| member(it.member.unwrap_or_default(), it.score)).collect()
                }
                reply::Kind::Smembers(chunk) => {
                    more = chunk.more;
                    chunk.members.into_iter().map(|name| member(name, None)).collect()
                }
                _ => bail!(WRONG_REPLY),
            };
            if ttl.exists() && !members.is_empty() {
                let size = |member: &Member| member.name.len() + size_of::<Member>();
                self.waiting_bytes += key.len() + members.iter().map(size).sum::<usize>();
                let key_expires = ttl.at.map(moment);
                self.waiting.push(Chunk { key: key.to_owned(), key_expires, members });
            }
            if self.waiting_bytes >= ROUND_BYTES {
                self.write_waiting().await?;
            }
        }
        self.bar.inc(1);
        Ok(())
    }

    async fn write_waiting(&mut self) -> Result<()> {
        let chunks = mem::take(&mut self.waiting);
        self.waiting_bytes = 0;
        let question = |Chunk { key, members, .. }: &Chunk| {
            let members = members.iter().map(|member| member.name.clone()).collect();
            v1::MemberTtlRequest { key: key.clone(), members }.into()
        };
        let questions: Vec<v1::Command> = chunks.iter().map(question).collect();
        let mut replies = self.client.raw().pipeline(stream::iter(questions)).await?;
        for Chunk { key, key_expires, members } in chunks {
            let reply::Kind::MemberTtl(reply) = next(&mut replies).await? else {
                bail!(WRONG_REPLY)
            };
            // A member that has just expired would otherwise be written as one that never does.
            let present = members.into_iter().zip(reply.expiries).filter(|(_, it)| it.exists());
            for (member, expiry) in present {
                let member = Member { expires: expiry.at.map(moment), ..member };
                self.writer.write(&Row { key: &key, key_expires, member })?;
                self.members += 1;
                if self.last_key != key {
                    self.last_key.clone_from(&key);
                    self.keys += 1;
                }
            }
        }
        self.bar.set_message(counted(self.members, "member"));
        Ok(())
    }
}

fn moment(at: Timestamp) -> Moment {
    Unit::Milliseconds.count(at.seconds, at.nanos)
}
