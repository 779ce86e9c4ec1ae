//! Walking a range of ranks: borrowed from a set, or as a view that outlives changes to it.

use std::{collections::VecDeque, ops::Range};

use crate::{Entry, SortedSet, block::Block, set::Encoding, skiplist::MAX_BLOCK_ENTRIES};

const PREFETCH_BLOCKS: usize = 8;

/// The entries of a range of ranks.
#[derive(Clone)]
pub struct Iter<'a> {
    set: &'a SortedSet,
    ranks: Range<usize>,
    /// The block last read from, and the ranks that it holds.
    current: Option<(&'a Block, Range<usize>)>,
}

impl<'a> Iter<'a> {
    pub(crate) fn new(set: &'a SortedSet, ranks: Range<usize>) -> Self {
        assert!(ranks.end <= set.len());
        Self { set, ranks, current: None }
    }

    // An entry that is returned through memory stalls whoever copies it next.
    #[inline(always)]
    fn entry(&mut self, rank: usize) -> Entry<'a> {
        let (block, index) = match &self.current {
            Some((block, held)) if held.contains(&rank) => (*block, rank - held.start),
            _ => self.enter_block(rank),
        };
        block.entry(index)
    }

    fn enter_block(&mut self, rank: usize) -> (&'a Block, usize) {
        let (block, index) = self.set.locate(rank);
        let held = rank - index..rank - index + block.len();
        // Blocks lie anywhere in memory, so the processor cannot foresee the next.
        if self.set.is_worth_warming() && self.ranks.contains(&held.end) {
            self.set.locate(held.end).0.prefetch_all();
        }
        self.current = Some((block, held));
        (block, index)
    }
}

impl<'a> Iterator for Iter<'a> {
    type Item = Entry<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'a>> {
        let rank = self.ranks.next()?;
        Some(self.entry(rank))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.ranks.size_hint()
    }
}

impl DoubleEndedIterator for Iter<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.ranks.next_back().map(|rank| self.entry(rank))
    }
}

impl ExactSizeIterator for Iter<'_> {}

/// A range as it was at one point in time. It shares the set's blocks until they change, and lets
/// go of each as it is read.
pub struct View {
    runs: VecDeque<(Block, Range<usize>)>,
    len: usize,
}

impl View {
    pub(crate) fn new(set: &SortedSet, ranks: Range<usize>) -> Self {
        assert!(ranks.end <= set.len());
        let runs = match &set.0 {
            _ if ranks.is_empty() => VecDeque::new(),
            Encoding::Ziplist(block) => [(block.clone(), ranks.clone())].into(),
            Encoding::Skiplist(list) => {
                let first = list.at_rank(ranks.start);
                // Each clone is an atomic write to a line that is rarely cached.
                let mut ahead = list.blocks_from(first).skip(PREFETCH_BLOCKS);
                let mut runs = VecDeque::with_capacity(ranks.len() / MAX_BLOCK_ENTRIES + 2);
                let (mut start, mut left) = (first.index, ranks.len());
                for block in list.blocks_from(first) {
                    let run = start..block.len().min(start + left);
                    (start, left) = (0, left - run.len());
                    runs.push_back((block.clone(), run));
                    if left == 0 {
                        break;
                    } else if left > PREFETCH_BLOCKS * MAX_BLOCK_ENTRIES {
                        ahead.next().inspect(|block| block.prefetch_count());
                    }
                }
                runs
            }
        };
        Self { runs, len: ranks.len() }
    }

    /// How many entries are left.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Takes the lowest entry that is left.
    #[inline]
    pub fn pop_front(&mut self) -> Option<Entry<'_>> {
        self.runs.pop_front_if(|(_, run)| run.start == run.end);
        let (block, run) = self.runs.front_mut()?;
        let index = run.next()?;
        self.len -= 1;
        Some(block.entry(index))
    }

    /// Takes the highest entry that is left.
    #[inline]
    pub fn pop_back(&mut self) -> Option<Entry<'_>> {
        self.runs.pop_back_if(|(_, run)| run.start == run.end);
        let (block, run) = self.runs.back_mut()?;
        let index = run.next_back()?;
        self.len -= 1;
        Some(block.entry(index))
    }
}
