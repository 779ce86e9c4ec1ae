//! ZWatch: ZRange, again after each write. The range is read only when the transport asks for the
//! next message, so a slow reader holds no view and has no backlog here.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep_until};
use zset_proto::v1::{ZRangeRequest, ZWatchRequest, z_range_request, z_watch_request::By};

use super::{
    call::Call,
    outbox::{Replies, single},
    reading::Consistency,
};
use crate::{
    capacity::Slot,
    error::{Error, Result},
    limits::MAX_UNSTREAMED_REPLY_BYTES,
    log::Changes,
    store::args,
};

const DEFAULT_INTERVAL_MILLIS: i64 = 50;

struct Watch {
    call: Call,
    range: ZRangeRequest,
    changes: Changes,
    interval: Duration,
    next_look: Instant,
    /// A whole range on the wire is a `ZWatchResponse` too.
    sent: Vec<u8>,
    _slot: Slot,
}

impl Call {
    pub(super) async fn watch(&self, request: ZWatchRequest) -> Result<Replies> {
        let ZWatchRequest { key, by, rev, offset, limit, with_ranks, tie_aware, interval } =
            request;
        let interval = args::lifetime("interval", interval)?.unwrap_or(DEFAULT_INTERVAL_MILLIS);
        let by = by.map(|by| match by {
            By::ByRank(range) => z_range_request::By::ByRank(range),
            By::ByScore(range) => z_range_request::By::ByScore(range),
            By::ByLex(range) => z_range_request::By::ByLex(range),
        });
        let mut watch = Watch {
            _slot: self.executor.capacity.watchers.take()?,
            changes: self.executor.sequencer.watch(&key),
            call: self.clone(),
            range: ZRangeRequest {
                key,
                by,
                rev,
                offset,
                limit,
                with_ranks,
                tie_aware,
                after: None,
            },
            interval: Duration::from_millis(interval.unsigned_abs()),
            next_look: Instant::now(),
            sent: Vec::new(),
        };
        watch.sent = watch.look(self.consistency).await?;

        let first = single(watch.sent.clone());
        let changes = stream::try_unfold(watch, |mut watch| async {
            let stopping = watch.call.executor.stopping.clone();
            watch.sent = stopping
                .run_until_cancelled(watch.next_state())
                .await
                .ok_or_else(Error::shutting_down)??;
            Ok::<_, Error>(Some((watch.sent.clone(), watch)))
        });
        Ok(first.chain(changes.err_into()).boxed())
    }
}

impl Watch {
    async fn next_state(&mut self) -> Result<Vec<u8>> {
        loop {
            sleep_until(self.next_look).await;
            let Call { executor, consistency, .. } = &self.call;
            match executor.cluster.as_ref().filter(|_| *consistency == Consistency::Linearizable) {
                None => self.changes.next().await,
                // Silence would pass for a range that does not change.
                Some(cluster) => tokio::select! {
                    () = self.changes.next() => {}
                    error = cluster.cut_off() => return Err(error),
                },
            }
            // The write that it follows has been applied here, so there is nothing to ask the leader.
            let state = self.look(Consistency::Stale).await?;
            if state != self.sent {
                return Ok(state);
            }
        }
    }

    async fn look(&mut self, consistency: Consistency) -> Result<Vec<u8>> {
        const SMALL_BYTES: usize = 4096;
        let Call { executor, grant, .. } = &self.call;
        let output = executor.run_one(grant, consistency, self.range.clone().into()).await?;
        let mut range = output.first_chunk(MAX_UNSTREAMED_REPLY_BYTES)?;
        if range.more {
            return Err(Error::reply_too_large("watch a range with a `limit`"));
        } else if range.response.len() > SMALL_BYTES {
            executor
                .capacity
                .memory
                .check_transient(range.response.len() * 2, "a watch of this size")?;
        }
        range.response.shrink_to_fit();
        self.next_look = Instant::now() + self.interval;
        Ok(range.response)
    }
}
