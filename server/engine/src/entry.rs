//! The order key.

use std::ops::Range;

use ordered_float::NotNan;

/// A double that is neither NaN nor -0, so that equal scores have equal bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score(NotNan<f64>);

impl Score {
    /// Returns `None` for NaN.
    #[inline]
    pub fn new(value: f64) -> Option<Self> {
        // Adding zero turns -0 into 0 and changes nothing else.
        NotNan::new(value + 0.0).ok().map(Self)
    }

    /// Takes NaN as 0.
    #[inline]
    pub fn or_zero(value: f64) -> Self {
        Self::new(value).unwrap_or(Self(NotNan::default()))
    }

    #[inline]
    pub fn get(self) -> f64 {
        self.0.into_inner()
    }

    /// The least score above this one.
    pub(crate) fn next_up(self) -> Option<Self> {
        Self::new(self.get().next_up()).filter(|next| *next > self)
    }
}

/// A member with its score. Sets are ordered as this type is: by score, then by member.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry<'a> {
    pub score: Score,
    pub member: &'a [u8],
}

/// `a < b`. A search among equal scores does little else.
#[inline]
pub(crate) fn sorts_before(a: &[u8], b: &[u8]) -> bool {
    match as_numbers(a, b) {
        Some([first, second]) => (first < second) | (first == second) & (a.len() < b.len()),
        None => a < b,
    }
}

/// `a == b`.
#[inline]
pub(crate) fn is_same(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && as_numbers(a, b).map_or_else(|| a == b, |[first, second]| first == second)
}

/// Both members, cut to the shorter, as numbers in the same order, if they fit. For these a call to
/// `memcmp` costs more than comparing them.
#[inline]
fn as_numbers(a: &[u8], b: &[u8]) -> Option<[u128; 2]> {
    let shared = a.len().min(b.len());
    // The two words overlap where there are fewer than 16 bytes, which does not change the order.
    let words = |bytes: &[u8]| {
        let word = |at: usize| u128::from(u64::from_be_bytes(bytes[at..].as_chunks().0[0]));
        word(0) << 64 | word(shared - 8)
    };
    (8..=16).contains(&shared).then(|| [words(a), words(b)])
}

/// Where `key` is or would be, among items that are in order.
#[inline]
pub(crate) fn equal_run<T: PartialOrd>(
    range: Range<usize>,
    item: impl Fn(usize) -> T,
    key: T,
) -> Range<usize> {
    if range.is_empty() || item(range.start) == key && item(range.end - 1) == key {
        return range;
    }
    let start = partition_point(range.clone(), |index| item(index) < key);
    if start == range.end || item(start) != key {
        return start..start;
    }
    start..partition_point(start..range.end, |index| item(index) == key)
}

/// The first index in `range` for which `before` is false, or its end.
#[inline]
pub(crate) fn partition_point(range: Range<usize>, before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut size) = (range.start, range.len());
    while size > 1 {
        let middle = low + size / 2;
        low = std::hint::select_unpredictable(before(middle), middle, low);
        size -= size / 2;
    }
    low + usize::from(size == 1 && before(low))
}
