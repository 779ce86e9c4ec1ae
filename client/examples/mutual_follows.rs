use zset_client::{Client, Error};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let client = Client::connect("127.0.0.1:50051").await?;

    for (user, other) in [("ada", "bob"), ("ada", "cy"), ("bob", "ada"), ("dee", "ada")] {
        let following = client.sadd(format!("following:{user}"), [other]);
        let followers = client.sadd(format!("followers:{other}"), [user]);
        client.transaction((following, followers)).await?;
    }

    println!("{:?}", client.sinter(["following:ada", "followers:ada"]).await?);
    Ok(())
}
