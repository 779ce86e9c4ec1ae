//! Loads what a group of look-ups will need, before they run.
//!
//! Finding a member is a chain of cache misses: bucket, block header, tags, member. One look-up
//! cannot overlap its own, but a group can take each step side by side. Nothing here decides an
//! answer: it follows the first match of a tag, and a wrong guess costs only time.

use prefetch_index::prefetch_index;

use super::Skiplist;
use crate::{Entry, Score, hash::Hash};

/// How many look-ups to warm at once. More would push each other out of the cache.
pub const WARM_GROUP: usize = 32;

/// What is about to be done with a member.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Intent {
    Read,
    Remove,
    Set(f64),
    Increment(f64),
}

#[derive(Clone, Copy)]
struct Progress<'a> {
    member: &'a [u8],
    intent: Intent,
    hash: Hash,
    block: Option<usize>,
    index: Option<usize>,
}

impl Skiplist {
    pub fn warm<'a>(&self, members: impl Iterator<Item = (&'a [u8], Intent)>) {
        let start = Progress {
            member: &[],
            intent: Intent::Read,
            hash: Hash::default(),
            block: None,
            index: None,
        };
        let (mut group, mut len) = ([start; WARM_GROUP], 0);
        for (probe, (member, intent)) in group.iter_mut().zip(members) {
            *probe = Progress { member, intent, hash: Hash::of(member), ..start };
            self.index.prefetch(probe.hash);
            len += 1;
        }
        let group = &mut group[..len];
        for probe in &mut *group {
            probe.block = self.index.guess(probe.hash).map(|id| id as usize);
            if let Some(id) = probe.block {
                prefetch_index(&self.blocks, id);
                self.lanes.prefetch_place(id);
            }
        }
        for id in group.iter().filter_map(|probe| probe.block) {
            self.blocks[id].prefetch_tags();
        }
        for probe in &mut *group {
            let Some(block) = probe.block.map(|id| &self.blocks[id]) else { continue };
            if probe.intent == Intent::Read {
                block.prefetch_tagged(probe.hash.block_tag());
            } else {
                probe.index = block.guess(probe.hash.block_tag());
                probe.index.inspect(|index| block.prefetch_from(*index));
            }
        }
        self.warm_targets(group);
    }

    /// Loads the blocks that new scores lead to.
    fn warm_targets(&self, group: &mut [Progress]) {
        for probe in &mut *group {
            let old = || {
                probe.block.zip(probe.index).map(|(id, index)| self.blocks[id].score(index).get())
            };
            let score = match probe.intent {
                Intent::Read | Intent::Remove => None,
                Intent::Set(score) if old() == Some(score) => None,
                Intent::Set(score) => Score::new(score),
                Intent::Increment(by) => Score::new(old().unwrap_or(0.0) + by),
            };
            probe.block = score
                .map(|score| self.lanes.block_for(Entry { score, member: probe.member }) as usize);
            probe.block.inspect(|id| prefetch_index(&self.blocks, *id));
        }
        for id in group.iter().filter_map(|probe| probe.block) {
            self.lanes.prefetch_place(id);
            self.blocks[id].prefetch_all();
        }
    }
}
