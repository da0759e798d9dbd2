//! Findings from using a lock and a queue of the doctor's own, which no list of commands could replace.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use redkit::{Client, Command, Error, ErrorKind, Queue, Result, SubscribeOptions};

use super::{Finding, fail, ok, warn};

const WAIT: Duration = Duration::from_secs(5);

pub async fn findings(client: &Client, namespace: &str) -> [Finding; 3] {
    let name = format!("redkit:doctor:{:016x}", RandomState::new().hash_one(()));
    let locks = use_lock(client, &format!("{name}:lock")).await;
    let queues = use_queue(client, &name).await;
    [
        locks.map_or_else(|error| refused("locks", &error), |()| ok("took and released a lock")),
        wake_ups(client, namespace).await,
        queues.unwrap_or_else(|error| refused("queues", &error)),
    ]
}

fn refused(feature: &str, error: &Error) -> Finding {
    let fix = match error.server_code() {
        Some("OOM") => "free some of the server's memory".into(),
        Some("READONLY") => "connect to the primary".into(),
        Some("MISCONF") => "repair the server's persistence".into(),
        _ if error.kind() != ErrorKind::ServerError => {
            "check the server and its replicas, and try again".into()
        }
        _ => format!(
            "pass your programs' --namespace, and if they use {feature}, give the account the rules that \
             docs/deployment.md lists under Accounts; ACL LOG shows what was refused"
        ),
    };
    fail(error.message(), fix)
}

/// The second contender stands in line, which takes more commands than a free lock does.
async fn use_lock(client: &Client, name: &str) -> Result<()> {
    let lock = client.lock(name)?;
    let guard = lock.acquire_within(WAIT).await?;
    let hand_over = async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        guard.release().await
    };
    let (next, ()) = tokio::try_join!(lock.acquire_within(WAIT), hand_over)?;
    next.release().await
}

async fn wake_ups(client: &Client, namespace: &str) -> Finding {
    let channel = format!("{namespace}redkit:wake:doctor");
    let probe = async {
        client.subscribe(SubscribeOptions::default().channel(&channel)).await?;
        client.call(Command::new("PUBLISH").arg(&channel).arg("")).await
    };
    match probe.await {
        Ok(_) => ok("waiters can be woken"),
        Err(error) => warn(
            format!("waiters must poll, which is slower: {error}"),
            format!("give the account &{namespace}redkit:wake:* +subscribe +publish"),
        ),
    }
}

async fn use_queue(client: &Client, name: &str) -> Result<Finding> {
    let queue = client.queue(name)?;
    // Send nothing that this account could not take away again.
    queue.receive(Duration::ZERO).await?;
    queue.send("sent by redkit doctor").await?;
    let finding = match take(&queue).await {
        Ok(true) => return Ok(ok("sent, received and acked a message")),
        Ok(false) => fail("a message was sent, and did not arrive", "check the server's load, and try again"),
        Err(error) => refused("queues", &error),
    };
    let found = format!("{}; a message is left in the queue {name:?}", finding.found);
    Ok(Finding { found, ..finding })
}

async fn take(queue: &Queue) -> Result<bool> {
    let Some(message) = queue.receive(WAIT).await? else { return Ok(false) };
    message.ack().await.map(|()| true)
}
