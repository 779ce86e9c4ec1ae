//! Who wants to hear that a key was written to. A notice carries no data and never queues, so no
//! watcher can slow the writer.

use std::sync::Arc;

use foldhash::HashMap;
use tokio::sync::watch;

use super::sequencer::Shared;

#[derive(Default)]
pub(super) struct Watchers(HashMap<String, watch::Sender<()>>);

impl Watchers {
    pub fn subscribe(shared: &Arc<Shared>, key: &str) -> Changes {
        let notices = shared.watchers.lock().0.entry(key.into()).or_default().subscribe();
        Changes { notices: Some(notices), shared: Arc::clone(shared), key: key.into() }
    }

    pub fn notify<'a>(&self, keys: impl Iterator<Item = &'a str>) {
        if self.0.is_empty() {
            return;
        }
        let mut last = None;
        for key in keys.filter(|key| last.replace(*key) != Some(*key)) {
            self.0.get(key).inspect(|sender| sender.send_replace(()));
        }
    }

    pub fn notify_all(&self) {
        self.0.values().for_each(|sender| sender.send_replace(()));
    }
}

pub(crate) struct Changes {
    /// `None` only while dropping.
    notices: Option<watch::Receiver<()>>,
    shared: Arc<Shared>,
    key: String,
}

impl Changes {
    /// Waits until the key has been written to since the last call.
    pub async fn next(&mut self) {
        if let Some(notices) = &mut self.notices {
            notices.changed().await.expect("a sender lives as long as its receivers");
        }
    }
}

impl Drop for Changes {
    fn drop(&mut self) {
        let watchers = &mut self.shared.watchers.lock().0;
        self.notices = None;
        if watchers.get(&self.key).is_some_and(watch::Sender::is_closed) {
            watchers.remove(&self.key);
        }
    }
}
