//! Random picks. A log replays them from a seed, so the generator and the way it is used are part
//! of the data format.

use foldhash::HashMap;
use rand_xoshiro::{
    SplitMix64,
    rand_core::{Rng, SeedableRng},
};

pub(crate) struct Random(SplitMix64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(SplitMix64::from_seed(seed.to_le_bytes()))
    }

    pub fn next(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Uniform to within 2^-32, as `bound` is below 2^32.
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.next()) * bound as u128) >> 64) as usize
    }

    /// `count` distinct ranks below `len`: the start of a shuffle that stores only what it moved.
    pub fn distinct(mut self, len: usize, count: usize) -> impl Iterator<Item = usize> {
        let (mut moved, count) = (HashMap::<u32, u32>::default(), count.min(len));
        (0..count).map(move |taken| {
            let (front, pick) = (taken as u32, (taken + self.below(len - taken)) as u32);
            let picked = moved.get(&pick).copied().unwrap_or(pick);
            if taken + 1 < count {
                let displaced = moved.remove(&front).unwrap_or(front);
                moved.insert(pick, displaced);
            }
            picked as usize
        })
    }
}
