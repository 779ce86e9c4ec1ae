//! A response's body, counted against its connection until it has left for the socket.

use std::{
    pin::Pin,
    sync::{Arc, atomic::Ordering::Relaxed},
    task::{Context, Poll},
};

use hyper::body::{Body, Bytes, Frame};
use tonic::Status;

use super::{CallKind, connection::Load};

/// Smaller replies are bounded well enough by the number of calls.
const COUNTED_BYTES: usize = 2048;

/// The call counts as open as long as this lives.
pub(super) struct ResponseBody {
    replies: tonic::body::Body,
    load: Arc<Load>,
    kind: CallKind,
}

impl ResponseBody {
    pub fn begin(load: &Arc<Load>, kind: CallKind) -> Self {
        load.has_been_used.store(true, Relaxed);
        match kind {
            CallKind::Health => load.health_calls.fetch_add(1, Relaxed),
            _ => load.calls_begun.fetch_add(1, Relaxed),
        };
        Self { replies: tonic::body::Body::empty(), load: Arc::clone(load), kind }
    }

    pub fn of(mut self, replies: tonic::body::Body) -> Self {
        self.replies = replies;
        self
    }
}

impl Drop for ResponseBody {
    fn drop(&mut self) {
        match self.kind {
            CallKind::Health => self.load.health_calls.fetch_sub(1, Relaxed),
            _ => self.load.calls_ended.fetch_add(1, Relaxed),
        };
    }
}

impl Body for ResponseBody {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let frame = Pin::new(&mut self.replies).poll_frame(context);
        frame.map_ok(|frame| {
            frame.map_data(|bytes| {
                if bytes.len() < COUNTED_BYTES {
                    return bytes;
                }
                self.load.bytes_queued.fetch_add(bytes.len(), Relaxed);
                Bytes::from_owner(Unsent { bytes, load: Arc::clone(&self.load) })
            })
        })
    }

    fn is_end_stream(&self) -> bool {
        self.replies.is_end_stream()
    }
}

struct Unsent {
    bytes: Bytes,
    load: Arc<Load>,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Unsent {
    fn drop(&mut self) {
        self.load.bytes_sent.fetch_add(self.bytes.len(), Relaxed);
    }
}
