//! A proxy before each peer port, which can hold back the bytes from one node to another.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::watch,
    task::JoinSet,
};

#[derive(Default)]
pub struct Network {
    /// From, to.
    cuts: watch::Sender<BTreeSet<(u32, u32)>>,
    /// Each node's process.
    pub processes: Mutex<BTreeMap<u32, u32>>,
}

impl Network {
    /// Bytes are held and not lost, so after healing they arrive late, as they would over TCP.
    pub fn cut(&self, from: u32, to: u32) {
        self.cuts.send_modify(|cuts| _ = cuts.insert((from, to)));
    }

    pub fn heal(&self) {
        self.cuts.send_modify(BTreeSet::clear);
    }

    pub async fn proxy(self: Arc<Self>, listener: TcpListener, to: u32, target: String) {
        let mut connections = JoinSet::new();
        while let Ok((caller, source)) = listener.accept().await {
            while connections.try_join_next().is_some() {}
            let (network, target) = (Arc::clone(&self), target.clone());
            connections.spawn(async move {
                let callee = TcpStream::connect(target).await.ok()?;
                let finder = Arc::clone(&network);
                let from = tokio::task::spawn_blocking(move || finder.owner_of(source.port()))
                    .await
                    .ok()??;
                caller.set_nodelay(true).and(callee.set_nodelay(true)).ok()?;
                let (caller, callee) = (caller.into_split(), callee.into_split());
                tokio::select! {
                    ended = network.carry((from, to), caller.0, callee.1) => ended,
                    ended = network.carry((to, from), callee.0, caller.1) => ended,
                }
            });
        }
    }

    async fn carry(
        &self,
        way: (u32, u32),
        mut from: OwnedReadHalf,
        mut to: OwnedWriteHalf,
    ) -> Option<()> {
        let (mut cuts, mut buffer) = (self.cuts.subscribe(), vec![0; 64 << 10]);
        loop {
            let read = from.read(&mut buffer).await;
            cuts.wait_for(|cuts| !cuts.contains(&way)).await.map(drop).ok()?;
            to.write_all(&buffer[..read.ok().filter(|len| *len > 0)?]).await.ok()?;
        }
    }

    /// The node that has a connection from this port.
    fn owner_of(&self, port: u16) -> Option<u32> {
        let (table, local) = (fs::read_to_string("/proc/net/tcp").ok()?, format!(":{port:04X}"));
        let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let sockets: Vec<_> = rows
            .filter(|row| row[1].ends_with(&local))
            .map(|row| format!("socket:[{}]", row[9]))
            .collect();
        let has_socket = |process: u32| {
            let files = fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
            files
                .flat_map(|file| fs::read_link(file.path()))
                .any(|link| sockets.iter().any(|it| link.as_os_str() == &**it))
        };
        let processes = self.processes.lock().clone();
        processes.into_iter().find_map(|(node, process)| has_socket(process).then_some(node))
    }
}
