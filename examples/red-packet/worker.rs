//! The giveaway's Rust worker; see run.py.

use std::sync::LazyLock;
use std::time::Duration;

use redkit::{Client, ClientOptions, Commands, Failure, Lock, LockOptions, Message, Queue, QueueOptions};

static PREFIX: LazyLock<String> = LazyLock::new(|| std::env::args().nth(1).unwrap_or_default());

fn key(name: &str) -> String {
    format!("{}{name}", *PREFIX)
}

async fn draw(claim: Message, lock: Lock, payouts: Queue) -> Result<(), Failure> {
    let (guest, payouts, guard) = (claim.body().text()?, &payouts, lock.acquire().await?);
    let share_out = guard.transaction(|read, write| async move {
        if read.hexists(key("drawn"), guest).await? {
            return Ok::<_, redkit::Error>(());
        }
        let pot = read.hgetall(key("pot")).await?;
        let (cents, shares): (i64, i64) = (pot[&b"cents"[..]].parse()?, pot[&b"shares"[..]].parse()?);
        let share = if shares == 1 { cents } else { fastrand::i64(1..2 * (cents / shares)) };
        write.hset_many(key("pot"), [("cents", cents - share), ("shares", shares - 1)]);
        write.hset(key("drawn"), guest, share).send(payouts, format!("{guest} {share}"));
        Ok(())
    });
    share_out.await?;
    Ok(guard.release().await?)
}

async fn pay(payout: Message) -> Result<(), Failure> {
    let (guest, share) = payout.body().text()?.split_once(' ').ok_or("a payout has a guest and a share")?;
    let credit = payout.transaction(|_, write| async move {
        write.hincrby(key("wallets"), guest, share.parse()?).hincrby(key("payments"), guest, 1);
        write.hincrby(key("by"), "Rust", 1);
        Ok(())
    });
    credit.await
}

#[tokio::main]
async fn main() -> redkit::Result<()> {
    let (client, lease) =
        (Client::from_env(ClientOptions::default().namespace(&*PREFIX))?, Duration::from_secs(1));
    let lock = client.lock_with("lock", LockOptions::default().lease(lease))?;
    let queue = |name| client.queue_with(name, QueueOptions::default().lease(lease));
    let (claims, payouts) = (queue("claims")?, queue("payouts")?);

    let _paying = payouts.consume(Default::default(), pay)?;
    let drawing =
        claims.consume(Default::default(), move |claim| draw(claim, lock.clone(), payouts.clone()))?;
    println!("ready");
    drawing.wait().await
}
