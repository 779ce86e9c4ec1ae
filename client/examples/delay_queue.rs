use std::time::Duration;

use zset_client::{Client, Error};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let client = Client::connect("127.0.0.1:50051").await?;

    client.zschedule("jobs", ["mail:ada"], Duration::from_millis(200)).await?;

    let (lease, wait) = (Duration::from_secs(30), Duration::from_secs(10));
    // A real worker loops for ever.
    while client.zcard("jobs").await? > 0 {
        for claim in client.zclaim("jobs", lease).count(10).wait(wait).await? {
            println!("{}, attempt {}", claim.member, claim.attempts);
            let sent = claim.attempts > 1; // Stands for work that fails once.
            if sent {
                client.zack("jobs", [claim]).await?;
            } else {
                client.zrelease("jobs", [claim]).delay(Duration::from_millis(100)).await?;
            }
        }
    }
    Ok(())
}
