//! A request's body. tonic reserves a message's declared length as soon as it sees it, so a large
//! message is held back here until it has really arrived, while there is memory for it.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use hyper::body::{Body, Bytes, Frame, Incoming};
use tonic::Status;
use zset_proto::MAX_REQUEST_BYTES;

use super::{CallKind, patience::Patience};
use crate::{error::Error, rpc::Router};

/// A flag, then the length of the message.
const PREFIX_BYTES: usize = 5;
const LARGE_BYTES: usize = 128 << 10;
/// Anyone may ask for health, and needs only the name of a service for it.
const MAX_HEALTH_REQUEST_BYTES: usize = 1024;

pub(crate) struct RequestBody {
    incoming: Incoming,
    router: Arc<Router>,
    kind: CallKind,
    patience: Patience,
    /// Received and not yet looked at.
    unread: Bytes,
    prefix: [u8; PREFIX_BYTES],
    prefix_len: usize,
    /// What is still to come of the current message.
    missing: usize,
    /// The start of a large message.
    held: Option<Vec<u8>>,
}

impl RequestBody {
    pub(super) fn new(incoming: Incoming, kind: CallKind, router: &Arc<Router>) -> Self {
        Self {
            incoming,
            router: Arc::clone(router),
            kind,
            patience: Patience::default(),
            unread: Bytes::new(),
            prefix: [0; _],
            prefix_len: 0,
            missing: 0,
            held: None,
        }
    }

    fn is_inside_message(&self) -> bool {
        self.prefix_len > 0 || self.missing > 0
    }

    /// Takes what may be passed on from `unread`.
    fn take(&mut self) -> Result<Bytes, Error> {
        if let Some(held) = &mut self.held {
            let arrived = self.unread.split_to(self.missing.min(self.unread.len()));
            // Growing the buffer, the decoder's copy of it, and some of the decoded message.
            self.router
                .capacity
                .memory
                .check_transient(held.len() * 2, "a request of this size")?;
            held.extend_from_slice(&arrived);
            self.missing -= arrived.len();
            return Ok(self.held.take_if(|_| self.missing == 0).unwrap_or_default().into());
        }
        let mut passed = 0;
        while passed < self.unread.len() {
            let rest = &self.unread[passed..];
            if self.missing > 0 {
                let arrived = self.missing.min(rest.len());
                (self.missing, passed) = (self.missing - arrived, passed + arrived);
                continue;
            }
            let arrived = (PREFIX_BYTES - self.prefix_len).min(rest.len());
            self.prefix[self.prefix_len..][..arrived].copy_from_slice(&rest[..arrived]);
            if self.prefix_len + arrived < PREFIX_BYTES {
                (self.prefix_len, passed) = (self.prefix_len + arrived, passed + arrived);
                continue;
            }
            let [_, length @ ..] = self.prefix;
            let length = u32::from_be_bytes(length) as usize;
            let limit = match self.kind {
                CallKind::Health => MAX_HEALTH_REQUEST_BYTES,
                _ => MAX_REQUEST_BYTES,
            };
            if length >= LARGE_BYTES && passed > 0 {
                break;
            } else if length > limit {
                return Err(Error::over_limit("request", length, limit, "bytes"));
            }
            if self.kind == CallKind::Conversation {
                self.patience = Patience::default();
            }
            (self.prefix_len, self.missing) = (0, length);
            if length >= LARGE_BYTES {
                self.held = Some(self.unread.split_to(arrived).into());
                break;
            }
            passed += arrived;
        }
        Ok(self.unread.split_to(passed))
    }
}

impl Body for RequestBody {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        loop {
            while !self.unread.is_empty() {
                let passed = self.take().map_err(|error| self.router.metrics.refused("", error))?;
                if !passed.is_empty() {
                    return Poll::Ready(Some(Ok(Frame::data(passed))));
                }
            }
            let Poll::Ready(frame) = Pin::new(&mut self.incoming).poll_frame(context) else {
                if self.kind == CallKind::Conversation && !self.is_inside_message() {
                    return Poll::Pending;
                }
                let Self { patience, router, .. } = &mut *self;
                let error = ready!(patience.poll_end(router, context));
                return Poll::Ready(Some(Err(router.metrics.refused("", error).into())));
            };
            match frame {
                Some(Ok(frame)) if frame.is_data() => {
                    self.patience.note_progress();
                    self.unread = frame.into_data().unwrap_or_default()
                }
                Some(Err(error)) => {
                    return Poll::Ready(Some(Err(Status::from_error(error.into()))));
                }
                _ if self.is_inside_message() => {
                    let error = Error::invalid("request", "ends inside a message");
                    return Poll::Ready(Some(Err(error.into())));
                }
                _ => return Poll::Ready(None),
            }
        }
    }
}
