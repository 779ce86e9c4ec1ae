//! Reads a stream of states in the background, so that the transport's buffers hold no backlog.

use std::pin::pin;

use futures_util::{Stream, StreamExt, TryStreamExt, future, stream};
use tokio::sync::watch;

use crate::Error;

/// Each read gives the newest state not yet seen. An error comes after the state that preceded it.
pub(super) fn latest<T: Clone + Send + Sync + 'static>(
    first: T,
    rest: impl Stream<Item = Result<T, Error>> + Send + 'static,
) -> impl Stream<Item = Result<T, Error>> {
    let (sender, mut receiver) = watch::channel(first);
    receiver.mark_changed();
    let drain = tokio::spawn(async move {
        let mut states = pin!(rest.take_until(sender.closed()));
        while let Some(state) = states.try_next().await? {
            sender.send_replace(state);
        }
        Ok(())
    });
    let states = stream::unfold(receiver, async |mut receiver| {
        receiver.changed().await.ok()?;
        let state = receiver.borrow_and_update().clone();
        Some((Ok(state), receiver))
    });
    let failure = stream::once(drain).filter_map(|end| {
        future::ready(end.unwrap_or_else(|_| Err(Error::bad_reply())).err().map(Err))
    });
    states.chain(failure)
}
