//! Cuts a pipeline's commands into messages by bytes.

use std::{collections::VecDeque, mem};

use prost::encoding::message;
use zset_proto::v1;

/// Large enough that framing costs nothing, small enough that the server starts early, and far
/// too small to pass its limits on commands and items. A command that is larger travels alone.
const MESSAGE_BYTES: usize = 64 << 10;

/// Commands waiting to be sent.
#[derive(Debug, Default)]
pub(crate) struct Outbox {
    full: VecDeque<Vec<v1::Command>>,
    open: Vec<v1::Command>,
    open_bytes: usize,
}

impl Outbox {
    pub fn push(&mut self, command: v1::Command) {
        let bytes = message::encoded_len(1, &command);
        if self.open_bytes + bytes > MESSAGE_BYTES && !self.open.is_empty() {
            let next = Vec::with_capacity(self.open.len());
            self.full.push_back(mem::replace(&mut self.open, next));
            self.open_bytes = 0;
        }
        self.open.push(command);
        self.open_bytes += bytes;
    }

    pub fn has_full_message(&self) -> bool {
        !self.full.is_empty()
    }

    /// The oldest message, full or not.
    pub fn pop(&mut self) -> Option<v1::PipelineRequest> {
        let commands = self.full.pop_front().unwrap_or_else(|| {
            self.open_bytes = 0;
            mem::take(&mut self.open)
        });
        (!commands.is_empty()).then_some(v1::PipelineRequest { commands })
    }
}
