use std::time::Duration;

use zset_client::{Client, Error};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let client = Client::connect("127.0.0.1:50051").await?;

    for _ in 0..3 {
        let verdict = client.rate_limit("logins:ada", 2, Duration::from_hours(1)).await?;
        if verdict.allowed {
            println!("allowed, {} left", verdict.remaining);
        } else if let Some(wait) = verdict.retry_after {
            println!("refused, try again in {} minutes", wait.as_secs().div_ceil(60));
        }
    }
    Ok(())
}
