//! Calls that wait for members.

use std::time::Duration;

use tonic::{Request, metadata::MetadataMap};
use zset_proto::{
    Response,
    v1::{command::Kind, *},
};

use super::Service;
use crate::{
    error::{Error, Result},
    store::{self, args},
};

impl Service {
    pub(super) async fn pop_min(&self, call: Request<BzPopMinRequest>) -> Result<BzPopMinResponse> {
        let (metadata, _, BzPopMinRequest { keys, timeout }) = call.into_parts();
        let (key, entry) = self.pop_one(&metadata, keys, Side::Min, timeout).await?;
        Ok(BzPopMinResponse { key, entry })
    }

    pub(super) async fn pop_max(&self, call: Request<BzPopMaxRequest>) -> Result<BzPopMaxResponse> {
        let (metadata, _, BzPopMaxRequest { keys, timeout }) = call.into_parts();
        let (key, entry) = self.pop_one(&metadata, keys, Side::Max, timeout).await?;
        Ok(BzPopMaxResponse { key, entry })
    }

    pub(super) async fn pop_many(&self, call: Request<BzmPopRequest>) -> Result<BzmPopResponse> {
        let (metadata, _, BzmPopRequest { keys, side, count, timeout }) = call.into_parts();
        let pop = Kind::Zmpop(ZmPopRequest { keys, side, count });
        let ZmPopResponse { key, entries } = self.wait(&metadata, pop, timeout).await?;
        Ok(BzmPopResponse { key, entries })
    }

    pub(super) async fn move_many(&self, call: Request<BzMoveRequest>) -> Result<BzMoveResponse> {
        let (metadata, _, BzMoveRequest { source, destination, side, count, timeout }) =
            call.into_parts();
        // Nothing would ever move, so there is nothing to wait for.
        let timeout = if source == destination { Some(Default::default()) } else { timeout };
        let by = Some(z_move_request::By::Side(side));
        let command = Kind::Zmove(ZMoveRequest { source, destination, by, count });
        let ZMoveResponse { entries } = self.wait(&metadata, command, timeout).await?;
        Ok(BzMoveResponse { entries })
    }

    pub(super) async fn claim(
        &self,
        metadata: &MetadataMap,
        mut claim: ZClaimRequest,
    ) -> Result<ZClaimResponse> {
        args::delay("wait", claim.wait)?;
        let wait = claim.wait.take();
        self.wait(metadata, Kind::Zclaim(claim), wait).await
    }

    async fn pop_one(
        &self,
        metadata: &MetadataMap,
        keys: Vec<String>,
        side: Side,
        timeout: Option<prost_types::Duration>,
    ) -> Result<(Option<String>, Option<Entry>)> {
        let pop = Kind::Zmpop(ZmPopRequest { keys, side: side.into(), count: None });
        let ZmPopResponse { key, mut entries } = self.wait(metadata, pop, timeout).await?;
        Ok((key, entries.pop()))
    }

    async fn wait<R: Response + PartialEq>(
        &self,
        metadata: &MetadataMap,
        pop: Kind,
        timeout: Option<prost_types::Duration>,
    ) -> Result<R> {
        let executor = self.executor.wait().await;
        executor.admit(store::check(Some(&pop))?)?;
        let timeout =
            args::delay("timeout", timeout)?.map(|time| Duration::from_millis(time.unsigned_abs()));
        let patience = timeout.into_iter().chain(time_before_deadline(metadata)).min();
        let shutdown = &self.cutoff.shutdown;
        let give_up = shutdown.run_until_cancelled(async {
            match patience {
                Some(Duration::ZERO) => {}
                Some(patience) => tokio::time::sleep(patience).await,
                None => std::future::pending().await,
            }
        });
        let reply = executor.sequencer.wait(pop, async { _ = give_up.await }).await?;
        match R::from_reply(reply).expect("a command is answered in kind") {
            empty if empty == R::default() && shutdown.is_cancelled() => {
                Err(Error::shutting_down())
            }
            response => Ok(response),
        }
    }
}

/// How long to wait so that an empty reply still arrives before the call's deadline. A pop that
/// raced with the deadline would be lost.
fn time_before_deadline(metadata: &MetadataMap) -> Option<Duration> {
    const MIN_MARGIN: Duration = Duration::from_millis(50);
    const MAX_MARGIN: Duration = Duration::from_millis(500);
    let header = metadata.get("grpc-timeout")?.to_str().ok()?;
    let (amount, unit) = header.split_at_checked(header.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    let left = unit.checked_mul(amount.parse().ok()?)?;
    Some(left - (left / 10).clamp(MIN_MARGIN, MAX_MARGIN).min(left / 2))
}
