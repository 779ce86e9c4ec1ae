//! Checks replies: none may be an error, and all servers must agree.

use std::hash::{BuildHasher, Hash, Hasher};

use anyhow::{Result, bail, ensure};
use foldhash::quality::FixedState;

use crate::{wire::Answer, work::Operation};

/// Redis leaves the order of these replies open.
const UNORDERED: [&str; 7] = ["SMEMBERS", "SUNION", "SINTER", "SDIFF", "SCAN", "SSCAN", "ZSCAN"];
/// These rightly differ between servers, so only their types and lengths are compared.
const UNREPEATABLE: [&str; 6] = ["ZRANDMEMBER", "SRANDMEMBER", "SPOP", "TTL", "OBJECT", "MEMORY"];

/// What one server answered in one round: a digest for each reply.
pub struct Transcript(Vec<u64>);

impl Transcript {
    pub fn new(operations: &[Operation], answers: &[Answer]) -> Result<Self> {
        ensure_no_errors(operations, answers)?;
        let digests = operations.iter().zip(answers).map(|(operation, answer)| {
            let verb = operation.verb();
            digest(answer, !UNORDERED.contains(&verb), !UNREPEATABLE.contains(&verb))
        });
        Ok(Self(digests.collect()))
    }

    /// The position of the first reply that differs.
    pub fn difference(&self, other: &Self) -> Option<usize> {
        (0..self.0.len().max(other.0.len())).find(|&at| self.0.get(at) != other.0.get(at))
    }
}

pub fn ensure_no_errors(operations: &[Operation], answers: &[Answer]) -> Result<()> {
    let (sent, got) = (operations.len(), answers.len());
    ensure!(sent == got, "{got} replies to {sent} commands");
    for (operation, answer) in operations.iter().zip(answers) {
        if let Some(message) = error(answer) {
            bail!("{operation} failed: {message:?}");
        }
    }
    Ok(())
}

/// The start of a reply, for a message.
pub fn preview(answer: &Answer) -> String {
    const ELEMENTS: usize = 4;
    match answer {
        Answer::SimpleString(text) | Answer::BulkString(text) => {
            format!("{:?}", String::from_utf8_lossy(text))
        }
        Answer::Array(all) => {
            let start: Vec<_> = all.iter().take(ELEMENTS).map(preview).collect();
            format!("{} elements, from [{}]", all.len(), start.join(", "))
        }
        Answer::Integer(number) => number.to_string(),
        Answer::Error(_) | Answer::Null => format!("{answer:?}"),
    }
}

/// What a reply holds, without its nesting.
pub fn values(answer: &Answer) -> Vec<Answer> {
    match answer {
        Answer::Array(elements) => elements.iter().flat_map(values).collect(),
        value => vec![value.clone()],
    }
}

fn error(answer: &Answer) -> Option<&str> {
    match answer {
        Answer::Error(message) => Some(message),
        Answer::Array(elements) => elements.iter().find_map(error),
        _ => None,
    }
}

fn digest(answer: &Answer, with_order: bool, with_values: bool) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    std::mem::discriminant(answer).hash(&mut hasher);
    match answer {
        Answer::Array(elements) => {
            let digests = elements.iter().map(|element| digest(element, with_order, with_values));
            if with_order {
                digests.for_each(|digest| hasher.write_u64(digest));
            } else {
                hasher.write_u64(digests.fold(0, u64::wrapping_add));
            }
        }
        Answer::SimpleString(text) | Answer::BulkString(text) if with_values => {
            text.hash(&mut hasher);
        }
        Answer::Integer(number) if with_values => hasher.write_i64(*number),
        _ => {}
    }
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agree(command: &str, ours: &[&str], theirs: &[&str]) -> bool {
        let transcript = |words: &[&str]| {
            let elements = words.iter().map(|&word| Answer::BulkString(word.into())).collect();
            Transcript::new(&[command.into()], &[Answer::Array(elements)]).unwrap()
        };
        transcript(ours).difference(&transcript(theirs)).is_none()
    }

    #[test]
    fn only_what_redis_leaves_open_may_differ() {
        assert!(agree("ZRANGE z 0 1", &["a", "b"], &["a", "b"]));
        assert!(!agree("ZRANGE z 0 1", &["a", "b"], &["b", "a"]));
        assert!(agree("SMEMBERS s", &["a", "b"], &["b", "a"]));
        assert!(!agree("SMEMBERS s", &["a", "b"], &["a", "c"]));
        assert!(agree("SRANDMEMBER s 2", &["a", "b"], &["c", "d"]));
        assert!(!agree("SRANDMEMBER s 2", &["a", "b"], &["c"]));
    }

    #[test]
    fn an_error_or_a_missing_reply_fails_the_round() {
        let operations = ["ZCARD z & ZCARD s".into()];
        let inside = Answer::Array(vec![Answer::Integer(1), Answer::Error("WRONGTYPE".into())]);
        assert!(Transcript::new(&operations, &[inside]).is_err());
        assert!(Transcript::new(&operations, &[]).is_err());
    }
}
