//! Which keys a request names. The build derives this from the fields called `key`, `keys`,
//! `source` and `destination`, so no request can leave one out.

use crate::v1::{self, Command, command};

/// A key, with the field that named it.
#[derive(Debug, Clone, Copy)]
pub struct Key<'a> {
    pub field: &'static str,
    pub name: &'a str,
}

/// A message that may name keys.
pub trait Keyed {
    /// Visits every key, those of nested guards and commands too.
    fn visit_keys<'a>(&'a self, visit: &mut impl FnMut(Key<'a>));
}

include!(concat!(env!("OUT_DIR"), "/keys.rs"));

impl Keyed for Command {
    fn visit_keys<'a>(&'a self, visit: &mut impl FnMut(Key<'a>)) {
        if let Some(kind) = &self.kind {
            kind.visit_keys(visit);
        }
    }
}

macro_rules! dispatch {
    ($(($name:literal, $variant:ident, $($rest:tt),*))*) => {
        impl Keyed for command::Kind {
            fn visit_keys<'a>(&'a self, visit: &mut impl FnMut(Key<'a>)) {
                match self {
                    $(Self::$variant(request) => request.visit_keys(visit),)*
                }
            }
        }
    };
}

with_commands!(dispatch);
