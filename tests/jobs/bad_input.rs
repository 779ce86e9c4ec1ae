//! Each bad field is refused by name, on every path, and changes nothing.

use prost_types::{Duration, Timestamp};
use zset_proto::v1::*;
use zset_test_support::stock::*;

use crate::{requests::*, start};

const MISSING: &str = "MISSING_FIELD";
const INVALID: &str = "INVALID_VALUE";
const CONFLICT: &str = "CONFLICTING_FIELDS";

/// A request, its reason, and what the message must name.
type Case<R = Command> = (R, &'static str, &'static str);

/// Cases from a good request: each line replaces one field, which the message must name unless the
/// line names another.
macro_rules! spoilt {
    ($good:expr; $($field:ident = $value:expr => $reason:ident $($named:literal)?,)*) => {
        vec![$({
            let mut request = $good;
            request.$field = $value;
            (request.into(), $reason, *[stringify!($field) $(, $named)?].last().unwrap())
        }),*]
    };
}

/// A request with these fields alone.
macro_rules! only {
    ($request:ident { $($field:ident: $value:expr),* }) => {
        $request { $($field: $value.into(),)* ..Default::default() }
    };
}

fn time(millis: i64) -> Option<Duration> {
    Some(duration(millis))
}

const MALFORMED: Duration = Duration { seconds: 1, nanos: -1 };
const ENDLESS: Duration = Duration { seconds: i64::MAX, nanos: 0 };
const EMPTY: Timestamp = Timestamp { seconds: 0, nanos: 0 };
/// Milliseconds in the place of seconds.
const MIXED_UP: Timestamp = Timestamp { seconds: 1_800_000_000_000, nanos: 0 };

fn writes() -> Vec<Case> {
    let m = || "m".to_owned();
    let increment = || only!(ZIncrByRequest { key: "z", member: m(), increment: 1.0 });
    let mut cases = [
        spoilt! { zadd("z", [numbered(9)]);
            cap = Some(z_add_request::Cap::KeepHighest(0)) => INVALID "keep_highest",
            cap = Some(z_add_request::Cap::KeepLowest(-1)) => INVALID "keep_lowest",
        },
        spoilt! { increment();
            cap = Some(z_incr_by_request::Cap::KeepHighest(-1)) => INVALID "keep_highest",
            cap = Some(z_incr_by_request::Cap::KeepLowest(0)) => INVALID "keep_lowest",
        },
        spoilt! { only!(ZUnionStoreRequest { destination: "z", keys: [m()] });
            limit = Some(-1) => INVALID,
        },
        spoilt! { only!(ZInterStoreRequest { destination: "z", keys: [m()] });
            limit = Some(-1) => INVALID,
        },
    ]
    .concat();
    macro_rules! lifetimes {
        ($field:ident: $($good:expr),*) => {$(
            cases.extend(spoilt! { $good;
                $field = time(0) => INVALID,
                $field = time(-1) => INVALID,
                $field = Some(MALFORMED) => INVALID,
                $field = Some(ENDLESS) => INVALID,
            });
        )*};
    }
    macro_rules! adding {
        ($($good:expr),*) => {$(
            lifetimes!(key_ttl: $good);
            lifetimes!(member_ttl: $good);
            cases.extend(spoilt! { $good; key_ttl_nx = true => MISSING, });
        )*};
    }
    macro_rules! stores {
        ($($request:ident),*) => {
            lifetimes!(key_ttl: $(only!($request { destination: "z", keys: [m()] })),*);
        };
    }
    adding!(zadd("z", [numbered(9)]), increment(), sadd("s", ["m"]));
    stores!(ZUnionStoreRequest, ZInterStoreRequest, ZDiffStoreRequest);
    stores!(SUnionStoreRequest, SInterStoreRequest, SDiffStoreRequest);
    lifetimes!(key_ttl: only!(ZRangeStoreRequest { destination: "z", source: "y" }));
    lifetimes!(lease: claim("z", 1), only!(ZExtendRequest { key: "z", claims: [held("0")] }));
    lifetimes!(window: rate_limit("limiter", 1, 1));
    cases
}

fn reads() -> Vec<Case> {
    let nan = ScoreRange { min: Some(f64::NAN), ..Default::default() };
    let mut cases = [
        spoilt! { only!(ZmRankRequest { key: "z", members: strings(&["m"]) });
            key = String::new() => MISSING,
            members = vec![] => MISSING,
        },
        spoilt! { only!(ZAroundRequest { key: "z", member: String::new() });
            member = None => MISSING,
            before = Some(-1) => INVALID,
            after = Some(i64::MIN) => INVALID,
        },
        spoilt! { only!(ZSumRequest { key: "z" });
            by = Some(z_sum_request::By::ByScore(nan)) => INVALID "min",
            offset = -1 => INVALID,
            limit = Some(-1) => INVALID,
        },
        spoilt! { only!(ZUnionRequest { keys: strings(&["z"]) }); limit = Some(-1) => INVALID, },
        spoilt! { only!(ZInterRequest { keys: strings(&["z"]) }); limit = Some(-1) => INVALID, },
    ]
    .concat();
    macro_rules! ranges {
        ($($request:ident),*) => {$(
            cases.extend(spoilt! { only!($request { key: "z" });
                after = Some(only!(Entry { score: 1.0 })) => MISSING "after.member",
                after = Some(only!(Entry { member: String::new() })) => MISSING "after.score",
                after = Some(entry("m", f64::NAN)) => INVALID "after.score",
            });
        )*};
    }
    ranges!(ZRangeRequest, ZRangeByScoreRequest, ZRangeByLexRequest);
    ranges!(ZRevRangeRequest, ZRevRangeByScoreRequest, ZRevRangeByLexRequest);
    cases
}

fn held(token: &str) -> Claim {
    only!(Claim { member: "m".to_owned(), token: token.to_owned() })
}

fn queues() -> Vec<Case> {
    use z_move_request::By;
    use z_schedule_request::When;
    let open = ScoreRange { min: Some(0.0), ..Default::default() };
    let mut cases = [
        spoilt! { ZScheduleRequest { nx: true, ..schedule("z", &["m"], 0) };
            key = String::new() => MISSING,
            members = vec![] => MISSING,
            when = Some(When::Delay(MALFORMED)) => INVALID "delay",
            when = Some(When::At(EMPTY)) => INVALID "at",
            when = Some(When::At(MIXED_UP)) => INVALID "at",
            xx = true => CONFLICT,
            gt = true => CONFLICT,
            lt = true => CONFLICT,
        },
        spoilt! { claim("z", 1);
            key = String::new() => MISSING,
            count = Some(0) => INVALID,
            lease = None => MISSING,
        },
        spoilt! { only!(ZExtendRequest { key: "z", claims: [held("0")] });
            lease = None => MISSING,
        },
        spoilt! { only!(ZReleaseRequest { key: "z", claims: [held("0")] });
            delay = time(-1) => INVALID,
            delay = Some(ENDLESS) => INVALID,
        },
        spoilt! { only!(ZMoveRequest { source: "z", destination: "y", by: By::Side(1) });
            source = String::new() => MISSING,
            destination = String::new() => MISSING,
            by = None => MISSING "side",
            by = Some(By::Side(0)) => MISSING "side",
            by = Some(By::Side(7)) => INVALID "side",
            by = Some(By::ByScore(open)) => MISSING "max",
            count = Some(0) => INVALID,
        },
    ]
    .concat();
    macro_rules! holders {
        ($($good:expr),*) => {$(
            cases.extend(spoilt! { $good;
                claims = vec![Claim { member: None, ..held("0") }] => MISSING "member",
                claims = vec![Claim { token: None, ..held("0") }] => MISSING "token",
                claims = vec![held("0"), held("")] => INVALID "claims[1]",
            });
        )*};
    }
    for (claim, reason) in [(Claim { token: None, ..held("0") }, MISSING), (held("?"), INVALID)] {
        cases.push((guarded("z", claim, []).into(), reason, "token"));
    }
    holders!(ack("z", &[]), only!(ZReleaseRequest { key: "z" }));
    holders!(only!(ZExtendRequest { key: "z", lease: time(1) }));
    cases
}

fn limiters_and_expiry() -> Vec<Case> {
    use expire_members_request::When;
    let (members, when) = (|| vec![numbered(0).member.unwrap()], When::Ttl(duration(1)));
    [
        spoilt! { rate_limit("limiter", 1, 1);
            key = String::new() => MISSING,
            limit = None => MISSING,
            limit = Some(-1) => INVALID,
            window = None => MISSING,
            cost = Some(-1) => INVALID,
        },
        spoilt! {
            only!(ExpireMembersRequest { key: "z", members: members(), when: when, lt: true });
            members = vec![] => MISSING,
            when = None => MISSING "ttl",
            when = Some(When::Ttl(MALFORMED)) => INVALID "ttl",
            when = Some(When::At(EMPTY)) => INVALID "at",
            when = Some(When::At(MIXED_UP)) => INVALID "at",
            nx = true => CONFLICT,
            gt = true => CONFLICT,
        },
        spoilt! { only!(MemberTtlRequest { key: "z" }); members = vec![] => MISSING, },
        spoilt! { only!(PersistMembersRequest { key: "z" }); members = vec![] => MISSING, },
    ]
    .concat()
}

fn assert_names(error: Error, case: &Case<impl std::fmt::Debug>) {
    let (request, reason, field) = case;
    assert!(error.reason() == *reason && error.message().contains(field), "{request:?}: {error:?}");
}

#[tokio::test]
async fn of_commands() {
    let (_server, stub, _clock) = start().await;
    fill(&stub, "z", 3).await;
    let before = dump(&stub).await;
    for case in [writes(), reads(), queues(), limiters_and_expiry()].concat() {
        let mut commands = vec![case.0.clone()];
        if !matches!(case.0.kind, Some(command::Kind::Transaction(_))) {
            commands.push(transaction([sadd("s", ["m"]).into(), case.0.clone()]).into());
        }
        let mut replies = pipeline(&stub, commands).await;
        replies.push(own_rpc(&stub, case.0.clone()).await);
        for reply in replies {
            let Some(reply::Kind::Error(error)) = reply.kind else { panic!("accepted: {case:?}") };
            assert_names(error, &case);
        }
    }
    assert_eq!(dump(&stub).await, before);
}

#[tokio::test]
async fn of_calls_that_wait() {
    let (_server, mut stub, _clock) = start().await;
    let moves: Vec<Case<BzMoveRequest>> = spoilt! {
        only!(BzMoveRequest { source: "z", destination: "y", side: Side::Min });
        source = String::new() => MISSING,
        destination = String::new() => MISSING,
        side = 0 => MISSING,
        side = 7 => INVALID,
        count = Some(0) => INVALID,
        timeout = time(-1) => INVALID,
    };
    for case in moves {
        assert_names(Error::from(&stub.bz_move(case.0.clone()).await.unwrap_err()), &case);
    }
    let claims: Vec<Case<ZClaimRequest>> = spoilt! { claim("z", 1);
        wait = time(-1) => INVALID,
        wait = Some(ENDLESS) => INVALID,
    };
    for case in claims {
        assert_names(Error::from(&stub.z_claim(case.0.clone()).await.unwrap_err()), &case);
    }
    let watches: Vec<Case<ZWatchRequest>> = spoilt! { only!(ZWatchRequest { key: "z" });
        key = String::new() => MISSING,
        offset = -1 => INVALID,
        limit = Some(-1) => INVALID,
        interval = time(0) => INVALID,
        interval = Some(ENDLESS) => INVALID,
    };
    for case in watches {
        assert_names(Error::from(&stub.z_watch(case.0.clone()).await.unwrap_err()), &case);
    }
}
