//! Writes batches so that each key appears whole, with its expiry, or not at all.
//!
//! Each piece is one transaction. A key of several pieces grows under a draft name, and the last
//! piece renames it. A batch is sent only when the one before has succeeded, so no draft with a
//! hole is ever renamed. Drafts expire, in case this program is killed.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use futures_util::stream;
use indicatif::ProgressBar;
use zset_client::{Client, Error};
use zset_proto::{
    Reason,
    v1::{self, expire_members_request, expire_request, guard::Condition, reply},
};

use super::batch::{Batch, Piece, Then};
use crate::{
    syntax::times::{duration, moment},
    transfer::{
        progress::{counted, named, note},
        replies::{WRONG_REPLY, next},
        row::{Kind, Member, Moment},
    },
};

const DRAFT_TTL_MILLISECONDS: i64 = 24 * 3600 * 1000;
/// A draft's name starts as its key does, so that it stays under any prefix that the key is under.
const MAX_DRAFT_PREFIX_BYTES: usize = 1024;
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(5);
/// A second run of an import finds all its keys, and a list of them would bury other messages.
const MAX_NAMED_EXISTING_KEYS: u64 = 100;

#[derive(Default)]
pub struct Tally {
    pub keys: u64,
    pub members: u64,
    pub expired: u64,
    pub existing: u64,
}

pub struct Loader {
    client: Client,
    replace: bool,
    bar: ProgressBar,
    /// By the key that each is to become.
    drafts: HashMap<String, Draft>,
    /// The names of drafts to delete.
    litter: Vec<String>,
    sent_members: u64,
    tally: Tally,
}

struct Draft {
    name: String,
    has_members: bool,
    /// The key exists, so its further pieces are dropped.
    refused: bool,
}

impl Loader {
    pub fn new(client: Client, replace: bool, bar: ProgressBar) -> Self {
        let (drafts, litter, tally) = Default::default();
        Self { client, replace, bar, drafts, litter, sent_members: 0, tally }
    }

    pub async fn write(&mut self, batch: Batch) -> Result<()> {
        let (mut commands, mut sent) = (Vec::<v1::Command>::new(), Vec::new());
        for (key, piece) in batch {
            let refused = self.drafts.get(&key).is_some_and(|draft| draft.refused);
            match piece.then {
                Then::Discard => self.drop_draft(&key),
                Then::Continue if refused => {}
                Then::Complete { .. } if refused => self.leave_alone(&key),
                then => {
                    self.sent_members += piece.members.len() as u64;
                    commands.push(self.transaction(&key, piece).into());
                    sent.push((key, then));
                }
            }
        }
        let mut replies = self.client.raw().pipeline(stream::iter(commands)).await?;
        // The commands after a failed one still run, and the tally must include them.
        let mut outcome = Ok(());
        for (key, then) in sent {
            let settled = self.settle(&key, then, next(&mut replies).await);
            outcome = outcome.and(settled.with_context(|| format!("cannot write {}", named(&key))));
        }
        self.bar.set_message(counted(self.sent_members, "member"));
        outcome?;
        Ok(self.sweep().await?)
    }

    /// Deletes what is left of incomplete keys.
    pub async fn finish(mut self) -> Tally {
        self.litter.extend(self.drafts.drain().map(|(_, draft)| draft.name));
        self.client = self.client.with_timeout(CLEAN_UP_TIMEOUT);
        if self.sweep().await.is_err() {
            note(&self.bar, "keys named *:zset-import-* may be left; they expire within a day");
        }
        self.tally
    }

    async fn sweep(&mut self) -> Result<(), Error> {
        if !self.litter.is_empty() {
            let deletions = self.litter.clone().into_iter().map(|name| delete(&name));
            let mut replies = self.client.raw().pipeline(stream::iter(deletions)).await?;
            while replies.next().await.transpose()?.is_some() {}
            self.litter.clear();
        }
        Ok(())
    }

    /// Its last command counts the members that the draft or the key then has.
    fn transaction(&mut self, key: &str, piece: Piece) -> v1::TransactionRequest {
        let Piece { kind, members, then } = piece;
        if matches!(then, Then::Continue) {
            self.drafts.entry(key.to_owned()).or_insert_with(|| Draft::of(key));
        }
        let draft = self.drafts.get(key);
        let (mut guards, mut commands) = (Vec::new(), Vec::new());
        if !self.replace {
            guards.push(exists(key, false));
        } else if draft.is_none() {
            commands.push(delete(key));
        }
        guards.extend(draft.filter(|it| it.has_members).map(|it| exists(&it.name, true)));

        let mut target = draft.map_or(key, |draft| &draft.name);
        if !members.is_empty() {
            let ttl = draft.map(|_| duration(DRAFT_TTL_MILLISECONDS));
            commands.extend(additions(target, kind, members, ttl));
        }
        if let Then::Complete { expires } = then {
            if draft.is_some() {
                let (source, destination) = (target.to_owned(), key.to_owned());
                commands.push(v1::RenameRequest { source, destination, nx: false }.into());
                commands.push(v1::PersistRequest { key: key.to_owned() }.into());
                target = key;
            }
            commands.extend(expires.map(|at| {
                let when = Some(expire_request::When::At(moment(at)));
                v1::ExpireRequest { key: key.to_owned(), when, ..Default::default() }.into()
            }));
        }
        commands.push(match kind {
            Kind::SortedSet => v1::ZCardRequest { key: target.to_owned() }.into(),
            Kind::Set => v1::SCardRequest { key: target.to_owned() }.into(),
        });
        v1::TransactionRequest { guards, commands }
    }

    fn settle(&mut self, key: &str, then: Then, reply: Result<reply::Kind>) -> Result<()> {
        let members = match reply {
            Ok(reply::Kind::Transaction(reply)) => self.members_after(reply)?,
            Ok(_) => bail!(WRONG_REPLY),
            // There is no draft to rename, as all its members have expired.
            Err(error) if reason(&error) == Some(Reason::NoSuchKey) => Some(0),
            Err(error) => return Err(error),
        };
        match (then, members) {
            (Then::Continue, _) => {
                if let Some(draft) = self.drafts.get_mut(key) {
                    draft.refused = members.is_none();
                    draft.has_members = members > Some(0);
                }
            }
            (_, None) => self.leave_alone(key),
            (_, Some(0)) => {
                self.drop_draft(key);
                self.tally.expired += 1;
            }
            (_, Some(members)) => {
                self.drafts.remove(key);
                self.tally.keys += 1;
                self.tally.members += members;
            }
        }
        Ok(())
    }

    /// `None` if the key exists and may not be replaced.
    fn members_after(&self, mut reply: v1::TransactionResponse) -> Result<Option<u64>> {
        if let Some(guard) = reply.failed_guard {
            ensure!(guard == 0 && !self.replace, "what was written of it so far has been deleted");
            return Ok(None);
        }
        match reply.replies.pop().and_then(|reply| reply.kind) {
            Some(reply::Kind::Zcard(card)) => Ok(Some(card.count().unsigned_abs())),
            Some(reply::Kind::Scard(card)) => Ok(Some(card.count().unsigned_abs())),
            _ => bail!(WRONG_REPLY),
        }
    }

    fn leave_alone(&mut self, key: &str) {
        self.drop_draft(key);
        self.tally.existing += 1;
        if self.tally.existing <= MAX_NAMED_EXISTING_KEYS {
            note(&self.bar, format!("the key {} exists, and was left alone", named(key)));
        }
    }

    fn drop_draft(&mut self, key: &str) {
        self.litter.extend(self.drafts.remove(key).map(|draft| draft.name));
    }
}

impl Draft {
    fn of(key: &str) -> Self {
        let prefix = &key[..key.floor_char_boundary(MAX_DRAFT_PREFIX_BYTES)];
        let name = format!("{prefix}:zset-import-{:016x}", fastrand::u64(..));
        Self { name, has_members: false, refused: false }
    }
}

/// Adds `members`, and then sets the expiry of those that have one.
fn additions(
    key: &str,
    kind: Kind,
    members: Vec<Member>,
    key_ttl: Option<prost_types::Duration>,
) -> impl Iterator<Item = v1::Command> {
    let mut by_expiry = BTreeMap::<Moment, Vec<String>>::new();
    for Member { name, expires, .. } in &members {
        if let Some(at) = expires {
            by_expiry.entry(*at).or_default().push(name.clone());
        }
    }
    let add = match kind {
        Kind::SortedSet => {
            let entry =
                |it: Member| v1::Entry { member: Some(it.name), score: it.score, rank: None };
            let entries = members.into_iter().map(entry).collect();
            v1::ZAddRequest { key: key.to_owned(), entries, key_ttl, ..Default::default() }.into()
        }
        Kind::Set => {
            let members = members.into_iter().map(|member| member.name).collect();
            v1::SAddRequest { key: key.to_owned(), members, key_ttl, ..Default::default() }.into()
        }
    };
    [add].into_iter().chain(by_expiry.into_iter().map(|(at, members)| {
        let when = Some(expire_members_request::When::At(moment(at)));
        v1::ExpireMembersRequest { key: key.to_owned(), members, when, ..Default::default() }.into()
    }))
}

fn exists(key: &str, exists: bool) -> v1::Guard {
    v1::Guard { key: key.to_owned(), condition: Some(Condition::Exists(exists)) }
}

fn delete(key: &str) -> v1::Command {
    v1::DelRequest { keys: vec![key.to_owned()] }.into()
}

fn reason(error: &anyhow::Error) -> Option<Reason> {
    error.downcast_ref().and_then(Error::reason)
}
