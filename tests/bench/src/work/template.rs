//! Expands a row's template: commands separated by `; `, with `{placeholders}`.
//!
//! Each repetition draws one entry of the data, so a removal and its refill name the same member.

use anyhow::{Context, Result, bail};
use fastrand::Rng;

use super::{Operation, data};

/// How many members `{start}`…`{stop}` and their kin span.
const WINDOW: usize = 10;

/// `size` is the number of members (or keys) in the data.
pub fn expand(template: &str, repeats: usize, size: usize, seed: u64) -> Result<Vec<Operation>> {
    let mut rng = Rng::with_seed(seed);
    let commands: Vec<_> = template.split("; ").collect();
    let mut operations = Vec::with_capacity(repeats * commands.len());
    for turn in 0..repeats {
        let (entry, new) = (rng.usize(..size), rng.usize(usize::MAX / 2..usize::MAX));
        let mut draw = Draw { turn, entry, new, size, rng: &mut rng };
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
    size: usize,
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
        let start = self.entry.min(self.size.saturating_sub(WINDOW));
        let stop = start + WINDOW - 1;
        let entry = |number| format!("{} {}", data::score(number), data::member(number));
        Ok(match placeholder {
            // The drawn entry.
            "member" => data::member(self.entry),
            "name" => data::name(self.entry),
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
            "highest" => entry(self.size - 1),
            // A member that is not in the data.
            "new" => data::member(self.new),
            // Drawn anew at each use.
            "other" => data::member(self.rng.usize(..self.size)),
            "random" => data::random_score(self.rng, self.size).to_string(),
            // Each member in turn, and its key where members are spread over keys.
            "next" => data::member(self.turn),
            "next_key" => data::key(self.turn % self.size),
            _ => bail!("unknown placeholder {{{placeholder}}}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_seed_decides_the_work() {
        let work = |seed| expand("ZADD z {random} {member}", 50, 1000, seed).unwrap();
        assert_eq!(work(1), work(1));
        assert_ne!(work(1), work(2));
    }

    #[test]
    fn a_refill_names_the_member_that_was_removed() {
        for pair in expand("{member}; {member}", 50, 1000, 1).unwrap().chunks(2) {
            assert_eq!(pair[0], pair[1]);
            assert_eq!(pair[0].0.len(), 16);
        }
    }

    #[test]
    fn a_misspelt_placeholder_is_refused() {
        let error = expand("ZSCORE z {membr}", 1, 10, 1).unwrap_err();
        assert_eq!(error.to_string(), "unknown placeholder {membr}");
    }
}
