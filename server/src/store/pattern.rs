//! Glob patterns over bytes, in Redis's dialect.
//!
//! Matching follows all ways through the pattern at once, one bit for each (the shift-and method),
//! so no pattern makes it backtrack. Bit i says that the first i one-byte items have matched.

use smallvec::{SmallVec, smallvec};

const WORD_BITS: usize = u64::BITS as usize;

pub(crate) struct Pattern {
    /// For each word of state and each byte, the bits that the byte can step into.
    steps: Vec<[u64; 256]>,
    /// The bits that a `*` keeps set.
    loops: Vec<u64>,
    /// The bit that stands for the whole pattern.
    last: usize,
}

impl Pattern {
    /// Every text is a pattern: an open class ends with it, and a last backslash is itself.
    pub fn new(pattern: &str) -> Self {
        let words = pattern.len() / WORD_BITS + 1;
        let (mut steps, mut loops, mut last) = (vec![[0; 256]; words], vec![0; words], 0);
        let mut rest = pattern.as_bytes();
        while let Some(byte) = rest.split_off_first() {
            if *byte == b'*' {
                loops[last / WORD_BITS] |= 1 << (last % WORD_BITS);
                continue;
            }
            last += 1;
            let (steps, bit) = (&mut steps[last / WORD_BITS], 1 << (last % WORD_BITS));
            match byte {
                b'?' => steps.iter_mut().for_each(|step| *step |= bit),
                b'[' => steps
                    .iter_mut()
                    .zip(class(&mut rest))
                    .for_each(|(step, fits)| *step |= bit * u64::from(fits)),
                b'\\' => steps[usize::from(*rest.split_off_first().unwrap_or(byte))] |= bit,
                _ => steps[usize::from(*byte)] |= bit,
            }
        }
        Self { steps, loops, last }
    }

    /// The worst case for so many bytes of text, in members of ordinary work.
    pub fn cost(&self, bytes: usize) -> usize {
        const STEPS_A_MEMBER: usize = 64;
        self.loops.len() * bytes / STEPS_A_MEMBER
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        let mut state: SmallVec<[u64; 4]> = smallvec![0; self.loops.len()];
        state[0] = 1;
        for byte in text {
            let (mut carry, mut alive) = (0, 0);
            for ((word, steps), loops) in state.iter_mut().zip(&self.steps).zip(&self.loops) {
                let stepped = (*word << 1 | carry) & steps[usize::from(*byte)];
                (carry, *word) = (*word >> (WORD_BITS - 1), stepped | *word & loops);
                alive |= *word;
            }
            if alive == 0 {
                return false;
            }
        }
        state[self.last / WORD_BITS] >> (self.last % WORD_BITS) & 1 == 1
    }
}

/// Reads what follows a `[`, and tells which bytes fit.
fn class(rest: &mut &[u8]) -> [bool; 256] {
    let negated = rest.first() == Some(&b'^');
    *rest = &rest[usize::from(negated)..];
    let mut class = [negated; 256];
    loop {
        let (from, to);
        (from, to, *rest) = match *rest {
            [] => return class,
            [b']', tail @ ..] => {
                *rest = tail;
                return class;
            }
            [b'\\', byte, tail @ ..] => (byte, byte, tail),
            [from, b'-', to, tail @ ..] => (from.min(to), from.max(to), tail),
            [byte, tail @ ..] => (byte, byte, tail),
        };
        class[usize::from(*from)..=usize::from(*to)].fill(!negated);
    }
}
