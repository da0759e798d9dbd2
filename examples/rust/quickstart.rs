use std::time::Duration;

#[tokio::main]
async fn main() -> redkit::Result<()> {
    let client = redkit::Client::from_env(Default::default())?; // or redkit::connect(url).await?
    let queue = client.queue("emails")?;

    let guard = client.lock("lock:order:42")?.acquire_within(Duration::from_secs(5)).await?;
    queue.send(format!("order 42, fence {}", guard.fence())).await?;
    guard.release().await?;

    if let Some(message) = queue.receive(Duration::from_secs(5)).await? {
        println!("got {}", message.body().text()?); // or queue.consume(options, handler)
        message.ack().await?;
    }
    Ok(())
}
