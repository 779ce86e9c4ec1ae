//! What a method knows of its call.

use std::{sync::Arc, time::Duration};

use hyper::HeaderMap;
use tokio_util::sync::CancellationToken;
use zset_proto::{CONSISTENCY_HEADER, IDEMPOTENCY_HEADER, peer::Forwarded};

use super::{Executor, reading::Consistency};
use crate::{
    access::Grant,
    cluster::Cluster,
    error::{Error, Result},
};

#[derive(Clone)]
pub(super) struct Call {
    pub executor: Arc<Executor>,
    pub grant: Arc<Grant>,
    /// How far off the caller's deadline was when this try at the call began.
    pub timeout: Option<Duration>,
    /// How long earlier tries took.
    pub waited: Duration,
    /// Empty for none.
    pub idempotency_key: String,
    pub consistency: Consistency,
    pub forwarder: Option<Forwarder>,
}

/// The node through which a call has come.
#[derive(Clone)]
pub(super) struct Forwarder {
    /// How many commands of the pipeline it has answered already.
    pub answered: usize,
    departure: CancellationToken,
}

impl Call {
    pub fn of_client(
        executor: Arc<Executor>,
        grant: Arc<Grant>,
        headers: &HeaderMap,
        timeout: Option<Duration>,
    ) -> Result<Self> {
        let text = |name| match headers.get(name).map(|value| str::from_utf8(value.as_bytes())) {
            Some(Ok("")) => Err(Error::invalid(name, "is empty")),
            Some(Err(_)) => Err(Error::invalid(name, "is not UTF-8")),
            Some(Ok(text)) => Ok(text),
            None => Ok(""),
        };
        let consistency = match text(CONSISTENCY_HEADER)? {
            word if word.is_empty() || word.eq_ignore_ascii_case("linearizable") => {
                Consistency::Linearizable
            }
            word if word.eq_ignore_ascii_case("stale") => Consistency::Stale,
            _ => {
                return Err(Error::invalid(
                    CONSISTENCY_HEADER,
                    "must be `linearizable` or `stale`",
                ));
            }
        };
        let idempotency_key = text(IDEMPOTENCY_HEADER)?.to_owned();
        Ok(Self {
            executor,
            grant,
            timeout,
            waited: Duration::ZERO,
            idempotency_key,
            consistency,
            forwarder: None,
        })
    }

    pub fn of_peer(
        executor: Arc<Executor>,
        forwarded: Forwarded,
        timeout: Option<Duration>,
    ) -> Self {
        let cluster = executor.cluster.as_ref();
        let departure = cluster.map(|it| it.departure_of(forwarded.forwarder)).unwrap_or_default();
        Self {
            executor,
            grant: Arc::new(Grant::from(&forwarded)),
            timeout,
            waited: Duration::from_millis(forwarded.waited_millis),
            idempotency_key: forwarded.idempotency_key,
            consistency: Consistency::Linearizable,
            forwarder: Some(Forwarder { answered: forwarded.answered as usize, departure }),
        }
    }

    pub fn to_forwarded(&self, cluster: &Cluster, answered: usize) -> Forwarded {
        Forwarded {
            idempotency_key: self.idempotency_key.clone(),
            waited_millis: self.waited.as_millis() as u64,
            answered: answered as u64,
            forwarder: cluster.forwarder,
            ..Forwarded::from(&*self.grant)
        }
    }

    /// The cluster, unless the call has been forwarded: it never goes further.
    pub fn forwardable_in(&self) -> Option<&Arc<Cluster>> {
        self.executor.cluster.as_ref().filter(|_| self.forwarder.is_none())
    }

    /// Ends when this server stops, or the node through which the call has come.
    pub async fn stopping(&self) {
        let own = &self.executor.stopping;
        match &self.forwarder {
            Some(forwarder) => _ = own.run_until_cancelled(forwarder.departure.cancelled()).await,
            None => own.cancelled().await,
        }
    }

    /// The same call, for a try that begins `time` after the first.
    pub fn later(&self, time: Duration) -> Self {
        let timeout = self.timeout.map(|left| left.saturating_sub(time));
        Self { timeout, waited: self.waited + time, ..self.clone() }
    }
}
