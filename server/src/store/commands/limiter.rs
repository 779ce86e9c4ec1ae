//! The sliding-window rate limiter.
//!
//! Its key has one entry for each millisecond in which a call was allowed. The score is that
//! millisecond, and the member `used:FROM-TO`: a running total of cost before and after it. So the
//! cost in the window is the difference of its two ends, whatever each call cost.

use std::ops::Range;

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
            // A call with a shorter window must not erase what a longer one still counts.
            let last = log.iter().next_back().and_then(Usage::parse);
            let longest =
                editor.value().deadline().zip(last).map(|(deadline, last)| deadline - last.at);
            let kept = terms.window.max(longest.unwrap_or(0));
            slide(editor, kept);
            Ok(decide(editor, &terms, kept).into())
        })
    }
}

/// The first rank inside the window that ends at `now`.
fn window_start(log: &SortedSet, now: Millis, window: Millis) -> usize {
    let is_outside = |first: Entry| first.score <= whole_score(now - window);
    if log.iter().next().is_some_and(is_outside) { count_until(log, now - window) } else { 0 }
}

/// Leaves only the calls of the last `kept` milliseconds.
fn slide(editor: &mut Editor, kept: Millis) {
    let now = editor.now;
    editor.remove_ranks(0..window_start(editor.set(), now, kept));
    let log = editor.set();
    if log.iter().next_back().is_none_or(|last| last.score <= whole_score(now)) {
        return;
    }
    // The clock was set back. Calls within a window of it count as made now, so a small step lets
    // no more through. Those further on are from a wrong clock, and must not keep the limiter shut.
    let recent = count_until(log, now - 1)..count_until(log, now + kept);
    let merged = (!recent.is_empty()).then(|| Usage {
        at: now,
        from: Usage::at(log, recent.start).from,
        to: Usage::at(log, recent.end - 1).to,
    });
    editor.remove_ranks(recent.start..log.len());
    merged.inspect(|usage| usage.record(editor));
    let last = editor.set().iter().next_back().and_then(Usage::parse);
    editor.set_deadline(last.map(|last| args::later(last.at, kept)));
}

fn decide(
    editor: &mut Editor,
    &Terms { limit, window, cost }: &Terms,
    kept: Millis,
) -> RateLimitResponse {
    let (log, now) = (editor.set(), editor.now);
    let counted = window_start(log, now, window)..log.len();
    let last = log.iter().next_back().and_then(Usage::parse);
    let total = last.map_or(0, |last| last.to);
    let used =
        if counted.is_empty() { 0 } else { total.wrapping_sub(Usage::at(log, counted.start).from) };
    let remaining = limit.saturating_sub(used);

    if used.saturating_add(cost) > limit {
        let retry_after = limit.checked_sub(cost).map(|may_stay| {
            let must_leave = first_where(counted, |rank| {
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
        editor.set_deadline(Some(args::later(now, kept)));
    }
    let remaining = Some((remaining - cost) as i64);
    RateLimitResponse { allowed: Some(true), remaining, retry_after: Some(args::wire_duration(0)) }
}

/// The first of `ranks` from which `holds`, or else the last. It is usually the very first.
fn first_where(ranks: Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) =
        (ranks.start, if holds(ranks.start) { ranks.start } else { ranks.end - 1 });
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if holds(middle) { (low, middle) } else { (middle + 1, high) };
    }
    low
}
