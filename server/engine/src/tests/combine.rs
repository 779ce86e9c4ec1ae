use std::collections::BTreeMap;

use fastrand::Rng;

use super::model::{Model, Scores, member};
use crate::{
    Entry, Score, SortedSet, ZiplistLimits,
    combine::{Aggregate, Input, difference, intersection, union},
};

fn sorted<'a>(entries: impl IntoIterator<Item = Entry<'a>>) -> Vec<Entry<'a>> {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.sort();
    entries
}

#[test]
fn combinations_agree_with_the_model() {
    let zeroed = |value: f64| if value.is_nan() { 0.0 } else { value };
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let mut models = vec![Model::default(); rng.usize(1..5)];
        for model in &mut models {
            let scores = Scores::ALL[rng.usize(..6)];
            for step in 0..[0, 10, 100, 500][rng.usize(..4)] {
                model.insert(scores.pick(&mut rng, step), &member(&mut rng, 300, false));
            }
        }
        let sets: Vec<_> = (models.iter())
            .map(|model| SortedSet::from_sorted(model.entries(), ZiplistLimits::DEFAULT))
            .collect();
        let weights = [1.0, 0.0, -1.0, 0.1, f64::INFINITY];
        let inputs: Vec<_> =
            sets.iter().map(|set| Input { set, weight: weights[rng.usize(..5)] }).collect();
        let aggregate =
            [Aggregate::Sum, Aggregate::Min, Aggregate::Max, Aggregate::Count][rng.usize(..4)];

        let mut terms = BTreeMap::<&[u8], Vec<f64>>::new();
        for (model, input) in models.iter().zip(&inputs) {
            for entry in model.entries() {
                let score = if aggregate == Aggregate::Count { 1.0 } else { entry.score.get() };
                terms.entry(entry.member).or_default().push(zeroed(score * input.weight));
            }
        }
        let in_at_least = |count| {
            sorted(terms.iter().filter(|(_, terms)| terms.len() >= count).map(|(member, terms)| {
                let total = terms.iter().copied().reduce(|a, b| match aggregate {
                    Aggregate::Min => a.min(b),
                    Aggregate::Max => a.max(b),
                    _ => zeroed(a + b),
                });
                Entry { score: Score::new(total.unwrap()).unwrap(), member }
            }))
        };

        assert_eq!(sorted(union(&inputs, aggregate, usize::MAX)), in_at_least(1), "seed {seed}");
        assert_eq!(union(&inputs, aggregate, 7).len(), terms.len().min(7), "seed {seed}");
        assert_eq!(
            sorted(intersection(&inputs, aggregate)),
            in_at_least(sets.len()),
            "seed {seed}"
        );
        let mut entries = union(&inputs, aggregate, usize::MAX);
        crate::combine::sort(&mut entries);
        assert_eq!(entries, in_at_least(1), "seed {seed}");
        let only_first = models[0].entries().filter(|entry| terms[entry.member].len() == 1);
        assert!(difference(&sets[0], &sets[1..]).eq(only_first), "seed {seed}");
    }
}
