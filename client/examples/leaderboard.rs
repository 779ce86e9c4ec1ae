use zset_client::{Client, Error};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let client = Client::connect("127.0.0.1:50051").await?;
    client.zadd("board", [("ada", 30.0), ("bob", 20.0), ("cy", 10.0)]).await?;
    client.zincrby("board", "cy", 25.0).await?;

    for entry in client.zrange("board", 0..10).rev().await? {
        println!("{} {}", entry.member, entry.score);
    }
    if let Some(rank) = client.zrevrank("board", "ada").await? {
        println!("ada is number {}", rank + 1);
    }
    Ok(())
}
