//! What clients saw, and whether one sorted set could have shown it.

use std::{collections::BTreeMap, time::Duration};

use porcupine_rs::{CheckResult, Model, Operation, check_operations_timeout};

/// Members with their scores, in the set's order.
pub type Entries = Vec<(String, i64)>;

#[derive(Debug, Clone)]
pub enum Command {
    /// Answers with the member and its new score.
    Increment(String, i64),
    PopMin,
    Range,
}

#[derive(Debug, Clone)]
pub struct Step {
    pub key: u64,
    pub command: Command,
    /// `None` if the outcome is unknown. Such a step never returns, so it may come after all others.
    pub reply: Option<Entries>,
}

#[derive(Debug, Clone)]
pub struct SortedSet;

impl Model for SortedSet {
    type State = Entries;
    type Op = Step;
    type Metadata = ();

    fn init() -> Entries {
        Entries::new()
    }

    fn step(before: &Entries, step: &Step) -> (bool, Entries) {
        let mut set = before.clone();
        let reply = match &step.command {
            Command::Increment(member, by) => {
                let old = set.extract_if(.., |(held, _)| held == member).next();
                let entry = (member.clone(), old.map_or(0, |(_, score)| score) + by);
                set.push(entry.clone());
                set.sort_by_key(|(member, score)| (*score, member.clone()));
                vec![entry]
            }
            Command::PopMin => set.drain(..before.len().min(1)).collect(),
            Command::Range => set.clone(),
        };
        (step.reply.as_ref().is_none_or(|seen| *seen == reply), set)
    }
}

/// The steps on the first key that no order explains.
pub fn first_violation(history: Vec<Operation<SortedSet>>) -> Option<Vec<Operation<SortedSet>>> {
    let mut by_key = BTreeMap::<u64, Vec<_>>::new();
    history
        .into_iter()
        .for_each(|operation| by_key.entry(operation.op.key).or_default().push(operation));
    by_key.into_values().find(|steps| {
        match check_operations_timeout(steps, Duration::from_secs(120)) {
            CheckResult::Ok => false,
            CheckResult::Illegal => true,
            CheckResult::Unknown => panic!("the checker gave up on {} steps", steps.len()),
        }
    })
}
