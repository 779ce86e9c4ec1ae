//! Options that several commands share.

/// Gives several commands the same methods.
macro_rules! options {
    ([$($name:ident),+] $methods:tt) => {
        $(impl $name<'_> $methods)+
    };
}

macro_rules! pattern_option {
    ($name:ident) => {
        impl $name<'_> {
            /// Keeps what matches this glob: `*` is any run of bytes, `?` one byte, `[a-c]` and
            /// `[^a-c]` one byte of a class, and `\` quotes the next byte.
            pub fn pattern(mut self, pattern: impl Into<String>) -> Self {
                self.request.pattern = Some(pattern.into());
                self
            }
        }
    };
}

macro_rules! cardinality_limit_option {
    ($($name:ident),+) => {
        options!([$($name),+] {
            /// Stops counting at `limit`.
            pub fn limit(mut self, limit: u64) -> Self {
                self.request.limit = Some($crate::values::signed(limit));
                self
            }
        });
    };
}

/// Turns a command that gives one member into one that gives a list.
macro_rules! count_option {
    ($one:ident => $many:ident) => {
        impl<'a> $one<'a> {
            /// Gives `count` distinct members, or all if there are fewer.
            pub fn count(mut self, count: u64) -> $many<'a> {
                self.request.count = Some($crate::values::signed(count));
                $many { client: self.client, request: self.request }
            }
        }
    };
}

macro_rules! random_pick_options {
    ($one:ident => $many:ident) => {
        count_option!($one => $many);

        impl<'a> $one<'a> {
            /// Gives exactly `count` picks, which may repeat, unless the key is missing.
            pub fn count_with_repeats(mut self, count: u64) -> $many<'a> {
                self.request.count = Some(-$crate::values::signed(count));
                $many { client: self.client, request: self.request }
            }
        }
    };
}

macro_rules! multi_pop_count_option {
    ($name:ident) => {
        impl $name<'_> {
            /// Pops up to `count` entries, all from one key, instead of one. 0 is refused.
            pub fn count(mut self, count: u64) -> Self {
                self.request.count = Some($crate::values::signed(count));
                self
            }
        }
    };
}
