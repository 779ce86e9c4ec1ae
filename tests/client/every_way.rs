//! Runs one command by its own RPC, in a pipeline and in a transaction, each time on the same data.

use std::fmt::Debug;

use zset_client::{Batch, Client, Error};

/// Leaves the server with these keys only.
pub async fn reset(client: &Client) {
    let keys = client.scan().await.unwrap();
    if !keys.is_empty() {
        client.del(keys).await.unwrap();
    }
    let data = (
        client.zadd("z", [("a", 1), ("b", 2), ("c", 3), ("d", 4)]),
        client.zadd("y", [("c", 10), ("d", 1), ("e", 20)]),
        client.zadd("ties", [("a", 1), ("b", 2), ("c", 2), ("d", 3)]),
        client.zadd("words", [("", 0), ("milk", 0), ("tea", 0), ("tea茶", 0), ("teb", 0)]),
        client.sadd("s", ["a", "b", "c"]),
        client.sadd("t", ["b", "c", "d", "e"]),
        client.sadd("one", ["a"]),
    );
    client.transaction(data).await.unwrap();
}

/// The data stays as the last run left it.
pub async fn outputs<C, T>(client: &Client, command: C) -> [T; 3]
where
    C: Clone + IntoFuture<Output = Result<T, Error>>,
    C: Batch<Output = T, Results = Result<T, Error>>,
{
    reset(client).await;
    let direct = command.clone().await.unwrap();
    reset(client).await;
    let pipelined = client.pipeline(command.clone()).await.unwrap();
    reset(client).await;
    [direct, pipelined, client.transaction(command).await.unwrap()]
}

#[track_caller]
pub fn assert_all<T: Debug + PartialEq<E>, E: Debug>(outputs: [T; 3], expected: E) {
    for (output, way) in outputs.into_iter().zip(["own RPC", "pipeline", "transaction"]) {
        assert_eq!(output, expected, "{way}");
    }
}

/// `check!(client.command(..) => output)`, with `; function` to compare a function of the output.
macro_rules! check {
    ($client:ident $(.$method:ident($($argument:expr),*))+ $(; $view:expr)? => $expected:expr) => {
        let command = $client $(.$method($($argument),*))+;
        let outputs = $crate::every_way::outputs(&$client, command).await $(.map($view))?;
        $crate::every_way::assert_all(outputs, $expected);
    };
}
pub(crate) use check;

/// The members of entries, with a space after each but the last.
pub fn names(entries: Vec<zset_client::Entry>) -> String {
    entries.into_iter().map(|entry| entry.member).collect::<Vec<_>>().join(" ")
}
