//! ZWatch: ZRange, again after each write. The range is read only when the transport asks for the
//! next message, so a slow reader holds no view and has no backlog here.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use prost::Message;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use zset_proto::{
    Response,
    v1::{
        Entry, ZRangeRequest, ZRangeResponse, ZWatchRequest, ZWatchResponse, z_range_request,
        z_watch_request::By,
    },
};

use super::{Executor, outbox::Stream};
use crate::{
    error::{Error, Result},
    limits::MAX_UNSTREAMED_REPLY_BYTES,
    log::Changes,
    store::args,
};

const DEFAULT_INTERVAL_MILLIS: i64 = 50;

struct Watch {
    executor: Executor,
    range: ZRangeRequest,
    changes: Changes,
    interval: Duration,
    next_look: Instant,
    sent: Vec<Entry>,
}

pub(super) async fn start(
    executor: Executor,
    request: ZWatchRequest,
    shutdown: CancellationToken,
) -> Result<Stream<ZWatchResponse>> {
    let ZWatchRequest { key, by, rev, offset, limit, with_ranks, tie_aware, interval } = request;
    let interval = args::lifetime("interval", interval)?.unwrap_or(DEFAULT_INTERVAL_MILLIS);
    let by = by.map(|by| match by {
        By::ByRank(range) => z_range_request::By::ByRank(range),
        By::ByScore(range) => z_range_request::By::ByScore(range),
        By::ByLex(range) => z_range_request::By::ByLex(range),
    });
    let mut watch = Watch {
        changes: executor.sequencer.watch(&key),
        executor,
        range: ZRangeRequest { key, by, rev, offset, limit, with_ranks, tie_aware, after: None },
        interval: Duration::from_millis(interval.unsigned_abs()),
        next_look: Instant::now(),
        sent: Vec::new(),
    };
    watch.sent = watch.look().await?;

    let first = stream::iter([Ok(watch.sent.clone())]);
    let changes = stream::try_unfold((watch, shutdown), |(mut watch, shutdown)| async {
        let changed = shutdown.run_until_cancelled(watch.next_state()).await;
        watch.sent = changed.ok_or_else(Error::shutting_down)??;
        Ok::<_, Error>(Some((watch.sent.clone(), (watch, shutdown))))
    });
    Ok(first.chain(changes).map_ok(|entries| ZWatchResponse { entries }).err_into().boxed())
}

impl Watch {
    async fn next_state(&mut self) -> Result<Vec<Entry>> {
        loop {
            sleep_until(self.next_look).await;
            self.changes.next().await;
            let entries = self.look().await?;
            if entries != self.sent {
                return Ok(entries);
            }
        }
    }

    async fn look(&mut self) -> Result<Vec<Entry>> {
        let output = self.executor.run_one(self.range.clone().into()).await?;
        let reply = output.first_chunk(MAX_UNSTREAMED_REPLY_BYTES)?;
        if reply.more() || reply.encoded_len() > MAX_UNSTREAMED_REPLY_BYTES {
            return Err(Error::reply_too_large("watch a range with a `limit`"));
        }
        self.next_look = Instant::now() + self.interval;
        Ok(ZRangeResponse::from_reply(reply).expect("a command is answered in kind").entries)
    }
}
