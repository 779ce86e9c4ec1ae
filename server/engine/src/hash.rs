//! Member hashes, keyed for each process so that callers cannot choose colliding members.

use std::{
    hash::{BuildHasher, Hasher, RandomState},
    sync::LazyLock,
};

use foldhash::{SharedSeed, quality::FoldHasher};

static KEY: LazyLock<(u64, SharedSeed)> = LazyLock::new(|| {
    let entropy = RandomState::new();
    (entropy.hash_one(0), SharedSeed::from_u64(entropy.hash_one(1)))
});

/// Each user of a hash takes other bits of it, so their false matches are independent.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hash(u64);

impl Hash {
    #[inline]
    pub fn of(member: &[u8]) -> Self {
        let (seed, shared) = &*KEY;
        let mut hasher = FoldHasher::with_seed(*seed, shared);
        hasher.write(member);
        Self(hasher.finish())
    }

    pub fn bits(self) -> u64 {
        self.0
    }

    pub fn block_tag(self) -> u8 {
        (self.0 >> 8) as u8
    }

    /// Never 0, which marks a free slot.
    pub fn index_tag(self) -> u8 {
        (self.0 as u8).max(1)
    }

    pub fn bucket(self, buckets: usize) -> usize {
        (((self.0 >> 32) * buckets as u64) >> 32) as usize
    }
}

/// One bit for each of `tags` that equals `tag`.
#[inline]
pub(crate) fn matching_tags(tags: [u8; 16], tag: u8) -> u32 {
    wide::u8x16::from_array(tags).simd_eq(wide::u8x16::splat(tag)).to_bitmask()
}

/// The positions of the set bits, lowest first.
#[inline]
pub(crate) fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        position
    })
}
