//! The seeded work, in Redis syntax: the same text for every server.

mod data;
mod template;

use std::fmt;

pub use self::{
    data::{Fill, Kind, MEMBERS_A_COMMAND},
    template::{Round, expand},
};

/// One command, or a transaction of several joined by ` & `. No word holds a space.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Operation(pub String);

const AND: &str = " & ";

impl Operation {
    pub fn is_transaction(&self) -> bool {
        self.0.contains(AND)
    }

    /// The words of each command.
    pub fn commands(&self) -> impl Iterator<Item = Vec<&str>> {
        self.0.split(AND).map(|command| command.split(' ').collect())
    }

    pub fn verb(&self) -> &str {
        self.0.split_once(' ').map_or(&self.0, |(verb, _)| verb)
    }
}

impl From<&str> for Operation {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{:.100}`", self.0)
    }
}
