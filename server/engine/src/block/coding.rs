//! How a block stores its scores: in as few bytes as reproduce every one exactly.

use std::ops::Range;

use crate::{Score, entry::equal_run};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(super) enum Width {
    /// All scores equal the base: plain sets and lex indexes.
    Equal = 0,
    /// Whole distances from the base: points, counters and time stamps.
    Delta = 4,
    Double = 8,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Coding {
    pub base: f64,
    pub width: Width,
}

impl Coding {
    pub const DOUBLE: Self = Self { base: 0.0, width: Width::Double };

    /// The narrowest coding that holds all of `scores`.
    pub fn of(mut scores: impl Iterator<Item = Score>) -> Self {
        let mut coding = Self { base: scores.next().map_or(0.0, Score::get), width: Width::Equal };
        for score in scores {
            coding.width = coding.width.max(coding.width_for(score));
            if coding.width == Width::Double {
                return Self::DOUBLE;
            }
        }
        coding
    }

    pub fn holds(self, score: Score) -> bool {
        self.width == Width::Double || self.width_for(score) <= self.width
    }

    fn width_for(self, score: Score) -> Width {
        if score.get() == self.base {
            Width::Equal
        } else if self.base + f64::from(self.delta(score)) == score.get() {
            Width::Delta
        } else {
            Width::Double
        }
    }

    fn delta(self, score: Score) -> i32 {
        (score.get() - self.base) as i32
    }

    #[inline]
    pub fn read(self, scores: &[u8], index: usize) -> f64 {
        match self.width {
            Width::Equal => self.base,
            Width::Delta => self.base + f64::from(i32::from_ne_bytes(scores.as_chunks().0[index])),
            Width::Double => f64::from_ne_bytes(scores.as_chunks().0[index]),
        }
    }

    /// Where `score` is or would be among the first `len`.
    #[inline]
    pub fn run_of(self, scores: &[u8], len: usize, score: Score) -> Range<usize> {
        // Distances are in the order of their scores, and compare sooner than they decode.
        if self.width == Width::Delta && self.holds(score) {
            let deltas = &scores.as_chunks().0[..len];
            equal_run(0..len, |index| i32::from_ne_bytes(deltas[index]), self.delta(score))
        } else {
            equal_run(0..len, |index| self.read(scores, index), score.get())
        }
    }

    #[inline]
    pub fn write(self, scores: &mut [u8], index: usize, score: Score) {
        debug_assert!(self.holds(score));
        match self.width {
            Width::Equal => {}
            Width::Delta => scores.as_chunks_mut().0[index] = self.delta(score).to_ne_bytes(),
            Width::Double => scores.as_chunks_mut().0[index] = score.get().to_ne_bytes(),
        }
    }
}
