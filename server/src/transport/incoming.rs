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

use crate::{capacity::Capacity, error::Error};

/// A flag, then the length of the message.
const PREFIX_BYTES: usize = 5;
const LARGE_BYTES: usize = 128 << 10;

pub(crate) struct RequestBody {
    incoming: Incoming,
    capacity: Arc<Capacity>,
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
    pub(super) fn new(incoming: Incoming, capacity: &Arc<Capacity>) -> Self {
        let capacity = Arc::clone(capacity);
        Self {
            incoming,
            capacity,
            unread: Bytes::new(),
            prefix: [0; _],
            prefix_len: 0,
            missing: 0,
            held: None,
        }
    }

    /// Takes what may be passed on from `unread`.
    fn take(&mut self) -> Result<Bytes, Error> {
        if let Some(held) = &mut self.held {
            let arrived = self.unread.split_to(self.missing.min(self.unread.len()));
            // Growing the buffer, the decoder's copy of it, and some of the decoded message.
            self.capacity.memory.check_transient(held.len() * 2, "a request of this size")?;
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
            if length >= LARGE_BYTES && passed > 0 {
                break;
            } else if length > MAX_REQUEST_BYTES {
                return Err(Error::over_limit("request", length, MAX_REQUEST_BYTES, "bytes"));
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
                let passed = self.take()?;
                if !passed.is_empty() {
                    return Poll::Ready(Some(Ok(Frame::data(passed))));
                }
            }
            match ready!(Pin::new(&mut self.incoming).poll_frame(context)) {
                Some(Ok(frame)) if frame.is_data() => {
                    self.unread = frame.into_data().unwrap_or_default()
                }
                Some(Err(error)) => {
                    return Poll::Ready(Some(Err(Status::from_error(error.into()))));
                }
                _ if self.held.take().is_some() => {
                    return Poll::Ready(Some(Err(Status::invalid_argument(
                        "the request ends inside a message",
                    ))));
                }
                _ => return Poll::Ready(None),
            }
        }
    }
}
