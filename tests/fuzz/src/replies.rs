//! Runs a use of the library while the relay damages its replies. It may fail in any way but a panic.

use std::time::Duration;

use redkit::fuzz::Target;
use redkit::*;

use crate::{RUNTIME, empty_server, relay};

pub const TARGET: Target = Target {
    name: "replies",
    check,
    seeds: &[
        b"\x00",
        b"\x01",
        b"\x02",
        b"\x03",
        b"\x04",
        b"\x05",
        b"\x06",
        b"\x07",
        b"\x08",
        b"\x09",
        b"\x0A",
        b"1\xD71@\xD7",
        b"\x02\x04\x01\x06\x02\x09x",
    ],
};

/// A damaged reply can rightly make a call wait or try again.
const PATIENCE: Duration = Duration::from_millis(50);

/// The first byte picks the use, and the rest is the relay's plan.
fn check(input: &[u8]) {
    let Some((choice, plan)) = input.split_first() else { return };
    RUNTIME.block_on(async {
        let direct = empty_server().await;
        let client = Client::new(&relay::URL, ClientOptions::default().timeout(PATIENCE)).unwrap();
        // Undamaged, so that it never takes the server for a Cluster and dials what a reply names.
        relay::plan(&[]);
        if client.connect().await.is_ok() {
            relay::plan(plan);
            let _ = tokio::time::timeout(PATIENCE, run(choice % 11, &client, direct)).await;
        }
        let _ = tokio::time::timeout(PATIENCE, client.close_within(Duration::ZERO)).await;
    });
}

async fn run(choice: u8, client: &Client, direct: &Client) -> Result<()> {
    let queue = client.queue("q")?;
    match choice {
        0 => hand_off(client, direct).await,
        1 => deliver(&queue).await,
        2 => recover(&queue, direct).await,
        3 => look_after(&queue).await,
        4 => look_after(&client.queue_with("q", QueueOptions::default().partitions(2))?).await,
        5 => transact(client, &queue).await,
        6 => batch(client).await,
        7 => inspect(client, direct).await,
        8 => cache(client).await,
        9 => limit(client).await,
        _ => listen(client, direct).await,
    }
}

async fn hand_off(client: &Client, direct: &Client) -> Result<()> {
    let (rival, lock) = (direct.lock("l")?.acquire().await?, client.lock("l")?);
    lock.try_acquire().await?;
    let release = async {
        while direct.exists(["redkit:{l}:line"]).await? == 0 {}
        rival.release().await
    };
    tokio::try_join!(lock.acquire(), release)?.0.release().await
}

async fn next(queue: &Queue) -> Result<Message> {
    queue.receive(PATIENCE).await?.ok_or(Error::new(ErrorKind::Unavailable, "no message came"))
}

async fn deliver(queue: &Queue) -> Result<()> {
    let options = SendOptions::default().group("g").dedupe_key("d").header("name", "value");
    queue.send_many([0; 2].map(|_| Outgoing::new(vec![7; 600], options.clone()))).await?;
    next(queue).await?.rollback().await?;
    next(queue).await?.ack().await
}

/// What a consumer that died would have left.
async fn recover(queue: &Queue, direct: &Client) -> Result<()> {
    let claims: [(&str, &[u8]); 3] =
        [("gone", b"2 2 \x92\x01\xA1\x02"), ("gone:1", b"\x92\xA1a\xA1b"), ("gone:2", b"\x91\xA1c")];
    direct.hset_many("redkit:{q}:claims", claims).await?;
    direct.call(["ZADD", "redkit:{q}:leases", "0", "gone"].into_iter().collect()).await?;
    next(queue).await?.ack().await
}

async fn look_after(queue: &Queue) -> Result<()> {
    queue.send_with("now", SendOptions::default().priority(1)).await?;
    let later = queue.send_with("later", SendOptions::default().delay(Duration::from_secs(60))).await?;
    queue.peek(10).await?;
    next(queue).await?.dead_letter("why").await?;
    queue.dead_letters(10, None).await?;
    queue.redrive().await?;
    queue.activity().await?;
    queue.cancel(later).await?;
    queue.purge_dead().await?;
    queue.purge().await.map(drop)
}

async fn transact(client: &Client, queue: &Queue) -> Result<()> {
    let body = async |read: Reads, write: Writes| -> Result<()> {
        read.get("k").await?;
        write.incr("k").send(queue, "sent");
        Ok(())
    };
    client
        .transaction(async |read: Reads, write: Writes| read.get("k").await.map(|_| _ = write.incr("k")))
        .await?;
    client.lock("l")?.acquire().await?.transaction(body).await?;
    next(queue).await?.transaction(body).await
}

async fn batch(client: &Client) -> Result<()> {
    for mut pipeline in [client.pipeline(), client.atomic_pipeline()] {
        pipeline.hset("h", "f", "v").zadd("z", [("m", 1.5)]).execute().await?;
    }
    client.hgetall("h").await?;
    client.zrange_with_scores("z", 0, -1).await?;
    client.hscan("h", ScanOptions::default()).next_page().await?;
    client.delete_matching("*").await.map(drop)
}

async fn listen(client: &Client, direct: &Client) -> Result<()> {
    let events = client.subscribe(SubscribeOptions::default().channel("c").pattern("c*")).await?;
    direct.publish("c", "news").await?;
    events.next().await?;
    events.next().await.map(drop)
}

async fn inspect(client: &Client, direct: &Client) -> Result<()> {
    let _held = (direct.lock("l")?.acquire().await?, direct.semaphore("s", 2)?.acquire().await?);
    client.inspect_lock("l").await?;
    client.inspect_lock("s").await?;
    client.lock_names().await?;
    client.revoke_lock("l").await?;
    client.semaphore("s", 2)?.acquire().await?.release().await?;
    client.lock("s")?.try_acquire().await.map(drop)
}

async fn cache(client: &Client) -> Result<()> {
    let bloom = client.bloom("b", 100, 0.01)?;
    bloom.add("k").await?;
    let cache = client.cache("c", CacheOptions::default().stale(Duration::from_secs(1)).bloom(bloom))?;
    for _ in 0..2 {
        cache.get("k", async || Ok::<_, Error>(Some("loaded"))).await?;
    }
    cache.invalidate("k").await
}

async fn limit(client: &Client) -> Result<()> {
    let limiter = client.rate_limiter("r", RateOptions::new(1, Duration::from_millis(2)))?;
    let _ = limiter.try_acquire("k").await?;
    limiter.acquire("k").await
}
