//! Imports a file in two readings. The first checks all of it and writes nothing.

use std::{
    collections::{HashMap, HashSet, hash_map::Entry},
    hash::{BuildHasher, RandomState},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;

use super::{Omitted, Source, batch::Batcher};
use crate::transfer::{
    files::{Reader, Reading},
    progress::{self, named, note},
    row::{Kind, Moment, Row},
};

pub struct Checked {
    reader: Reader,
    keys: HashMap<String, Outline>,
}

/// What the whole file says of one key. Its rows need not stand together.
struct Outline {
    kind: Kind,
    expires: Option<Moment>,
    rows: u64,
}

impl Checked {
    pub fn open(path: &Path, reading: Reading) -> Result<Self> {
        let mut reader = Reader::open(path, reading)?;
        let bar = progress::bytes("Checking", reader.size());
        let (mut keys, mut hashes, hasher) = (HashMap::new(), Vec::new(), RandomState::new());
        let hash = |row: &Row| hasher.hash_one((row.key, &row.member.name));
        reader.read(&bar, |row| {
            hashes.push(hash(&row));
            outline(&mut keys, &row)
        })?;

        // Hashes take less memory than members. Only rows whose hashes meet are then compared.
        hashes.sort_unstable();
        let suspects: HashSet<u64> =
            hashes.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0]).collect();
        if !suspects.is_empty() {
            check_repeats(&mut reader, &bar, |row| suspects.contains(&hash(row)))?;
        }
        reader.remarks()?.into_iter().for_each(|remark| note(&bar, remark));
        if let Some([one, other]) = look_alikes(&keys) {
            note(&bar, format!("the keys {} and {} are kept apart", named(one), named(other)));
        }
        Ok(Self { reader, keys })
    }
}

fn outline(keys: &mut HashMap<String, Outline>, row: &Row) -> Result<()> {
    let (kind, expires) = (row.member.kind(), row.key_expires);
    let Some(outline) = keys.get_mut(row.key) else {
        keys.insert(row.key.to_owned(), Outline { kind, expires, rows: 1 });
        return Ok(());
    };
    let (key, before) = (|| named(row.key), outline.kind.name());
    ensure!(
        outline.kind == kind,
        "the key {} is a {} here and a {before} above",
        key(),
        kind.name()
    );
    outline.expires = outline.expires.or(expires);
    ensure!(
        expires.is_none() || expires == outline.expires,
        "the key {} has another expiry above",
        key()
    );
    outline.rows += 1;
    Ok(())
}

/// Two keys that differ only in letter case or outer spaces, as slips in a typed table do.
fn look_alikes(keys: &HashMap<String, Outline>) -> Option<[&str; 2]> {
    let mut folded = HashMap::new();
    keys.keys().find_map(|key| {
        let twin: &str = folded.insert(key.trim().to_lowercase(), key.as_str())?;
        Some([twin.min(key), twin.max(key)])
    })
}

/// A member may come twice only if both rows say the same.
fn check_repeats(
    reader: &mut Reader,
    bar: &ProgressBar,
    is_suspect: impl Fn(&Row) -> bool,
) -> Result<()> {
    let mut seen = HashMap::new();
    reader.read(bar, |row| {
        if is_suspect(&row) {
            let says = (row.member.score, row.member.expires);
            match seen.entry((row.key.to_owned(), row.member.name)) {
                Entry::Vacant(first) => _ = first.insert(says),
                Entry::Occupied(first) => ensure!(
                    *first.get() == says,
                    "the member {} has another score or expiry above",
                    named(&first.key().1)
                ),
            }
        }
        Ok(())
    })
}

impl Source for Checked {
    fn bar(&self) -> ProgressBar {
        progress::bytes("Importing", self.reader.size())
    }

    fn feed(mut self: Box<Self>, batcher: &mut Batcher, bar: &ProgressBar) -> Result<Omitted> {
        const CHANGED: &str = "the file has changed since it was checked";
        self.reader.read(bar, |Row { key, member, .. }| {
            let outline = self.keys.get_mut(key).filter(|it| it.kind == member.kind());
            let outline = outline.context(CHANGED)?;
            batcher.add(key, member)?;
            outline.rows -= 1;
            if outline.rows == 0 {
                batcher.complete(key, outline.kind, outline.expires);
                self.keys.remove(key);
            }
            Ok(())
        })?;
        ensure!(self.keys.is_empty(), CHANGED);
        Ok(Omitted::default())
    }
}
