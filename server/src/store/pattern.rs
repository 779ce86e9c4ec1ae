//! Glob patterns over bytes, in Redis's dialect.

use crate::work;

#[derive(PartialEq)]
enum Token {
    AnyRun,
    AnyByte,
    Byte(u8),
    Class(Box<[bool; 256]>),
}

pub(crate) struct Pattern(Vec<Token>);

impl Pattern {
    /// Every text is a pattern: an open class ends with it, and a last backslash is itself.
    pub fn new(pattern: &str) -> Self {
        let (mut rest, mut tokens) = (pattern.as_bytes(), Vec::new());
        while let Some(byte) = rest.split_off_first() {
            tokens.push(match byte {
                b'*' => Token::AnyRun,
                b'?' => Token::AnyByte,
                b'[' => class(&mut rest),
                b'\\' => Token::Byte(*rest.split_off_first().unwrap_or(byte)),
                _ => Token::Byte(*byte),
            });
        }
        Self(tokens)
    }

    /// The worst case for `text`, in members of ordinary work.
    pub fn cost(&self, text: &[u8]) -> usize {
        const STEPS_A_MEMBER: usize = 256;
        self.0.len() * text.len() / STEPS_A_MEMBER
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        work::sized(self.cost(text), || self.search(text))
    }

    /// Only the latest `*` is ever tried again, so the time is at most pattern × text.
    fn search(&self, text: &[u8]) -> bool {
        let (mut token, mut at, mut retry) = (0, 0, None);
        while let Some(&byte) = text.get(at) {
            let fits = match self.0.get(token) {
                Some(Token::AnyRun) if token + 1 == self.0.len() => return true,
                Some(Token::AnyRun) => {
                    token += 1;
                    retry = Some((token, at + 1));
                    continue;
                }
                Some(Token::AnyByte) => true,
                Some(Token::Byte(wanted)) => *wanted == byte,
                Some(Token::Class(class)) => class[usize::from(byte)],
                None => false,
            };
            (token, at) = match retry {
                _ if fits => (token + 1, at + 1),
                Some((token, at)) => {
                    retry = Some((token, at + 1));
                    (token, at)
                }
                None => return false,
            };
        }
        self.0[token..].iter().all(|token| *token == Token::AnyRun)
    }
}

/// Reads what follows a `[`.
fn class(rest: &mut &[u8]) -> Token {
    let negated = rest.first() == Some(&b'^');
    *rest = &rest[usize::from(negated)..];
    let mut class = Box::new([negated; 256]);
    loop {
        let (from, to);
        (from, to, *rest) = match *rest {
            [] => break,
            [b']', tail @ ..] => {
                *rest = tail;
                break;
            }
            [b'\\', byte, tail @ ..] => (byte, byte, tail),
            [from, b'-', to, tail @ ..] => (from.min(to), from.max(to), tail),
            [byte, tail @ ..] => (byte, byte, tail),
        };
        class[usize::from(*from)..=usize::from(*to)].fill(!negated);
    }
    Token::Class(class)
}
