//! Pushes an element onto a real queue, as any client can. Whatever it is, the scripts must bear it, and the
//! queue must go on and then drain.

use std::time::Duration;

use redkit::fuzz::Target;
use redkit::{Commands, Failure, QueueOptions, Result};

use crate::{RUNTIME, empty_server};

pub const TARGET: Target = Target {
    name: "stored",
    check,
    seeds: &[
        b"\x1Bplain",
        b"\x39\xC1RK\x01\x01\x09iiiiiiiiiiiiiiii\x85\x01\x01\x07\x0A\x05\xA1g\x06\xA1d\x08\x92\xA1k\xA1vhi",
        b"\x00\xC1RK\x01\x02\x00iiiiiiiiiiiiiiii\x82\x03\x02\x04\x92\x02\xCD\x04\x00",
    ],
};

/// The first byte gives the outcomes of its deliveries, two bits for each.
fn check(input: &[u8]) {
    if let Some((&outcomes, element)) = input.split_first() {
        RUNTIME.block_on(pass_through(outcomes, element)).unwrap();
    }
}

async fn pass_through(mut outcomes: u8, element: &[u8]) -> Result<()> {
    let client = empty_server().await;
    let queue = client.queue_with("q", QueueOptions::default().max_attempts(3))?;
    client.rpush("q", [element]).await?;
    let behind = queue.send("behind it").await?;
    queue.peek(10).await?;
    let mut came = false;
    for _ in 0..2 {
        while let Some(message) = queue.receive(Duration::ZERO).await? {
            if message.id() == behind {
                came = true;
                message.ack().await?;
                continue;
            }
            match outcomes % 4 {
                0 => message.ack().await?,
                1 => message.settle(Err(Failure::Rollback)).await?,
                2 => message.retry(Some(Duration::ZERO)).await?,
                _ => message.dead_letter("why").await?,
            }
            outcomes /= 4;
        }
        queue.dead_letters(10, None).await?;
        queue.redrive().await?;
    }
    queue.purge().await?;
    queue.purge_dead().await?;
    let left = queue.stats().await?;
    assert!(came && left.ready + left.active + left.delayed + left.dead == 0, "{came} {left:?}");
    Ok(())
}
