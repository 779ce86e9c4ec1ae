use zset_client::{Client, Error};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let client = Client::connect("127.0.0.1:50051").await?;

    let posts = [("p1", 1000), ("p2", 2000), ("p3", 2000), ("p4", 3000)];
    client.zadd("feed:ada", posts).keep_highest(1000).await?;

    let newest_first = client.zrange("feed:ada", ..).rev().limit(2);
    let mut page = newest_first.clone().await?;
    // A post that arrives between two pages shifts nothing.
    client.zadd("feed:ada", [("p5", 4000)]).keep_highest(1000).await?;
    while let Some(last) = page.last() {
        println!("{:?}", page.iter().map(|post| &post.member).collect::<Vec<_>>());
        page = newest_first.clone().after(last).await?;
    }
    Ok(())
}
