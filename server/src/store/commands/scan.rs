//! Listing members or keys that match a pattern.

use std::sync::Arc;

use zset_engine::{Entry, SortedSet};
use zset_proto::v1::{KeyType, SScanRequest, ScanRequest, ZScanRequest};

use super::{Read, args, keys::wire_type};
use crate::{
    error::{Error, Result},
    limits::MAX_PATTERN_BYTES,
    store::{
        keyspace::{Keyspace, Scope, Type, set_score},
        output::{Cursor, Format, Output, Packed, Step, Walk, list},
        pattern::Pattern,
    },
};

struct Matching<C> {
    cursor: C,
    pattern: Option<Pattern>,
}

impl<C: Cursor> Cursor for Matching<C> {
    fn next(&mut self) -> Step<'_> {
        match (self.cursor.next(), &self.pattern) {
            (Step::Take(entry, _), Some(pattern)) if !pattern.matches(entry.member) => {
                Step::Skip(1 + pattern.cost(entry.member.len()))
            }
            (step, _) => step,
        }
    }
}

fn check_pattern(pattern: &str) -> Result<()> {
    match pattern.len() {
        0..=MAX_PATTERN_BYTES => Ok(()),
        len => Err(Error::over_limit("pattern", len, MAX_PATTERN_BYTES, "bytes")),
    }
}

fn scan(scope: &Scope, set: &SortedSet, pattern: Option<&str>, format: Format) -> Result<Output> {
    let (cursor, pattern) = (Walk::new(set, 0..set.len(), false), pattern.map(Pattern::new));
    let work = set.len() + pattern.as_ref().map_or(0, |pattern| pattern.cost(set.member_bytes()));
    scope.charge(work)?;
    Ok(list(Matching { cursor, pattern }, work, format))
}

impl Read for ZScanRequest {
    fn check(&self) -> Result<()> {
        check_pattern(self.pattern())
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let set = scope.set(&self.key, Type::Zset)?;
        scan(scope, set, self.pattern.as_deref(), Format::entries::<Self>())
    }
}

impl Read for SScanRequest {
    fn check(&self) -> Result<()> {
        check_pattern(self.pattern())
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let set = scope.set(&self.key, Type::Set)?;
        scan(scope, set, self.pattern.as_deref(), Format::names::<Self>())
    }
}

/// Copies one shard at a time. A key never changes shard, so none comes twice.
struct Keys {
    keyspace: Arc<Keyspace>,
    wanted: KeyType,
    prefix: String,
    next_shard: usize,
    copied: Packed,
}

impl Cursor for Keys {
    fn next(&mut self) -> Step<'_> {
        let next =
            (self.copied.unread() == 0).then(|| self.keyspace.next_occupied(self.next_shard));
        let Some(shard) = next.flatten() else { return self.copied.next() };
        let mut seen = 1;
        self.copied.clear();
        self.keyspace.visit_shard(shard, |key, value| {
            seen += 1;
            if [KeyType::Unspecified, wire_type(value.r#type)].contains(&self.wanted)
                && key.starts_with(&self.prefix)
            {
                self.copied.push(Entry { score: set_score(), member: key.as_bytes() });
            }
        });
        self.next_shard = shard + 1;
        Step::Skip(seen)
    }
}

impl Read for ScanRequest {
    fn check(&self) -> Result<()> {
        args::known::<KeyType>("type", self.r#type)?;
        check_pattern(self.pattern())
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let (keyspace, wanted) = (Arc::clone(scope.keyspace), self.r#type());
        let cursor = Keys {
            keyspace,
            wanted,
            prefix: scope.visible_prefix.into(),
            next_shard: 0,
            copied: Packed::default(),
        };
        let matching = Matching { cursor, pattern: self.pattern.as_deref().map(Pattern::new) };
        Ok(list(matching, scope.keyspace.len(), Format::names::<ScanRequest>()))
    }
}
