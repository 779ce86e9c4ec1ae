//! The sliding-window rate limiter.
//!
//! Its key has one entry for each millisecond in which a call was allowed. The score is that
//! millisecond, and the member `used:FROM-TO`: a running total of cost before and after it. So the
//! cost in the window is the difference of its two ends, whatever each call cost.

use compact_str::{CompactString, ToCompactString};
use zset_engine::{Entry, SortedSet};
use zset_proto::{
    Reason,
    v1::{RateLimitRequest, RateLimitResponse, Reply},
};

use super::{Write, args};
use crate::{
    clock::Millis,
    error::{Error, Quoted, Result},
    store::keyspace::{Editor, Scope, Type, count_until, whole_score},
};

const PREFIX: &str = "used:";

/// Totals wrap around, which keeps their differences right.
#[derive(Clone, Copy, Default)]
struct Usage {
    at: Millis,
    from: u64,
    to: u64,
}

impl Usage {
    fn parse(entry: Entry) -> Option<Self> {
        let (from, to) =
            str::from_utf8(entry.member).ok()?.strip_prefix(PREFIX)?.split_once('-')?;
        Some(Self {
            at: entry.score.get() as Millis,
            from: from.parse().ok()?,
            to: to.parse().ok()?,
        })
    }

    /// An entry that someone else put in the middle counts for nothing.
    fn at(log: &SortedSet, rank: usize) -> Self {
        Self::parse(log.at(rank)).unwrap_or_default()
    }

    fn record(self, editor: &mut Editor) {
        let mut member = CompactString::const_new(PREFIX);
        member.extend([self.from.to_compact_string(), "-".into(), self.to.to_compact_string()]);
        editor.insert(Entry { score: whole_score(self.at), member: member.as_bytes() });
    }
}

struct Terms {
    limit: u64,
    window: Millis,
    cost: u64,
}

fn terms(request: &RateLimitRequest) -> Result<Terms> {
    request.limit.ok_or_else(|| Error::missing("limit"))?;
    Ok(Terms {
        limit: args::limit(request.limit)? as u64,
        window: args::required_lifetime("window", request.window)?,
        cost: args::amount("cost", request.cost, 1)? as u64,
    })
}

impl Write for RateLimitRequest {
    fn check(&self) -> Result<()> {
        terms(self).map(drop)
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let terms = terms(self)?;
        scope.edit(&self.key, Type::Zset, |editor| {
            let log = editor.set();
            let mut ends = log.iter().next().into_iter().chain(log.iter().next_back());
            if !ends.all(|entry| Usage::parse(entry).is_some()) {
                let message = format_args!(
                    "key {} holds a sorted set that is not a rate limiter",
                    Quoted(&self.key)
                );
                return Err(Error::new(Reason::WrongType, message));
            }
            slide(editor, terms.window);
            Ok(decide(editor, &terms).into())
        })
    }
}

/// Leaves only the calls inside the window.
fn slide(editor: &mut Editor, window: Millis) {
    let now = editor.now;
    if editor.set().iter().next().is_some_and(|first| first.score <= whole_score(now - window)) {
        editor.remove_ranks(0..count_until(editor.set(), now - window));
    }
    let log = editor.set();
    if log.iter().next_back().is_none_or(|last| last.score <= whole_score(now)) {
        return;
    }
    // The clock was set back. Calls within a window of it count as made now, so a small step lets
    // no more through. Those further on are from a wrong clock, and must not keep the limiter shut.
    let recent = count_until(log, now - 1)..count_until(log, now + window);
    let merged = (!recent.is_empty()).then(|| Usage {
        at: now,
        from: Usage::at(log, recent.start).from,
        to: Usage::at(log, recent.end - 1).to,
    });
    editor.remove_ranks(recent.start..log.len());
    merged.inspect(|usage| usage.record(editor));
    editor.set_deadline(Some(args::later(now, window)));
}

fn decide(editor: &mut Editor, &Terms { limit, window, cost }: &Terms) -> RateLimitResponse {
    let (log, now) = (editor.set(), editor.now);
    let last_rank = log.len().checked_sub(1);
    let last = last_rank.map(|rank| Usage::at(log, rank));
    let total = last.map_or(0, |last| last.to);
    let used = last.map_or(0, |_| total.wrapping_sub(Usage::at(log, 0).from));
    let remaining = limit.saturating_sub(used);

    if cost > remaining {
        let retry_after = limit.checked_sub(cost).map(|may_stay| {
            let must_leave = first_where(log.len(), |rank| {
                total.wrapping_sub(Usage::at(log, rank).to) <= may_stay
            });
            args::wire_duration((Usage::at(log, must_leave).at + window - now).max(1))
        });
        return RateLimitResponse {
            allowed: Some(false),
            remaining: Some(remaining as i64),
            retry_after,
        };
    }
    if cost > 0 {
        let same_moment = last.filter(|last| last.at == now);
        if same_moment.is_some() {
            editor.remove_ranks(log.len() - 1..log.len());
        }
        let from = same_moment.map_or(total, |last| last.from);
        Usage { at: now, from, to: total.wrapping_add(cost) }.record(editor);
        editor.set_deadline(Some(args::later(now, window)));
    }
    let remaining = Some((remaining - cost) as i64);
    RateLimitResponse { allowed: Some(true), remaining, retry_after: Some(args::wire_duration(0)) }
}

/// The first rank below `len` from which `holds`, or else the last. It is usually 0.
fn first_where(len: usize, holds: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, if holds(0) { 0 } else { len - 1 });
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if holds(middle) { (low, middle) } else { (middle + 1, high) };
    }
    low
}
