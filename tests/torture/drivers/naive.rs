//! A driver of the usual home-made recipes, which the checker must catch: a `SET NX` lock, a `BLPOP`
//! consumer, and commands that are sent again until they succeed. Each works until there is a fault.

use std::sync::Arc;
use std::time::{Duration, Instant};

use redkit::{Command, Commands, Error, ErrorKind, Reply, Result};

use crate::driver::{Talk, Words, client, commands, fates, lease, millis};

const PAUSE: Duration = Duration::from_millis(5);

/// With no way to know better, it says that it holds. Returns the verdict that it was last given.
async fn obey(talk: &Talk) -> String {
    loop {
        match talk.hear().await.as_slice() {
            [order, verdict] if order == "leave" => return verdict.clone(),
            [order, ..] if order == "held" => talk.ok(1),
            _ => talk.ok(""),
        }
    }
}

async fn lock(talk: &Talk, name: &str, wait: Duration) -> Result<()> {
    let (take, began) = (Command::new("SET").arg(name).arg(&talk.id).arg("NX").arg("PX"), Instant::now());
    while client().call(take.clone().int(lease().as_millis())).await? == Reply::Nil {
        if began.elapsed() >= wait {
            return Err(Error::new(ErrorKind::LockTimeout, "it is busy"));
        }
        tokio::time::sleep(PAUSE).await;
    }
    talk.ok(client().incr(format!("{name}:data:fence")).await?);
    obey(talk).await;
    client().delete([name]).await.map(drop)
}

async fn take_one(worker: &Talk, queue: &str) -> Result<()> {
    let popped = client().call(Command::new("BLPOP").arg(queue).int(1)).await?;
    if let Some(body) = popped.as_array().and_then(|popped| popped[1].as_str())
        && obey(&Talk::job(&worker.id, body)).await != "ack"
    {
        client().lpush(queue, [body]).await?;
    }
    Ok(())
}

pub async fn call(talk: Arc<Talk>, words: Words) -> Result<()> {
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["lock", _, name, wait, _] => return lock(&talk, name, millis(wait)).await,
        ["send", queue, _, _, _, _, ref bodies @ ..] => _ = client().rpush(queue, bodies).await?,
        ["consume", queue, ..] => {
            let mut stop = std::pin::pin!(talk.hear());
            while tokio::time::timeout(Duration::ZERO, &mut stop).await.is_err() {
                let _ = take_one(&talk, queue).await;
            }
        }
        ["commands", ref lines @ ..] => loop {
            if let Ok(replies) = commands(lines).await {
                talk.ok(fates(&replies));
                return Ok(());
            }
        },
        _ => return Err(Error::new(ErrorKind::InvalidArgument, "there is no recipe for this")),
    }
    talk.ok("");
    Ok(())
}
