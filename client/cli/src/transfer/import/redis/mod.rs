//! Copies the sets and sorted sets of a live Redis or Valkey, a page at a time.

mod link;

use std::{collections::HashSet, mem, slice};

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use zset_proto::LAST_MOMENT;

use super::{Omitted, Source, batch::Batcher};
use crate::transfer::{
    progress::{self, named, note},
    row::{Kind, Member, Unfit, check_key, check_member},
};
use link::{Bytes, Key, Link, MEMBERS_A_PAGE, Page};

#[derive(Debug, Default, PartialEq, clap::Args)]
pub struct Options {
    /// Only the keys that match this glob
    #[arg(long = "match", value_name = "PATTERN")]
    pattern: Option<String>,

    /// Store members as hex
    #[arg(long, value_name = "WHEN", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "binary")]
    hex: Option<Hex>,
}

/// Hex is for all members of a key or for none. Mixed, the byte 0xff would meet the text "ff", and
/// members of equal score would change places.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Hex {
    /// All members of each key that has one which is not UTF-8; what --hex alone means
    Binary,
    /// All members of all keys
    Always,
}

pub struct Copier {
    link: Link,
    options: Options,
    total_keys: u64,
}

impl Copier {
    pub fn connect(url: &str, options: Options) -> Result<Self> {
        let mut link = Link::open(url)?;
        Ok(Self { total_keys: link.count_keys()?, link, options })
    }
}

impl Source for Copier {
    fn bar(&self) -> ProgressBar {
        progress::keys("Importing", self.total_keys)
    }

    fn feed(self: Box<Self>, batcher: &mut Batcher, bar: &ProgressBar) -> Result<Omitted> {
        let Self { mut link, options: Options { pattern, hex }, .. } = *self;
        link.data_elsewhere().into_iter().for_each(|warning| note(bar, warning));
        let mut walk = Walk { link, hex, batcher, bar, omitted: Omitted::default() };
        walk.all_keys(pattern.as_deref().unwrap_or("*")).context("cannot read Redis")?;
        Ok(walk.omitted)
    }
}

struct Walk<'a> {
    link: Link,
    hex: Option<Hex>,
    batcher: &'a mut Batcher,
    bar: &'a ProgressBar,
    omitted: Omitted,
}

impl Walk<'_> {
    fn all_keys(&mut self, pattern: &str) -> Result<()> {
        let (mut cursor, mut recent) = (0, HashSet::new());
        loop {
            let mut keys;
            (cursor, keys) = self.link.keys(cursor, pattern)?;
            // When Redis shrinks its table, a scan steps back and repeats its latest keys.
            let before = mem::take(&mut recent);
            keys.retain(|(name, _)| recent.insert(name.clone()) && !before.contains(name));
            let seen = keys.len();
            let keys = Vec::from_iter(keys.into_iter().filter_map(|key| self.admit(key)));
            self.bar.inc((seen - keys.len()) as u64);
            self.some_keys(&keys)?;
            if cursor == 0 {
                return Ok(());
            }
        }
    }

    fn admit(&mut self, (name, type_name): (Bytes, String)) -> Option<Key> {
        match (Kind::named(&type_name), check_key(&name)) {
            (Some(kind), Ok(name)) => return Some(Key { name: name.to_owned(), kind }),
            (Some(_), Err(cause)) => {
                self.leave_out(format!("the key {}: it {cause}", named(&name)))
            }
            // It has gone since the scan.
            (None, _) if type_name == "none" => {}
            (None, _) => {
                let printable = type_name.escape_debug().to_string();
                *self.omitted.other_types.entry(printable).or_default() += 1;
            }
        }
        None
    }

    /// Small keys share a round trip, as many as fill a page.
    fn some_keys(&mut self, keys: &[Key]) -> Result<()> {
        let sizes = self.link.sizes(keys)?;
        let (mut start, mut members) = (0, 0);
        for (index, size) in sizes.into_iter().enumerate() {
            members += size;
            if members >= MEMBERS_A_PAGE || index + 1 == keys.len() {
                let group = &keys[start..=index];
                for (key, page) in group.iter().zip(self.link.pages(group, 0)?) {
                    self.one_key(key, page)?;
                    self.bar.inc(1);
                }
                (start, members) = (index + 1, 0);
            }
        }
        Ok(())
    }

    fn one_key(&mut self, key: &Key, mut next: Option<Page>) -> Result<()> {
        let (mut hex, mut started) = (self.hex == Some(Hex::Always), false);
        while let Some(Page { members, cursor, expires }) = next {
            let is_binary = |(name, _): &(Bytes, _)| str::from_utf8(name).is_err();
            if !hex && self.hex.is_some() && members.iter().any(is_binary) {
                hex = true;
                note(self.bar, format!("the members of {} are stored as hex", named(&key.name)));
                if mem::take(&mut started) {
                    self.batcher.discard(&key.name)?;
                    next = self.page(key, 0)?;
                    continue;
                }
            }
            for (name, score) in members {
                if let Some(name) = self.member_name(key, name, hex) {
                    self.batcher.add(&key.name, Member { name, score, expires: None })?;
                    started = true;
                }
            }
            if cursor == 0 {
                if expires > Some(LAST_MOMENT) {
                    let key = named(&key.name);
                    note(
                        self.bar,
                        format!("the expiry of {key} was brought forward to the year 9999"),
                    );
                }
                if started {
                    self.batcher.complete(
                        &key.name,
                        key.kind,
                        expires.map(|at| at.min(LAST_MOMENT)),
                    );
                }
                return Ok(());
            }
            next = self.page(key, cursor)?;
        }
        if started { self.batcher.discard(&key.name) } else { Ok(()) }
    }

    fn page(&mut self, key: &Key, cursor: u64) -> Result<Option<Page>> {
        Ok(self.link.pages(slice::from_ref(key), cursor)?.pop().flatten())
    }

    fn member_name(&mut self, key: &Key, name: Bytes, hex: bool) -> Option<String> {
        let digits = hex.then(|| hex::encode(&name).into_bytes());
        let cause = match check_member(digits.as_ref().unwrap_or(&name)) {
            Ok(name) => return Some(name.to_owned()),
            Err(cause @ Unfit::NotUtf8) => format!("it {cause}; see --hex"),
            Err(cause) if hex => format!("as hex it {cause}"),
            Err(cause) => format!("it {cause}"),
        };
        self.leave_out(format!("the member {} of {}: {cause}", named(&name), named(&key.name)));
        None
    }

    fn leave_out(&mut self, what: String) {
        self.omitted.unfit += 1;
        note(self.bar, format!("left out {what}"));
    }
}
