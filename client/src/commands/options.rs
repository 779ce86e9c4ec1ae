//! Options that several commands share.

/// Gives several commands the same methods.
macro_rules! options {
    ([$($name:ident),+] $methods:tt) => {
        $(impl $name<'_> $methods)+
    };
}

/// Gives several commands methods that each set one flag of the request.
macro_rules! flags {
    ($names:tt $($(#[$doc:meta])+ $flag:ident;)+) => {
        options!($names {$(
            $(#[$doc])+
            pub fn $flag(mut self) -> Self {
                self.request.$flag = true;
                self
            }
        )+});
    };
}

/// A [`By`](crate::By) as the field `by` of the request whose oneof is generated in `$module`.
macro_rules! selection {
    ($range:expr, $module:ident) => {{
        use $crate::bounds::Selection;
        use zset_proto::v1::$module::By;
        Some(match $range.into().0 {
            Selection::Rank(range) => By::ByRank(range),
            Selection::Score(range) => By::ByScore(range),
            Selection::Lex(range) => By::ByLex(range),
        })
    }};
}

macro_rules! rev_option {
    ($($name:ident),+) => {
        flags!([$($name),+]
            /// Goes from the highest entry down. Ranks then count from there too.
            rev;
        );
    };
}

macro_rules! tie_aware_option {
    ($($name:ident),+) => {
        flags!([$($name),+]
            /// Gives equal scores the rank of the first of them: 0, 1, 1, 3.
            tie_aware;
        );
    };
}

macro_rules! offset_and_limit_options {
    ($($name:ident),+) => {
        options!([$($name),+] {
            /// Skips the first `offset` members of the range, at no cost.
            pub fn offset(mut self, offset: u64) -> Self {
                self.request.offset = $crate::values::signed(offset);
                self
            }

            /// Takes at most `limit` members.
            pub fn limit(mut self, limit: u64) -> Self {
                self.request.limit = Some($crate::values::signed(limit));
                self
            }
        });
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

/// For commands that always give a list.
macro_rules! list_count_option {
    ($($name:ident),+) => {
        options!([$($name),+] {
            /// Takes up to `count` members, all from one key, instead of one. 0 is refused.
            pub fn count(mut self, count: u64) -> Self {
                self.request.count = Some($crate::values::signed(count));
                self
            }
        });
    };
}

macro_rules! store_ttl_option {
    ($($name:ident),+) => {
        options!([$($name),+] {
            /// Makes the destination expire after `ttl`. Without this it has no expiry.
            pub fn key_ttl(mut self, ttl: std::time::Duration) -> Self {
                self.request.key_ttl = Some($crate::time::length(ttl));
                self
            }
        });
    };
}

macro_rules! write_ttl_options {
    ($($name:ident),+) => {
        options!([$($name),+] {
            /// Makes the key expire after `ttl`.
            pub fn key_ttl(mut self, ttl: std::time::Duration) -> Self {
                self.request.key_ttl = Some($crate::time::length(ttl));
                self.request.key_ttl_nx = false;
                self
            }

            /// Makes the key expire after `ttl`, unless it has an expiry already.
            pub fn key_ttl_nx(self, ttl: std::time::Duration) -> Self {
                let mut command = self.key_ttl(ttl);
                command.request.key_ttl_nx = true;
                command
            }

            /// Makes each member that is written expire after `ttl`.
            pub fn member_ttl(mut self, ttl: std::time::Duration) -> Self {
                self.request.member_ttl = Some($crate::time::length(ttl));
                self
            }
        });
    };
}

macro_rules! score_conditions {
    ($name:ident) => {
        flags!([$name]
            /// Only adds new members. Excludes `xx`, `gt` and `lt`.
            nx;
            /// Only changes existing members.
            xx;
            /// Changes a score only to a greater one. New members are still added.
            gt;
            /// Changes a score only to a lesser one. New members are still added.
            lt;
        );
    };
}
