//! A mixed load that checks the promises while something happens to a deployment.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use ErrorKind::*;
use tokio::task::{JoinSet, block_in_place};

use crate::support::*;

/// What a mixed load on the slot of `{b}` has seen.
#[derive(Default)]
struct History {
    stop: AtomicBool,
    holder: Mutex<Option<Arc<Guard>>>,
    fence: AtomicU64,
    accepted: Mutex<Vec<String>>,
    /// INCRs that ran, and those that may have.
    counted: [AtomicI64; 2],
    /// Successes of the lock, the producer, the counter and the transactions.
    progress: [AtomicU64; 4],
}

impl History {
    async fn lock(&self, client: &Client) -> Result<()> {
        let guard =
            Arc::new(client.lock_with("{b}:lock", LockOptions::default().lease(ms(1500)))?.acquire().await?);
        let before = self.holder.lock().unwrap().replace(guard.clone());
        assert!(!before.is_some_and(|before| before.held()), "two holders");
        assert!(self.fence.swap(guard.fence(), SeqCst) < guard.fence(), "a fence went back");
        sleep(ms(1)).await;
        guard.release().await
    }

    async fn send(&self, queue: &Queue, number: u64) -> Result<()> {
        let body = format!("{number:>width$}", width = if number.is_multiple_of(5) { 999 } else { 1 });
        queue.send(&*body).await.map(|_| self.accepted.lock().unwrap().push(body))
    }

    async fn count(&self, client: &Client) -> Result<()> {
        let mut pipeline = client.pipeline();
        (0..20).for_each(|_| _ = pipeline.incr("{b}:n"));
        let ran = pipeline.execute().await;
        let replies = ran.as_deref().unwrap_or_else(|error| error.replies().unwrap_or_default());
        let counts: Vec<_> = replies.iter().filter_map(Reply::as_int).collect();
        assert!(counts.is_sorted(), "INCRs of one key ran out of order: {counts:?}");
        self.counted[0].fetch_add(counts.len() as i64, SeqCst);
        self.counted[1].fetch_add(
            replies.iter().filter_map(Reply::as_error).filter(|error| error.kind() == OutcomeUnknown).count()
                as i64,
            SeqCst,
        );
        ran.map(drop)
    }

    async fn work(&self, kind: usize, client: &Client, queue: &Queue, number: u64) -> Result<()> {
        match kind {
            0 => self.lock(client).await,
            1 => self.send(queue, number).await,
            2 => self.count(client).await,
            _ => {
                client
                    .transaction(|read, write| async move {
                        read.get("{b}:t").await.map(|_| _ = write.incr("{b}:t"))
                    })
                    .await
            }
        }
    }

    /// Waits until every kind of work has succeeded again.
    async fn all_progress(&self) {
        let before = self.progress.each_ref().map(|count| count.load(SeqCst));
        until(async || {
            self.progress.iter().zip(before).all(|(count, before)| count.load(SeqCst) > before + 1)
        })
        .await;
    }
}

/// Runs the load through `upheaval`, which returns once the deployment is ready again. Returns how many
/// INCRs the server has, how many ran, and how many more may have.
pub async fn under_load(deployment: &mut Deployment, upheaval: impl FnOnce(&mut Deployment)) -> [i64; 3] {
    resuming_within(ms(2000), deployment, upheaval).await
}

pub async fn resuming_within(
    limit: Duration,
    deployment: &mut Deployment,
    upheaval: impl FnOnce(&mut Deployment),
) -> [i64; 3] {
    let (history, mut load) = (Arc::new(History::default()), JoinSet::new());
    let connect = || Client::new(&deployment.url, ClientOptions::default()).unwrap();
    // A worker on a replaced primary would handle what is lost there, so one queue has none until the end.
    let queues_of = |client: &Client| {
        ["{b}:q", "{b}:kept"]
            .map(|name| client.queue_with(name, QueueOptions::default().lease(ms(2000))).unwrap())
    };
    for (kind, client) in [0, 0, 0, 1, 2, 3].map(|kind| (kind, connect())) {
        let (history, queues) = (history.clone(), queues_of(&client));
        load.spawn(async move {
            for number in (0..1_000_000).take_while(|_| !history.stop.load(SeqCst)) {
                match history.work(kind, &client, &queues[number as usize % 2], number).await {
                    Ok(()) => _ = history.progress[kind].fetch_add(1, SeqCst),
                    Err(error) => {
                        assert!(matches!(error.kind(), Unavailable | OutcomeUnknown | LockLost), "{error}")
                    }
                }
                sleep(ms(1)).await;
            }
        });
    }
    let client = connect();
    client.connect().await.unwrap();
    let ([queue, kept], (_worker, log)) =
        (queues_of(&client), consume(&queues_of(&connect())[0], 4, succeed));
    history.all_progress().await;
    sleep(ms(300)).await;

    block_in_place(|| upheaval(deployment));
    let handled = log.all().len();
    within(limit, async { tokio::join!(history.all_progress(), log.first(handled + 1)) }).await;
    history.stop.store(true, SeqCst);
    load.join_all().await;
    await_counts(&queue, [0; 4]).await;
    let (_worker, late) = consume(&kept, 4, succeed);
    await_counts(&kept, [0; 4]).await;
    let handled: HashSet<_> = log.all().into_iter().chain(late.all()).collect();
    assert!(
        history.accepted.lock().unwrap().iter().all(|body| handled.contains(body)),
        "an accepted message was lost"
    );
    [
        client.get("{b}:n").await.unwrap().unwrap().parse().unwrap(),
        history.counted[0].load(SeqCst),
        history.counted[1].load(SeqCst),
    ]
}
