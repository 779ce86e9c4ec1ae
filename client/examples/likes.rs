use zset_client::{Client, Error, Guard};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let client = Client::connect("127.0.0.1:50051").await?;

    let clicks = [("ada", "tea"), ("bob", "tea"), ("ada", "tea"), ("ada", "jam"), ("cy", "pie")];
    for (user, post) in clicks {
        let fans = format!("fans:{post}");
        let like = (client.sadd(&fans, [user]), client.zincrby("likes", post, 1.0));
        match client.transaction(like).guard(Guard::member_absent(&fans, user)).await {
            Ok((_, likes)) => println!("{post} has {likes}"),
            Err(Error::GuardFailed { .. }) => println!("{user} already likes {post}"),
            Err(error) => return Err(error),
        }
    }

    for post in client.zrange("likes", 0..10).rev().with_ranks().tie_aware().await? {
        println!("{}. {} ({})", post.rank + 1, post.member, post.score);
    }

    // A live display would read on with `while let`.
    let mut leader = client.zwatch("likes", 0..1).rev().await?;
    if let Some(state) = leader.next().await {
        state?.iter().for_each(|post| println!("{} leads", post.member));
    }
    Ok(())
}
