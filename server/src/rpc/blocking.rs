//! Calls that wait for members.

use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::time;
use zset_proto::{
    Response,
    v1::{command::Kind, *},
};

use super::{admission::Admission, call::Call, reading::Consistency};
use crate::{
    error::{Error, Result},
    store::{IdempotencyToken, args},
};

type Timeout = Option<prost_types::Duration>;

impl Call {
    pub(super) async fn pop_min(&self, request: BzPopMinRequest) -> Result<BzPopMinResponse> {
        let (key, entry) = self.pop_one(request.keys, Side::Min, request.timeout).await?;
        Ok(BzPopMinResponse { key, entry })
    }

    pub(super) async fn pop_max(&self, request: BzPopMaxRequest) -> Result<BzPopMaxResponse> {
        let (key, entry) = self.pop_one(request.keys, Side::Max, request.timeout).await?;
        Ok(BzPopMaxResponse { key, entry })
    }

    pub(super) async fn pop_many(&self, request: BzmPopRequest) -> Result<BzmPopResponse> {
        let BzmPopRequest { keys, side, count, timeout } = request;
        let pop = Kind::Zmpop(ZmPopRequest { keys, side, count });
        let ZmPopResponse { key, entries } = self.wait(pop, timeout).await?;
        Ok(BzmPopResponse { key, entries })
    }

    pub(super) async fn move_many(&self, request: BzMoveRequest) -> Result<BzMoveResponse> {
        let BzMoveRequest { source, destination, side, count, timeout } = request;
        args::delay("timeout", timeout)?;
        // Nothing would ever move, so there is nothing to wait for.
        let timeout = if source == destination { Some(Default::default()) } else { timeout };
        let by = Some(z_move_request::By::Side(side));
        let command = Kind::Zmove(ZMoveRequest { source, destination, by, count });
        let ZMoveResponse { entries } = self.wait(command, timeout).await?;
        Ok(BzMoveResponse { entries })
    }

    pub(super) async fn claim(&self, mut claim: ZClaimRequest) -> Result<ZClaimResponse> {
        args::delay("wait", claim.wait)?;
        let wait = claim.wait.take();
        self.wait(Kind::Zclaim(claim), wait).await
    }

    async fn pop_one(
        &self,
        keys: Vec<String>,
        side: Side,
        timeout: Timeout,
    ) -> Result<(Option<String>, Option<Entry>)> {
        let pop = Kind::Zmpop(ZmPopRequest { keys, side: side.into(), count: None });
        let ZmPopResponse { key, mut entries } = self.wait(pop, timeout).await?;
        Ok((key, entries.pop()))
    }

    async fn wait<R: Response + PartialEq>(&self, command: Kind, timeout: Timeout) -> Result<R> {
        let executor = &*self.executor;
        let token = {
            let mut admission = Admission::new(executor, &self.grant);
            admission.admit(Some(&command), &self.idempotency_key)?;
            admission.token.map(|token| IdempotencyToken { waits: true, ..token })
        };
        let timeout = args::delay("timeout", timeout)?
            .map(|time| Duration::from_millis(time.unsigned_abs()).saturating_sub(self.waited));
        let _slot = executor.capacity.waiters.take()?;
        let patience = timeout.into_iter().chain(self.timeout.map(before_deadline)).min();
        let started = Instant::now();
        // An empty reply rests on a look at the data, which a deposed leader must not trust.
        executor.catch_up(Consistency::Linearizable).await?;
        let give_up = async {
            match patience {
                Some(Duration::ZERO) => {}
                Some(patience) => {
                    _ = time::timeout(patience.saturating_sub(started.elapsed()), self.stopping())
                        .await
                }
                None => self.stopping().await,
            }
        };
        let reply = executor.sequencer.wait(command, token, give_up).await?;
        match R::from_reply(reply).expect("a command is answered in kind") {
            empty if empty == R::default() && self.stopping().now_or_never().is_some() => {
                Err(Error::shutting_down())
            }
            response => Ok(response),
        }
    }
}

/// How long to wait so that an empty reply still arrives before the call's deadline. A pop that
/// raced with the deadline would be lost.
fn before_deadline(left: Duration) -> Duration {
    const MIN_MARGIN: Duration = Duration::from_millis(50);
    const MAX_MARGIN: Duration = Duration::from_millis(500);
    left - (left / 10).clamp(MIN_MARGIN, MAX_MARGIN).min(left / 2)
}
