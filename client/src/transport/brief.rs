//! Which commands may share a stream: those that cannot keep the ones behind them waiting.

use zset_proto::{
    Call,
    v1::{self, command::Kind},
    with_commands,
};

/// The request of a command.
pub(super) trait Brief: Call {
    /// Whether it has one reply, and work that goes by the request's size and not by a set's.
    fn is_brief(&self) -> bool;
}

macro_rules! is_brief {
    (ZClaimRequest, $request:ident) => {
        $request.wait.is_none()
    };
    (TransactionRequest, $request:ident) => {
        $request.commands.iter().flat_map(|command| &command.kind).all(is_brief)
    };
    ($other:ident, $request:ident) => {
        const { !Self::STREAMS && !is_whole_set_work(Self::NAME) }
    };
}

const fn is_whole_set_work(name: &str) -> bool {
    matches!(
        name.as_bytes(),
        [.., b'S', b't', b'o', b'r', b'e']
            | b"ZInterCard"
            | b"SInterCard"
            | b"SUnionCard"
            | b"SDiffCard"
            | b"ZRemRangeByRank"
            | b"ZRemRangeByScore"
            | b"ZRemRangeByLex"
            | b"ZLexCount"
            | b"ZSum"
            | b"MemoryUsage"
    )
}

macro_rules! brief_commands {
    ($(($name:literal, $variant:ident, $method:ident, $request:ident, $($rest:tt)*))*) => {
        $(impl Brief for v1::$request {
            #[inline]
            fn is_brief(&self) -> bool {
                is_brief!($request, self)
            }
        })*

        fn is_brief(command: &Kind) -> bool {
            match command {
                $(Kind::$variant(request) => request.is_brief(),)*
            }
        }
    };
}

with_commands!(brief_commands);
