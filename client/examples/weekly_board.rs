use std::time::Duration;

use zset_client::{Client, Error};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let client = Client::connect("127.0.0.1:50051").await?;

    let (hour, eight_days) = (Duration::from_hours(1), Duration::from_hours(8 * 24));
    let games = [(1, "ada", 30.0), (1, "bob", 20.0), (2, "bob", 25.0), (7, "cy", 10.0)];
    for (day, player, points) in games {
        client.zincrby(format!("day:{day}"), player, points).key_ttl_nx(eight_days).await?;
    }

    let days = (1..=7).map(|day| format!("day:{day}"));
    client.zunionstore("week", days).rev().limit(100).key_ttl(hour).await?;

    for player in client.zaround("week", "ada").rev().before(1).after(1).await? {
        println!("{}. {} ({})", player.rank + 1, player.member, player.score);
    }
    Ok(())
}
