//! Gathers members by key into batches of a bounded size.

use std::{collections::BTreeMap, mem};

use anyhow::{Context, Result};
use tokio::sync::mpsc::Sender;

use crate::transfer::row::{Kind, Member, Moment};

/// Large enough to hide a round trip and a sync, small enough not to hold up other writers.
const BATCH_BYTES: usize = 512 << 10;
/// More than a member's score, expiry and framing take in a request.
const MEMBER_OVERHEAD_BYTES: usize = 64;

pub type Batch = BTreeMap<String, Piece>;

/// A key's share of one batch.
#[derive(Default)]
pub struct Piece {
    pub kind: Kind,
    pub members: Vec<Member>,
    pub then: Then,
}

/// What becomes of a key after a piece.
#[derive(Default, Clone, Copy)]
pub enum Then {
    #[default]
    Continue,
    Complete {
        expires: Option<Moment>,
    },
    /// Forget it, with its earlier pieces.
    Discard,
}

pub struct Batcher {
    batches: Sender<Batch>,
    batch: Batch,
    bytes: usize,
}

impl Batcher {
    pub fn new(batches: Sender<Batch>) -> Self {
        Self { batches, batch: Batch::new(), bytes: 0 }
    }

    pub fn add(&mut self, key: &str, member: Member) -> Result<()> {
        if self.bytes >= BATCH_BYTES {
            self.send()?;
        }
        // A member with an expiry may take a command of its own, which repeats the key.
        self.bytes += key.len() + member.name.len() + MEMBER_OVERHEAD_BYTES;
        self.piece(key, member.kind()).members.push(member);
        Ok(())
    }

    /// Ends a key that has been given at least one member.
    pub fn complete(&mut self, key: &str, kind: Kind, expires: Option<Moment>) {
        self.piece(key, kind).then = Then::Complete { expires };
    }

    /// Takes back all members of an incomplete key, which may then start anew.
    pub fn discard(&mut self, key: &str) -> Result<()> {
        self.batch.insert(key.to_owned(), Piece { then: Then::Discard, ..Piece::default() });
        self.send()
    }

    pub fn send(&mut self) -> Result<()> {
        self.bytes = 0;
        self.batches.blocking_send(mem::take(&mut self.batch)).ok().context("the import has ended")
    }

    fn piece(&mut self, key: &str, kind: Kind) -> &mut Piece {
        self.batch.entry(key.to_owned()).or_insert_with(|| Piece { kind, ..Piece::default() })
    }
}
