//! The Rust driver. `bench/run.py` describes the protocol.

mod libraries;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use bytes::Bytes;
use tokio::sync::Notify;

use libraries::{Lock, Queue};

const FILL_BATCH: usize = 100;

struct Job<'a> {
    library: &'a str,
    url: &'a str,
    name: &'a str,
    count: usize,
    width: usize,
    body: Bytes,
}

/// Counts the bytes that handlers have seen, and signals when all have arrived.
struct Tally {
    expected: usize,
    seen: AtomicUsize,
    complete: Notify,
}

impl Tally {
    fn add(&self, bytes: usize) {
        if self.seen.fetch_add(bytes, Ordering::Relaxed) + bytes == self.expected {
            self.complete.notify_one();
        }
    }
}

async fn timed(work: impl Future<Output = Result<()>>) -> Result<Duration> {
    let start = Instant::now();
    work.await?;
    Ok(start.elapsed())
}

async fn repeat(times: usize, step: impl AsyncFn() -> Result<()>) -> Result<()> {
    for _ in 0..times {
        step().await?;
    }
    Ok(())
}

async fn fill(queue: &Queue, job: &Job<'_>, batch: usize) -> Result<()> {
    repeat(job.count / batch, async || queue.send_many(vec![job.body.clone(); batch]).await).await
}

async fn finish(queue: Queue, expected: usize) -> Result<()> {
    let backlog = queue.backlog().await?;
    ensure!(backlog == expected, "{backlog} queued, not {expected}");
    queue.close().await
}

async fn lock(job: &Job<'_>) -> Result<Duration> {
    let lock = Lock::open(job.library, job.url, job.name).await?;
    timed(repeat(job.count, async || lock.cycle().await)).await
}

async fn send(job: &Job<'_>) -> Result<Duration> {
    let queue = Queue::open(job.library, job.url, job.name).await?;
    let send_one = async || queue.send(job.body.clone()).await;
    let elapsed = timed(repeat(job.count, send_one)).await?;
    finish(queue, job.count).await?;
    Ok(elapsed)
}

async fn bulk(job: &Job<'_>) -> Result<Duration> {
    let queue = Queue::open(job.library, job.url, job.name).await?;
    let elapsed = timed(fill(&queue, job, job.width)).await?;
    finish(queue, job.count).await?;
    Ok(elapsed)
}

async fn consume(job: &Job<'_>) -> Result<Duration> {
    let queue = Queue::open(job.library, job.url, job.name).await?;
    fill(&queue, job, FILL_BATCH).await?;
    let tally = Arc::new(Tally {
        expected: job.count * job.body.len(),
        seen: AtomicUsize::new(0),
        complete: Notify::new(),
    });
    let elapsed = timed(queue.drain(job.width, tally.clone())).await?;
    finish(queue, 0).await?;
    let (seen, expected) = (tally.seen.load(Ordering::Relaxed), tally.expected);
    ensure!(seen == expected, "handled {seen} bytes, not {expected}");
    Ok(elapsed)
}

// One thread leaves a core to the server, and the peers are faster that way than on a pool.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [case, library, url, warmup, count, width, size] = &args[..] else {
        bail!("usage: driver CASE LIBRARY URL WARMUP COUNT WIDTH SIZE");
    };
    let mut elapsed = Duration::ZERO;
    for (name, count) in [("warmup", warmup), ("bench", count)] {
        let job = Job {
            library,
            url,
            name,
            count: count.parse()?,
            width: width.parse()?,
            body: vec![b'x'; size.parse()?].into(),
        };
        elapsed = match case.as_str() {
            "lock" => lock(&job).await?,
            "send" => send(&job).await?,
            "bulk" => bulk(&job).await?,
            "consume" => consume(&job).await?,
            _ => bail!("unknown case {case}"),
        };
    }
    println!(r#"{{"seconds": {}}}"#, elapsed.as_secs_f64());
    Ok(())
}
