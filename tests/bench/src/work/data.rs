//! The data that rows work on. Members are numbered, so that work can name them without a table.

use std::{fmt::Write, ops::Range};

use fastrand::Rng;

use super::Operation;

pub const MEMBERS_A_COMMAND: usize = 100;
const SCORE_STEP: usize = 1000;

/// 16 bytes, different for each number and in no order.
pub fn member(number: usize) -> String {
    // Each step can be undone, so no two numbers collide.
    let mixed = (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    format!("{:016x}", (mixed ^ (mixed >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93))
}

/// Eight bytes that differ for each number and are in no order, after a prefix that all share.
pub fn padded(number: usize, bytes: usize) -> String {
    format!("{:p>bytes$}", format!("{:08x}", (number as u32).wrapping_mul(0x9e37_79b9)))
}

/// 16 bytes, in the order of the numbers.
pub fn name(number: usize) -> String {
    format!("member:{number:09}")
}

pub fn key(number: usize) -> String {
    format!("key:{number:012}")
}

/// Scores are whole numbers, which Redis parses, stores and prints fastest.
pub fn score(number: usize) -> usize {
    number * SCORE_STEP
}

pub fn random_score(rng: &mut Rng, size: usize) -> usize {
    rng.usize(..score(size))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A sorted set in which `member(n)` has `score(n)`, so that a removal can be undone exactly.
    Ranked,
    /// A sorted set with random scores.
    Random,
    /// A sorted set of `name(n)`, all with score 0.
    Lex,
    /// A sorted set of `padded(n, bytes)`, with random scores or all with score 0.
    Padded { bytes: usize, tied: bool },
    /// A plain set.
    Set,
    /// So many sorted sets with random scores; `member(n)` is in `key(n % keys)`.
    Spread { keys: usize },
}

/// What to load under one key.
#[derive(Debug, Clone)]
pub struct Fill {
    pub key: &'static str,
    pub kind: Kind,
    pub members: Range<usize>,
}

impl Fill {
    /// The commands that load it, members in random order, as a live set would have grown.
    pub fn load(&self) -> Vec<Operation> {
        let mut rng = Rng::with_seed(self.members.start as u64);
        let mut numbers: Vec<_> = self.members.clone().collect();
        if let Kind::Spread { keys } = self.kind {
            let of_key = |at| numbers[at..].iter().step_by(keys);
            return (0..keys).map(|at| self.add(&key(at), of_key(at), &mut rng)).collect();
        }
        rng.shuffle(&mut numbers);
        let chunks = numbers.chunks(MEMBERS_A_COMMAND);
        chunks.map(|chunk| self.add(self.key, chunk.iter(), &mut rng)).collect()
    }

    /// A command that reads its size, and what that must answer after every round.
    pub fn size_check(&self) -> (Operation, usize) {
        let (command, size) = match self.kind {
            Kind::Spread { keys } => ("DBSIZE".to_owned(), keys),
            Kind::Set => (format!("SCARD {}", self.key), self.members.len()),
            _ => (format!("ZCARD {}", self.key), self.members.len()),
        };
        (Operation(command), size)
    }

    fn add<'a>(
        &self,
        key: &str,
        numbers: impl Iterator<Item = &'a usize>,
        rng: &mut Rng,
    ) -> Operation {
        let verb = if self.kind == Kind::Set { "SADD" } else { "ZADD" };
        let mut text = format!("{verb} {key}");
        for &number in numbers {
            let _ = match self.kind {
                Kind::Ranked => write!(text, " {} {}", score(number), member(number)),
                Kind::Lex => write!(text, " 0 {}", name(number)),
                Kind::Padded { bytes, tied } => {
                    let score = if tied { 0 } else { random_score(rng, self.members.len()) };
                    write!(text, " {score} {}", padded(number, bytes))
                }
                Kind::Set => write!(text, " {}", member(number)),
                Kind::Random | Kind::Spread { .. } => {
                    write!(text, " {} {}", random_score(rng, self.members.len()), member(number))
                }
            };
        }
        Operation(text)
    }
}
