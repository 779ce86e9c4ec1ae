//! Expands a row's template: commands separated by `; `, with `{placeholders}`.
//!
//! Each repetition draws one entry of the data, so a removal and its refill name the same member.

use anyhow::{Context, Result, bail};
use fastrand::Rng;

use super::{MEMBERS_A_COMMAND, Operation, data};

/// How many members `{start}`…`{stop}` and their kin span.
const WINDOW: usize = 10;
/// A Unix time in milliseconds, above every score in the data.
const FIRST_RISING_SCORE: usize = 1_800_000_000_000;

#[derive(Clone, Copy)]
pub struct Round {
    /// From 0.
    pub number: usize,
    pub repeats: usize,
    /// The number of members (or keys) in the data.
    pub size: usize,
    pub seed: u64,
}

pub fn expand(template: &str, round: Round) -> Result<Vec<Operation>> {
    let Round { repeats, size, seed, .. } = round;
    let mut rng = Rng::with_seed(seed);
    let commands: Vec<_> = template.split("; ").collect();
    let mut operations = Vec::with_capacity(repeats * commands.len());
    for turn in 0..repeats {
        let (entry, new) = (rng.usize(..size), rng.usize(usize::MAX / 2..usize::MAX));
        let mut draw = Draw { turn, entry, new, round, rng: &mut rng };
        for command in &commands {
            operations.push(draw.fill_in(command)?);
        }
    }
    Ok(operations)
}

struct Draw<'a> {
    turn: usize,
    entry: usize,
    new: usize,
    round: Round,
    rng: &'a mut Rng,
}

impl Draw<'_> {
    fn fill_in(&mut self, mut command: &str) -> Result<Operation> {
        let mut text = String::with_capacity(2 * command.len());
        while let Some((before, rest)) = command.split_once('{') {
            let (placeholder, after) = rest.split_once('}').context("a `{` is not closed")?;
            text.push_str(before);
            text.push_str(&self.value(placeholder)?);
            command = after;
        }
        Ok(Operation(text + command))
    }

    fn value(&mut self, placeholder: &str) -> Result<String> {
        if let Some(bytes) = placeholder.strip_prefix("member:") {
            return Ok(data::padded(self.entry, bytes.parse()?));
        }
        let Round { number, repeats, size, seed } = self.round;
        let start = self.entry.min(size.saturating_sub(WINDOW));
        let stop = start + WINDOW - 1;
        let entry = |number| format!("{} {}", data::score(number), data::member(number));
        Ok(match placeholder {
            // The drawn entry.
            "member" => data::member(self.entry),
            "name" => data::name(self.entry),
            "key" => data::key(self.entry),
            "rank" => self.entry.to_string(),
            "score" => data::score(self.entry).to_string(),
            // A window near it, by rank, by score and by name.
            "start" => start.to_string(),
            "stop" => stop.to_string(),
            "min" => data::score(start).to_string(),
            "max" => data::score(stop).to_string(),
            "from" => data::name(start),
            "to" => data::name(stop),
            // Score and member of either end.
            "lowest" => entry(0),
            "highest" => entry(size - 1),
            // A member that is not in the data.
            "new" => data::member(self.new),
            // A key that no other round uses.
            "user" => format!("user:{:04x}:{}", seed as u16, self.entry),
            // Above all scores before it, also those of earlier rounds.
            "rising" => (FIRST_RISING_SCORE + number * repeats + self.turn).to_string(),
            // Drawn anew at each use.
            "other" => data::member(self.rng.usize(..size)),
            // By Zipf's law: the first thousand of a million get half of the draws.
            "hot" => data::member((size as f64).powf(self.rng.f64()) as usize - 1),
            "random" => data::random_score(self.rng, size).to_string(),
            // Each member in turn, and its key where members are spread over keys.
            "next" => data::member(self.turn),
            "next_key" => data::key(self.turn % size),
            "next_entry" => entry(self.turn),
            // As many members in turn as a loading command has, with random scores.
            "next_entries" => {
                let numbers = (self.turn * MEMBERS_A_COMMAND..).take(MEMBERS_A_COMMAND);
                let entry = |number| {
                    format!("{} {}", data::random_score(self.rng, size), data::member(number))
                };
                numbers.map(entry).collect::<Vec<_>>().join(" ")
            }
            _ => bail!("unknown placeholder {{{placeholder}}}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUND: Round = Round { number: 0, repeats: 50, size: 1000, seed: 1 };

    #[test]
    fn the_seed_decides_the_work() {
        let work = |seed| expand("ZADD z {random} {member}", Round { seed, ..ROUND }).unwrap();
        assert_eq!(work(1), work(1));
        assert_ne!(work(1), work(2));
    }

    #[test]
    fn a_refill_names_the_member_that_was_removed() {
        for pair in expand("{member}; {member}", ROUND).unwrap().chunks(2) {
            assert_eq!(pair[0], pair[1]);
            assert_eq!(pair[0].0.len(), 16);
        }
    }

    #[test]
    fn rising_scores_rise_from_round_to_round() {
        let scores = [0, 1].map(|number| expand("{rising}", Round { number, ..ROUND }).unwrap());
        assert!(scores.concat().is_sorted_by(|one, next| one.0 < next.0));
    }

    #[test]
    fn padded_members_have_their_length_and_differ_only_at_the_end() {
        for Operation(member) in expand("{member:36}", ROUND).unwrap() {
            assert_eq!((member.len(), member.trim_start_matches('p').len()), (36, 8));
        }
    }

    #[test]
    fn a_misspelt_placeholder_is_refused() {
        let error = expand("ZSCORE z {membr}", ROUND).unwrap_err();
        assert_eq!(error.to_string(), "unknown placeholder {membr}");
    }
}
