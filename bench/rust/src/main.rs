//! The Rust driver. `bench/drivers.py` describes the protocol.

mod calls;
mod delay;
mod libraries;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use bytes::Bytes;
use tokio::sync::Notify;

use libraries::Queue;

const FILL_BYTES: usize = 10_000_000;

#[derive(Clone)]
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

fn mark() -> Result<()> {
    println!("mark");
    Ok(std::io::stdin().read_line(&mut String::new()).map(drop)?)
}

async fn timed(work: impl Future<Output = Result<()>>) -> Result<Duration> {
    mark()?;
    let start = Instant::now();
    work.await?;
    let elapsed = start.elapsed();
    mark().map(|()| elapsed)
}

/// Gives each step a number of its own.
async fn in_lanes(job: &Job<'_>, step: impl AsyncFn(usize) -> Result<()>) -> Result<()> {
    let lane = async |first| {
        for number in (first..job.count).step_by(job.width) {
            step(number).await?;
        }
        anyhow::Ok(())
    };
    futures_util::future::try_join_all((0..job.width).map(lane)).await.map(drop)
}

async fn fill(queue: &Queue, job: &Job<'_>, batch: usize) -> Result<()> {
    for first in (0..job.count).step_by(batch) {
        queue.send_many(vec![job.body.clone(); batch.min(job.count - first)]).await?;
    }
    Ok(())
}

async fn finish(queue: Queue, expected: usize) -> Result<()> {
    let backlog = queue.backlog().await?;
    ensure!(backlog == expected, "{backlog} queued, not {expected}");
    queue.close().await
}

async fn send(job: &Job<'_>) -> Result<Duration> {
    let queue = Queue::open(job.library, job.url, job.name).await?;
    let elapsed = timed(in_lanes(job, async |_| queue.send(job.body.clone()).await)).await?;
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
    fill(&queue, job, 100.min(FILL_BYTES / job.body.len())).await?;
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
    if let [mode, port] = &args[..]
        && mode == "delay"
    {
        return Ok(delay::serve(port.parse()?)?);
    }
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
            "lock" => calls::lock(&job).await?,
            "semaphore" => calls::semaphore(&job).await?,
            "put" => calls::put(&job).await?,
            "pipeline" => calls::pipeline(&job).await?,
            "transaction" => calls::transaction(&job).await?,
            "cache" => calls::cache(&job).await?,
            "bloom" => calls::bloom(&job).await?,
            "limit" => calls::limit(&job).await?,

            "send" => send(&job).await?,
            "bulk" => bulk(&job).await?,
            "consume" => consume(&job).await?,
            _ => bail!("unknown case {case}"),
        };
    }
    println!(r#"{{"seconds": {}}}"#, elapsed.as_secs_f64());
    Ok(())
}
