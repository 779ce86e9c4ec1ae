//! The replica's log as openraft wants it: appending does not wait for the disk, and what is
//! appended can be read at once.

use std::{
    collections::VecDeque,
    fmt::Debug,
    io,
    ops::{Bound, Range, RangeBounds},
    sync::Arc,
    time::Duration,
};

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use openraft::{
    EntryPayload, LogIdOptionExt, LogState, RaftLogReader,
    storage::{IOFlushed, RaftLogStorage},
};
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use super::disk_thread::DiskThread;
use crate::{
    cluster::types::{Entry, LogId, NodeId, Types, Vote, Wired, from_record, to_record},
    log::{Member, ReplicaFiles, ReplicaLog},
};

/// Followers that keep up, and the state machine, are served from this much memory.
const TAIL_BYTES: usize = 4 << 20;
/// A message to a follower takes no more entries once it has this size.
const MESSAGE_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(crate) struct LogStore {
    pub files: Arc<ReplicaFiles>,
    disk: Arc<DiskThread>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    purged: Option<LogId>,
    last: Option<LogId>,
    /// The newest entries, among them all that are not in a file yet.
    tail: VecDeque<Entry>,
    tail_bytes: usize,
    /// Ahead of the file in `committed`.
    member: Option<Member>,
}

fn size_of_entry(entry: &Entry) -> usize {
    size_of::<Entry>()
        + if let EntryPayload::Normal(payload) = &entry.payload { payload.0.len() } else { 0 }
}

fn half_open(range: impl RangeBounds<u64>) -> Range<u64> {
    let start = match range.start_bound() {
        Bound::Included(start) => *start,
        Bound::Excluded(before) => before + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(last) => last.saturating_add(1),
        Bound::Excluded(end) => *end,
        Bound::Unbounded => u64::MAX,
    };
    start..end
}

impl State {
    fn drop_front_while(&mut self, is_dropped: impl Fn(&Entry, usize) -> bool) {
        while let Some(entry) = self.tail.pop_front_if(|entry| is_dropped(entry, self.tail_bytes)) {
            self.tail_bytes -= size_of_entry(&entry);
        }
    }
}

impl LogStore {
    pub(super) fn new(log: ReplicaLog, purged: Option<LogId>) -> io::Result<Self> {
        let (files, member) = (Arc::clone(&log.files), log.member().cloned());
        let newest =
            files.read(log.last_index()..u64::MAX, 1)?.pop().map(from_record).transpose()?;
        let last = newest.map(|entry| entry.log_id).or(purged);
        let state = Arc::new(Mutex::new(State { purged, last, member, ..State::default() }));
        Ok(Self { files, disk: Arc::new(DiskThread::spawn(log)), state })
    }

    pub fn last(&self) -> Option<LogId> {
        self.state.lock().last
    }

    pub fn busy_for(&self) -> Duration {
        self.disk.busy_for()
    }

    pub fn member(&self) -> Option<Member> {
        self.state.lock().member.clone()
    }

    pub async fn join(&self, node_id: NodeId, cluster_id: u64) -> io::Result<()> {
        let lineage = self.files.lineage;
        self.state.lock().member =
            Some(Member { node_id, cluster_id, lineage, ..Member::default() });
        self.save_member().await
    }

    pub async fn save_member(&self) -> io::Result<()> {
        let state = Arc::clone(&self.state);
        // Read in its turn, so that an older vote never replaces a newer one.
        let member = move || state.lock().member.clone();
        self.disk.run(move |log| member().map_or(Ok(()), |member| log.save_member(member))).await
    }

    pub async fn close(&self) -> io::Result<()> {
        self.save_member().await?;
        self.disk.run(ReplicaLog::seal).await
    }

    fn change_member(&self, change: impl FnOnce(&mut Member)) {
        change(self.state.lock().member.as_mut().expect("Raft starts after joining"));
    }

    /// The first entries of `range`, until they have `max_bytes`.
    async fn read(&self, range: Range<u64>, max_bytes: usize) -> io::Result<Vec<Entry>> {
        let (on_disk, recent) = {
            let (tail, mut bytes) = (&self.state.lock().tail, 0);
            let first = tail.front().map_or(u64::MAX, |entry| entry.log_id.index);
            let wanted = tail.iter().skip(range.start.saturating_sub(first) as usize);
            let is_taken = |entry: &&Entry| {
                let has_room = bytes < max_bytes;
                bytes += size_of_entry(entry);
                has_room && entry.log_id.index < range.end
            };
            (range.start..range.end.min(first), wanted.take_while(is_taken).cloned().collect())
        };
        if on_disk.is_empty() {
            return Ok(recent);
        }
        let (files, end) = (Arc::clone(&self.files), on_disk.end);
        let indexes = on_disk.start + 1..end.saturating_add(1);
        let records = spawn_blocking(move || files.read(indexes, max_bytes)).await??;
        let mut entries = records.into_iter().map(from_record).collect::<io::Result<Vec<_>>>()?;
        if entries.last().is_none_or(|entry| entry.log_id.index + 1 == end) {
            entries.extend(recent);
        }
        Ok(entries)
    }
}

impl RaftLogReader<Types> for LogStore {
    async fn try_get_log_entries<R: RangeBounds<u64> + Clone + Debug + Send>(
        &mut self,
        range: R,
    ) -> io::Result<Vec<Entry>> {
        self.read(half_open(range), usize::MAX).await
    }

    async fn limited_get_log_entries(&mut self, start: u64, end: u64) -> io::Result<Vec<Entry>> {
        self.read(start..end, MESSAGE_BYTES).await
    }

    /// For applying. A node that catches up must not hold all that it missed at once.
    async fn entries_stream<R: RangeBounds<u64> + Clone + Debug + Send>(
        &mut self,
        range: R,
    ) -> impl Stream<Item = io::Result<Entry>> + Send {
        let reads = stream::try_unfold((self, half_open(range)), async |(log, rest)| {
            let entries = log.read(rest.clone(), MESSAGE_BYTES).await?;
            let next = entries.last().map(|entry| entry.log_id.index + 1);
            let entries = stream::iter(entries.into_iter().map(Ok));
            io::Result::Ok(next.map(|next| (entries, (log, next..rest.end))))
        });
        reads.try_flatten().boxed()
    }

    async fn read_vote(&mut self) -> io::Result<Option<Vote>> {
        Wired::from_wire(self.member().and_then(|member| member.vote))
    }
}

impl RaftLogStorage<Types> for LogStore {
    type LogReader = Self;

    async fn get_log_state(&mut self) -> io::Result<LogState<Types>> {
        let State { purged, last, .. } = *self.state.lock();
        Ok(LogState { last_purged_log_id: purged, last_log_id: last })
    }

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn save_vote(&mut self, vote: &Vote) -> io::Result<()> {
        self.change_member(|member| member.vote = Some(vote.to_wire()));
        self.save_member().await
    }

    async fn save_committed(&mut self, committed: Option<LogId>) -> io::Result<()> {
        self.change_member(|member| member.committed = committed.to_wire());
        Ok(())
    }

    async fn read_committed(&mut self) -> io::Result<Option<LogId>> {
        let committed: Option<LogId> = Wired::from_wire(self.member().and_then(|it| it.committed))?;
        // An entry can be committed by the others before it has reached this disk.
        Ok(committed.filter(|committed| Some(*committed) <= self.last()))
    }

    async fn append<I>(&mut self, entries: I, flushed: IOFlushed<Types>) -> io::Result<()>
    where
        I: IntoIterator<Item = Entry, IntoIter: Send> + Send,
    {
        let (mut state, mut records) = (self.state.lock(), Vec::new());
        for entry in entries {
            records.push(to_record(&entry));
            state.last = Some(entry.log_id);
            state.tail_bytes += size_of_entry(&entry);
            state.tail.push_back(entry);
        }
        let state = Arc::clone(&self.state);
        let write = move |log: &mut ReplicaLog| {
            records.iter().try_for_each(|record| log.append(record))?;
            // The newest stays whatever its size, as it is about to be read.
            let is_old = |entry: &Entry| entry.log_id.index + 1 < log.last_index();
            state.lock().drop_front_while(|entry, bytes| bytes > TAIL_BYTES && is_old(entry));
            Ok(())
        };
        self.disk.submit(write, |result| flushed.io_completed(result));
        Ok(())
    }

    async fn truncate_after(&mut self, last: Option<LogId>) -> io::Result<()> {
        let kept = last.next_index();
        self.disk.run(move |log| log.truncate(kept + 1)).await?;
        let mut state = self.state.lock();
        state.tail.retain(|entry| entry.log_id.index < kept);
        state.tail_bytes = state.tail.iter().map(size_of_entry).sum();
        if state.last.next_index() > kept {
            state.last = last.max(state.purged);
        }
        Ok(())
    }

    async fn purge(&mut self, last: LogId) -> io::Result<()> {
        self.disk.run(move |log| log.purge(last.index + 1)).await?;
        let mut state = self.state.lock();
        state.drop_front_while(|entry, _| entry.log_id.index <= last.index);
        state.purged = Some(last);
        if state.last.next_index() <= last.index + 1 {
            state.last = Some(last);
        }
        Ok(())
    }
}
