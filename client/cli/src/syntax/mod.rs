//! Redis's notation: how a line splits into words, and how words spell numbers and ranges.

mod arguments;
pub mod bounds;
pub mod numbers;
pub mod times;
mod words;

pub use arguments::Arguments;
pub use words::split;
use zset_proto::MAX_REQUEST_BYTES;

/// Why a line is not a command. Nothing was sent.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseError {
    #[error("no command was given")]
    Empty,
    #[error("unknown command '{0}'; HELP lists the commands")]
    UnknownCommand(String),
    #[error("wrong number of arguments; the form is {0}")]
    MissingArgument(String),
    #[error("syntax error at '{word}'; the form is {usage}")]
    UnexpectedWord { word: String, usage: String },
    #[error("'{word}' is not {expected}")]
    BadValue { word: String, expected: &'static str },
    #[error("{0}")]
    Conflict(&'static str),
    #[error("a quote is not closed")]
    OpenQuote,
    #[error("a closing quote must be followed by a space")]
    TextAfterQuote,
    #[error("the command is not valid UTF-8; write binary keys and members as hex")]
    NotUtf8,
    #[error("the command or transaction is larger than the {} MiB that a server takes", MAX_REQUEST_BYTES >> 20)]
    TooLarge,
}

impl ParseError {
    pub(crate) fn bad_value(word: &str, expected: &'static str) -> Self {
        Self::BadValue { word: excerpt(word), expected }
    }

    pub(crate) fn unknown_command(word: &str) -> Self {
        Self::UnknownCommand(excerpt(word))
    }
}

pub type Result<T> = std::result::Result<T, ParseError>;

/// As much of a word as an error message quotes. Look-alikes of the space are spelled out, since
/// pasted text has them and they do not separate words.
fn excerpt(word: &str) -> String {
    const MAX_QUOTED_CHARS: usize = 64;
    let mut text = String::new();
    for (index, c) in word.chars().take(MAX_QUOTED_CHARS + 1).enumerate() {
        match c {
            _ if index == MAX_QUOTED_CHARS => text.push('…'),
            _ if c.is_whitespace() && !c.is_ascii() => text.extend(c.escape_unicode()),
            _ => text.push(c),
        }
    }
    text
}
