//! Condenses the whole state, for comparing replicas.

use ring::digest::{Context, SHA256};
use zset_engine::View;

use super::Capture;

impl Capture {
    /// Depends neither on the order of the keys nor on their encodings.
    pub fn digest(mut self) -> u128 {
        // The replies are left out, as one may name an encoding.
        let receipts = hash("", &mut self.receipts.deadlines);
        self.fold(receipts, |sum, (key, value)| {
            value.columns.into_iter().fold(sum, |sum, (note, mut entries)| {
                let label = (&key, value.r#type as u8, value.deadline, note.map(|note| note as u8));
                sum.wrapping_add(hash(&format!("{label:?}"), &mut entries))
            })
        })
    }
}

fn hash(label: &str, entries: &mut View) -> u128 {
    let mut context = Context::new(&SHA256);
    context.update(label.as_bytes());
    while let Some(entry) = entries.pop_front() {
        context.update(&entry.score.get().to_le_bytes());
        context.update(&(entry.member.len() as u64).to_le_bytes());
        context.update(entry.member);
    }
    u128::from_le_bytes(*context.finish().as_ref().first_chunk().expect("it has 32 bytes"))
}
