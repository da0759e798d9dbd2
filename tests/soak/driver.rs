//! Plays a round for each line of input, as `run.py` describes.

use std::time::Duration;

use redkit::*;

const MOMENT: Duration = Duration::from_millis(2);
const LONG: Duration = Duration::from_secs(60);

async fn handle(message: Message) -> Result<(), Failure> {
    if message.data() == b"0" && message.attempt() == 1 {
        Ok(message.retry(Some(MOMENT)).await?)
    } else {
        Ok(())
    }
}

async fn play(client: &Client, name: &str) -> Result<()> {
    let (lock, queue) = (client.lock(&format!("{name}:lock"))?, client.queue(name)?);
    let guard = lock.acquire().await?;
    assert_eq!(lock.acquire_within(MOMENT).await.unwrap_err().kind(), ErrorKind::LockTimeout);
    assert!(tokio::time::timeout(MOMENT, lock.acquire()).await.is_err());
    let count = async |read: Reads, write: Writes| read.get("count").await.map(|_| _ = write.incr("count"));
    guard.transaction(count).await?;
    guard.release().await?;

    queue.send_with(vec![0; 2000], SendOptions::default().group(name).dedupe_key(name)).await?;
    queue.receive(LONG).await?.expect("it was sent").dead_letter("on purpose").await?;
    queue.purge_dead().await?;
    client.queue("work")?.send_many((0..20).map(|number| number.to_string())).await?;

    client.semaphore(&format!("{name}:permits"), 2)?.acquire().await?.release().await?;
    let cache = client.cache("cache", CacheOptions::default().ttl(Duration::from_secs(1)))?;
    cache.get(name, async || Ok::<_, Error>(Some("loaded"))).await?;
    client.rate_limiter("rate", RateOptions::new(10, Duration::from_secs(1)))?.acquire(name).await?;

    let events = client.subscribe(SubscribeOptions::default().channel(name)).await?;
    client.pipeline().publish(name, "news").unlink(["count"]).execute().await?;
    events.next().await?;
    assert!(client.call(Command::new("NONSENSE")).await.is_err());
    Ok(())
}

#[tokio::main(worker_threads = 2)]
async fn main() -> Result<()> {
    let client = Client::from_env(ClientOptions::default())?;
    let worker = client.queue("work")?.consume(ConsumeOptions::default().concurrency(4), handle)?;
    let mut leaked = Vec::new();
    for name in std::io::stdin().lines().map_while(std::io::Result::ok) {
        play(&client, &name).await?;
        let visitor = Client::from_env(ClientOptions::default())?;
        let helper = visitor.queue("work")?.consume(ConsumeOptions::default(), handle)?;
        visitor.lock(&name)?.acquire().await?.release().await?;
        if name.starts_with("leak") {
            visitor.queue(&name)?.send("left").await?;
            leaked.push((visitor, helper, vec![1_u8; 500_000]));
        } else {
            visitor.close().await;
        }
        println!("{name}");
    }
    worker.stop().await
}
