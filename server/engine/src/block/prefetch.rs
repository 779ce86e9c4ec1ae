//! Starts loading parts of a block, without waiting for them.

use std::ops::Range;

use prefetch_index::prefetch_index;

use super::Block;

const CACHE_LINE_BYTES: usize = 64;
/// Beyond this, the processor's own prefetcher has caught on.
const WORTH_IT_BYTES: usize = 2048;

impl Block {
    /// What finding a member reads first: tags and starts.
    #[inline]
    pub fn prefetch_tags(&self) {
        self.prefetch(0..self.scores_at());
    }

    /// Everything but the members.
    #[inline]
    pub fn prefetch_head(&self) {
        self.prefetch(0..self.members_at());
    }

    /// Every entry that has the tag, as about one in ten shares it with an earlier one.
    #[inline]
    pub fn prefetch_tagged(&self, tag: u8) {
        self.find_tagged(tag, |index| {
            self.prefetch_entry(index);
            false
        });
    }

    #[inline]
    pub fn prefetch_all(&self) {
        self.prefetch(0..self.members_at() + self.member_bytes());
    }

    #[inline]
    fn prefetch_entry(&self, index: usize) {
        prefetch_index(&*self.data, self.scores_at() + index * self.width as usize);
        self.prefetch(
            self.members_at() + self.start(index)..self.members_at() + self.start(index + 1),
        );
    }

    /// What removing the entry moves.
    #[inline]
    pub fn prefetch_from(&self, index: usize) {
        self.prefetch(self.scores_at() + index * self.width as usize..self.members_at());
        self.prefetch(
            self.members_at() + self.start(index)..self.members_at() + self.member_bytes(),
        );
    }

    /// The reference count, which lies just before the data.
    #[inline]
    pub fn prefetch_count(&self) {
        prefetch_index(&*self.data, 0);
    }

    #[inline]
    fn prefetch(&self, bytes: Range<usize>) {
        let (mut offset, end) = (bytes.start, bytes.end.min(bytes.start + WORTH_IT_BYTES));
        while offset < end {
            prefetch_index(&*self.data, offset);
            offset += CACHE_LINE_BYTES;
        }
        prefetch_index(&*self.data, end.saturating_sub(1));
    }
}
